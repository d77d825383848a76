"""Using a model on inputs and on rows of data, a batch at a time."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import exp, isnan
from typing import Any

import numpy as np
import torch

from lclr_torch.data.rows import Row, chunks
from lclr_torch.learning.examples import Batch, batch_of
from lclr_torch.learning.gold import needed_gold_of
from lclr_torch.learning.labels.kind import Record
from lclr_torch.learning.model import LCLR
from lclr_torch.learning.models.spec import ModelSpec
from lclr_torch.learning.task import Evaluation, Outcomes, Task, overrides
from lclr_torch.nn.solution import Solution
from lclr_torch.nn.transfers import as_float64
from lclr_torch.reporting.metrics import Parts

ROWS_PER_CHECK = 2048
_INPUTS_PER_BATCH = 4096


@dataclass(frozen=True)
class Predictor:
    """A model with its task. It is the `score` that the task's methods are given.

    Attributes:
        probabilities: whether the loss makes the scores log-probabilities.
    """

    task: Task
    model: LCLR
    spec: ModelSpec
    probabilities: bool = False

    @torch.no_grad()
    def __call__(self, xs: Sequence[Any]) -> np.ndarray:
        """f(x) of each input."""
        batches = map(self.task.encode, chunks(xs, _INPUTS_PER_BATCH))
        scores = [self.model(batch).value.numpy(force=True) for batch in batches]
        return np.concatenate(scores) if scores else np.empty(0)

    @torch.no_grad()
    def outcomes(self, rows: Sequence[Row]) -> Outcomes:
        task, batch = self.task, batch_of(rows, self.task.encode)
        best, golds = self.model(batch), needed_gold_of(task, rows, batch)
        outputs = task.label_kind.outputs(task, [row.x for row in rows], best)
        shows_h, seen = overrides(task, "metrics"), list(rows)
        structures: list[tuple[Parts, Parts] | None] = [None] * len(rows)
        for k, gold in enumerate(golds):
            if shows_h or gold is not None:
                space = batch.spaces[k]
                h = space.split(best.parts[batch.spaces.span(k)].long().numpy())
                if shows_h:
                    seen[k] = replace(rows[k], h=h)
                if gold is not None:
                    structures[k] = _parts(h, gold.blocks), _parts(gold.arrays(space), gold.blocks)
        return Outcomes(seen, outputs, structures)

    def labels(self, xs: Sequence[Any], best: Solution) -> list[Any]:
        """What the model's output for these inputs predicts."""
        kind = self.task.label_kind
        return list(map(kind.prediction, kind.outputs(self.task, xs, best)))

    def check(self, rows: Iterable[Row]) -> None:
        """A pass of its own, so that a bad row stops a command before the slow work."""
        for some in chunks(rows, ROWS_PER_CHECK):
            self.task.check_rows(some)
            self.spec.check_rows(self.task, self.model, some)

    def evaluate(self, rows: Sequence[Row]) -> Evaluation:
        return self.task.evaluate(rows, self)

    def predict(self, rows: Iterable[Row]) -> Iterator[Record]:
        for some in chunks(rows):
            batch, xs = batch_of(some, self.task.encode), [row.x for row in some]
            with torch.no_grad():
                best = self.model(batch)
            scores, labels = as_float64(best.value), self.labels(xs, best)
            likelihoods = self._likelihoods(xs, batch, best)
            for number, row in enumerate(some):
                record = self._decision(row, scores[number], labels[number], best.optimal[number])
                yield record | likelihoods[number] | self._structure(row.x, best, number)

    @torch.no_grad()
    def _likelihoods(self, xs: Sequence[Any], batch: Batch, best: Solution) -> list[Record]:
        """The probability of each prediction that follows from h, where there is a distribution."""
        kind = self.task.label_kind
        if kind.from_score or not self.probabilities:
            return [{}] * len(xs)
        logs = kind.log_probabilities(self.task, xs, best, self.model.part_scores(batch).flat())
        return [{} if isnan(log) else {"probability": exp(min(log, 0))} for log in logs.tolist()]

    def _decision(self, row: Row, score: np.ndarray, label: Any, optimal: Any) -> Record:
        """What a record says of the row and of its label."""
        record: Record = {"id": row.id}
        if hasattr(row.x, "as_record"):
            record |= row.x.as_record()
        record |= self.task.label_kind.record(score, probabilities=self.probabilities)
        if "prediction" in record:
            record["prediction"] = label
        if row.label is not None:
            record["gold"] = row.label
        if not optimal:
            record["optimal"] = False
        return record

    def _structure(self, x: Any, best: Solution, number: int) -> Record:
        """What a record says of the structure of one input of a batch."""
        return {"parts": {block: h[number].nonzero().tolist() for block, h in best.h.items()}}


def _parts(h: Mapping[str, np.ndarray], blocks: Sequence[str]) -> Parts:
    return {block: np.argwhere(h[block]).tolist() for block in blocks}
