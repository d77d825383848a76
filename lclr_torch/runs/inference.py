"""Using a model on inputs and on rows of data, a batch at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from lclr_torch.data.rows import Row, chunks
from lclr_torch.learning.examples import batch_of
from lclr_torch.learning.labels.kind import Record
from lclr_torch.learning.model import LCLR
from lclr_torch.learning.models.spec import ModelSpec
from lclr_torch.learning.task import Evaluation, Task
from lclr_torch.nn.solution import Solution
from lclr_torch.nn.transfers import as_float64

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
    def outputs(self, xs: Sequence[Any]) -> np.ndarray:
        """What the kind of label makes its predictions from: f(x), or the task's answers."""
        return self.task.label_kind.outputs(self.task, xs, self.model(self.task.encode(xs)))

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
            with torch.no_grad():
                best = self.model(batch_of(some, self.task.encode))
            scores, labels = as_float64(best.value), self.labels([row.x for row in some], best)
            for number, row in enumerate(some):
                record = self._decision(row, scores[number], labels[number], best.optimal[number])
                yield record | self._structure(row.x, best, number)

    def _decision(self, row: Row, score: np.ndarray, label: Any, optimal: Any) -> Record:
        """What a record says of the row and of its label."""
        record: Record = {"id": row.id}
        if hasattr(row.x, "as_record"):
            record |= row.x.as_record()
        record |= self.task.label_kind.record(score, probabilities=self.probabilities)
        record["prediction"] = label
        if row.label is not None:
            record["gold"] = row.label
        if not optimal:
            record["optimal"] = False
        return record

    def _structure(self, x: Any, best: Solution, number: int) -> Record:
        """What a record says of the structure of one input of a batch."""
        return {"parts": {block: h[number].nonzero().tolist() for block, h in best.h.items()}}
