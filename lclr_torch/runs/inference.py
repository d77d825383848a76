"""Using a model on rows of data, a batch at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from math import inf
from numbers import Integral, Real
from typing import Any

import numpy as np
import torch

from lclr_torch.data.rows import Pair, Row, chunks
from lclr_torch.errors import LCLRError
from lclr_torch.learning.examples import batch_of
from lclr_torch.learning.labels.kind import Record
from lclr_torch.learning.model import LCLR
from lclr_torch.learning.models.spec import ModelSpec
from lclr_torch.learning.score import Score, predictions_of
from lclr_torch.learning.task import Evaluation, Task
from lclr_torch.nn.solution import Solution
from lclr_torch.nn.transfers import as_float64
from lclr_torch.pairs.names.decomposition import Decomposition
from lclr_torch.pairs.task import PairTask
from lclr_torch.reporting.metrics import top_positions

_ROWS_PER_CHECK = 2048


@dataclass(frozen=True)
class Predictor:
    task: Task
    model: LCLR
    spec: ModelSpec
    probabilities: bool = False

    @property
    def score(self) -> Score:
        with_classes = bool(self.task.label_kind.shape)
        scorers = () if with_classes else self.spec.linear_scorers(self.model)
        return Score(self.task, self.model, scorers)

    @property
    def has_alignment(self) -> bool:
        return isinstance(self.task, PairTask) and self.spec.has_structure

    def check(self, rows: Iterable[Row]) -> None:
        """A pass of its own, so that a bad row stops a command before the slow work."""
        for number, some in enumerate(chunks(rows, _ROWS_PER_CHECK)):
            self.task.check_all(some)
            self.spec.check_rows(self.task, self.model, some)
            if number == 0:
                self.task.check_fit(some)

    def evaluate(self, rows: Sequence[Row]) -> Evaluation:
        return self.task.evaluate(rows, self.score)

    def predict(self, rows: Iterable[Row], *, as_written: bool = False) -> Iterator[Record]:
        """Of each input's best reading, unless `as_written`."""
        for some in chunks(rows):
            xs = [row.x for row in some]
            readings = xs if as_written else self.score.best_readings(xs)
            read = [
                row if x is row.x else replace(row, x=x)
                for row, x in zip(some, readings, strict=True)
            ]
            with torch.no_grad():
                best = self.model(batch_of(read, self.task.encode))
            scores, labels = as_float64(best.value), predictions_of(self.task, readings, best)
            parted = self.task._decompositions(readings, self.score)
            revised = self._records_of(list(filter(None, parted)))
            for number, row in enumerate(some):
                record = self._record(row, readings[number], scores[number], best, number)
                record["prediction"] = labels[number]
                yield record | next(revised) if parted[number] else record

    def ranking_task(self) -> PairTask:
        if not isinstance(self.task, PairTask):
            raise LCLRError(f"ranking needs a task about two texts, not {type(self.task).__name__}")
        if self.task.label_kind.shape:
            raise LCLRError("ranking needs one score for a pair, and this run has one per class")
        return self.task

    def scores_against(
        self, queries: Iterable[Row], candidates: Sequence[Row]
    ) -> Iterator[np.ndarray]:
        """For each query, the score of every candidate. The texts have been checked."""
        if not candidates:
            raise LCLRError("ranking needs a candidate")
        task, texts = self.ranking_task(), [row.x for row in candidates]
        task.check_sides(list(islice(queries, _ROWS_PER_CHECK)), candidates)
        return task.score_rows((row.x for row in queries), texts, self.score)

    def rank(
        self,
        queries: Iterable[Row],
        candidates: Sequence[Row],
        *,
        top: int,
        threshold: float | None,
    ) -> Iterator[Record]:
        """`queries` is read more than once."""
        if not (isinstance(top, Integral) and top >= 1):
            raise LCLRError(f"ranking needs a whole number top ≥ 1, got {top!r}")
        if not isinstance(threshold, Real | None) or threshold != threshold:
            raise LCLRError(f"ranking needs a threshold that is a number, got {threshold!r}")
        for rows in (queries, candidates):
            for some in chunks(rows, _ROWS_PER_CHECK):
                self.ranking_task().check_texts(some)
        for query, scores in zip(queries, self.scores_against(queries, candidates), strict=True):
            matches = [
                _named("candidate", candidates[k]) | {"score": float(scores[k])}
                for k in top_positions(scores, top)
                if scores[k] > -inf and (threshold is None or float(scores[k]) >= threshold)
            ]
            yield _named("query", query) | {"matches": matches}

    def _records_of(self, decompositions: Sequence[Decomposition]) -> Iterator[Record]:
        """What replaces the score and the alignment of a pair as a whole."""
        kind = self.task.label_kind
        pieces = (Row(piece.x, origin="a word") for own in decompositions for piece in own.pieces)
        links = (record["alignment"] for record in self.predict(pieces, as_written=True))
        for own in decompositions:
            score, alignment = np.array(own.score), own.links(islice(links, len(own.pieces)))
            record = kind.record(score, probabilities=self.probabilities)
            yield record | {
                "prediction": kind.prediction(score),
                "alignment": [*map(list, alignment)],
            }

    def _record(
        self, row: Row, reading: Any, score: np.ndarray, best: Solution, number: int
    ) -> Record:
        record: Record = {"id": row.id}
        if isinstance(row.x, Pair):
            record |= row.x._asdict()
        record |= self.task.label_kind.record(score, probabilities=self.probabilities)
        if row.label is not None:
            record["gold"] = row.label
        if not best.optimal[number]:
            record["optimal"] = False
        if isinstance(self.task, PairTask):
            record["tokens_a"], record["tokens_b"] = map(self.task.tokens, reading)
            record["alignment"] = self.task._links(best.h["match"][number])
        else:
            record["parts"] = {name: h[number].nonzero().tolist() for name, h in best.h.items()}
        return record


def _named(role: str, row: Row) -> Record:
    return {role: row.x, f"{role}_id": row.id} if row.id else {role: row.x}
