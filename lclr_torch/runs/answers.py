"""For labels that are answers: the structures of each row that give its label."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from lclr_torch.data.rows import Row, chunks, naming
from lclr_torch.errors import InfeasibleError, LCLRError
from lclr_torch.learning.task import Task
from lclr_torch.nn.layer import ILPLayer
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.spaces.intersections import intersection, masked
from lclr_torch.spaces.space import Space

log = logging.getLogger(__name__)


def with_agreeing(task: Task, rows: Sequence[Row], layer: ILPLayer) -> Sequence[Row]:
    """The rows, with the space of those structures as their `gold`. An empty one is refused."""
    if not task.label_kind.is_answer:
        return rows
    found, is_consistent = [], True
    for some in chunks(rows):
        spaces = task.encode([row.x for row in some]).spaces
        agreeing = SpaceBatch(_agreeing(task, *own) for own in zip(some, spaces, strict=True))
        ids = [f"({row.origin})" for row in some]
        solved = layer.solver.solve(agreeing, np.zeros(agreeing.n_parts), ids, strict=False)
        if not solved.found.all():
            row = some[solved.found.argmin()]
            raise InfeasibleError(f"{row.origin}: no structure gives the label {row.label!r:.60}")
        is_consistent = is_consistent and _answers_agree(task, some, agreeing, solved.h)
        found += [replace(row, gold=space) for row, space in zip(some, agreeing, strict=True)]
    return found


def _answers_agree(task: Task, rows: Sequence[Row], spaces: SpaceBatch, chosen: np.ndarray) -> bool:
    """Only a warning, since a task with metrics of its own may have labels that are vaguer."""
    for row, space, h in zip(rows, spaces, spaces.split(chosen.astype(np.int64)), strict=True):
        if not task.label_kind.are_equal(answer := task.answer(row.x, space.split(h)), row.label):
            log.warning(
                "%s: a structure that agrees with the label %.60r has the answer %.60r, which "
                "accuracy counts as wrong; do `agreeing` and `answer` match?",
                *(row.origin, row.label, answer),
            )
            return False
    return True


def _agreeing(task: Task, row: Row, space: Space) -> Space:
    with naming(row):
        try:
            if isinstance(given := task.agreeing(row.x, row.label), Mapping):
                return masked(space, given)
        except LCLRError:
            raise
        except (LookupError, TypeError, ValueError) as error:
            raise LCLRError(f"agreeing fails on the label {row.label!r:.60}: {error!r}") from error
        if isinstance(given, Space):
            return intersection(space, given)
        raise LCLRError(f"agreeing must return masks by block or a Space, got {given!r:.60}")
