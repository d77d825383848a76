"""An answer: a fact about h, such as the sum of two numbers whose digits nobody labelled."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from torch import Tensor

from lclr_torch.data.rows import Row, chunks, naming
from lclr_torch.errors import InfeasibleError, LCLRError
from lclr_torch.learning.labels.kind import LabelKind
from lclr_torch.nn.layer import ILPLayer
from lclr_torch.nn.solution import Solution
from lclr_torch.nn.transfers import as_float64
from lclr_torch.reporting.metrics import Metrics
from lclr_torch.solvers.sums import log_partitions
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.spaces.combining.intersections import check_block, masked
from lclr_torch.spaces.space import Space

log = logging.getLogger(__name__)


class Answers(LabelKind):
    """The labels of a task that writes `agreeing` and `answer`. They may be of any type.

    Where other kinds get an example's score, this one gets the answer of its best structure.
    """

    name = "answers"
    default_loss = "marginal"
    columns = ("answer", "label")
    from_score = False
    task_methods = "agreeing", "answer"
    keeps_type = True
    takes_any_text = True

    def label_of(self, value: Any) -> Any:
        return value

    def targets(self, labels: Sequence[Any]) -> np.ndarray:
        return np.fromiter(labels, object, len(labels))

    def check_training(self, labels: Sequence[Any]) -> None:
        """Even one answer for all rows tells their structures apart."""

    def with_agreeing(self, task: Any, rows: Sequence[Row], layer: ILPLayer) -> Sequence[Row]:
        """A label that no structure gives is refused."""
        found, has_warned = [], False
        for some in chunks(rows):
            xs, ids = [row.x for row in some], [f"({row.origin})" for row in some]
            agreeing = SpaceBatch(map(partial(_of_row, task), some, task.encode(xs).spaces))
            solved = layer.solver.solve(agreeing, np.zeros(agreeing.n_parts), ids, strict=False)
            if not solved.found.all():
                row = some[solved.found.argmin()]
                raise InfeasibleError(
                    f"{row.origin}: no structure gives the label {row.label!r:.60}"
                )
            if not has_warned:
                has_warned = self._warn_of_mismatch(some, _answers(task, xs, agreeing, solved.h))
            found += [replace(r, agreeing=space) for r, space in zip(some, agreeing, strict=True)]
        return found

    def outputs(self, task: Any, xs: Sequence[Any], best: Solution) -> np.ndarray:
        return _answers(task, xs, best.layout.spaces, best.parts.numpy())

    def log_probabilities(
        self, task: Any, xs: Sequence[Any], best: Solution, scores: Tensor
    ) -> np.ndarray:
        """That of all the structures that give the answer, and not of the best one alone."""
        spaces = best.layout.spaces
        agreeing: list[Space | None] = [None] * len(xs)
        for k, answer in enumerate(self.outputs(task, xs, best)):
            with suppress(LCLRError):  # a task's labels may have another form than its answers
                agreeing[k] = _agreeing(task, xs[k], answer, spaces[k])
        each = spaces.split(as_float64(scores))
        return log_partitions(each, agreeing) - log_partitions(each, spaces)

    def prediction(self, score: Any) -> Any:
        return score

    def metrics(self, scores: np.ndarray, labels: Sequence[Any]) -> Metrics:
        return {"accuracy": float(np.mean(list(map(self.are_equal, scores, labels))))}

    def are_equal(self, first: Any, second: Any) -> bool:
        """Sequences of any type compare by their items. A table's cell equals what it spells."""
        first, second = _plain(first), _plain(second)
        if isinstance(first, str) != isinstance(second, str):
            return str(first) == str(second)
        return bool(first == second)

    def describe(self, label: Any) -> str:
        return f"answer {label}"

    def _warn_of_mismatch(self, rows: Sequence[Row], answers: np.ndarray) -> bool:
        """Only a warning, since a task with metrics of its own may have labels that are vaguer."""
        for row, answer in zip(rows, answers, strict=True):
            if not self.are_equal(answer, row.label):
                log.warning(
                    "%s: a structure that agrees with the label %.60r has the answer %.60r, which "
                    "accuracy counts as wrong; do `agreeing` and `answer` match?",
                    *(row.origin, row.label, answer),
                )
                return True
        return False


def _answers(task: Any, xs: Sequence[Any], spaces: SpaceBatch, chosen: np.ndarray) -> np.ndarray:
    """An array of objects, from the flat structures of the inputs."""
    found = zip(xs, spaces, spaces.split(chosen.astype(np.int64)), strict=True)
    return np.fromiter((task.answer(x, space.split(h)) for x, space, h in found), object, len(xs))


def _of_row(task: Any, row: Row, space: Space) -> Space:
    with naming(row):
        return _agreeing(task, row.x, row.label, space)


def _agreeing(task: Any, x: Any, label: Any, space: Space) -> Space:
    try:
        if isinstance(given := task.agreeing(x, label), Mapping):
            return masked(space, given)
    except (LookupError, TypeError, ValueError) as error:
        raise LCLRError(f"agreeing fails on the label {label!r:.60}: {error!r}") from error
    if isinstance(given, Space):
        for name, shape in given.blocks.items():
            check_block(space, name, shape)
        return space & given
    raise LCLRError(f"agreeing must return masks by block or a Space, got {given!r:.60}")


def _plain(value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    return list(map(_plain, value)) if isinstance(value, list | tuple) else value
