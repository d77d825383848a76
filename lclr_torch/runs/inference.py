"""Using a model on rows of data, a batch at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from math import inf
from typing import Any

import numpy as np
import torch
from scipy.special import expit

from lclr_torch.data.rows import Pair, Row
from lclr_torch.errors import LCLRError
from lclr_torch.metrics import top_positions
from lclr_torch.nn.model import LCLR
from lclr_torch.nn.solution import Solution
from lclr_torch.runs.networks import check_lengths
from lclr_torch.tasks.pairs import PairTask
from lclr_torch.tasks.task import Evaluation, Score, Task, chunks

Record = dict[str, Any]
_ROWS_PER_CHECK = 2048


@dataclass(frozen=True)
class Predictor:
    task: Task
    model: LCLR
    probabilities: bool = False

    @property
    def score(self) -> Score:
        return Score(self.task, self.model)

    def check(self, rows: Iterable[Row]) -> None:
        """A pass of its own, so that a bad row stops a command before the slow work."""
        for number, some in enumerate(chunks(rows, _ROWS_PER_CHECK)):
            self.task.check_all(some)
            check_lengths(self.task, self.model, some)
            if number == 0:
                self.task.check_fit(some)

    def evaluate(self, rows: Sequence[Row]) -> Evaluation:
        return self.task.evaluate(rows, self.score)

    def predict(self, rows: Iterable[Row], *, as_written: bool = False) -> Iterator[Record]:
        """Of each input's best reading, unless `as_written`."""
        for some in chunks(rows):
            xs = [row.x for row in some]
            readings = xs if as_written else self.score.best_readings(xs)
            batch = replace(self.task.encode(readings), ids=[f"({row.origin})" for row in some])
            with torch.no_grad():
                best = self.model(batch)
            for number, row in enumerate(some):
                yield self._record(row, readings[number], best, number)

    def scores_against(
        self, queries: Iterable[Row], candidates: Sequence[Row]
    ) -> Iterator[np.ndarray]:
        """For each query, the score of every candidate. `queries` is read more than once."""
        if not isinstance(self.task, PairTask):
            raise LCLRError(f"ranking needs a task about two texts, not {type(self.task).__name__}")
        if not candidates:
            raise LCLRError("ranking needs a candidate")
        for rows in (queries, candidates):
            for some in chunks(rows, _ROWS_PER_CHECK):
                self.task.check_texts(some)
        self.task.check_sides(list(islice(queries, _ROWS_PER_CHECK)), candidates)
        texts = [row.x for row in candidates]
        return self.task.score_rows((row.x for row in queries), texts, self.score)

    def rank(
        self,
        queries: Iterable[Row],
        candidates: Sequence[Row],
        *,
        top: int,
        threshold: float | None,
    ) -> Iterator[Record]:
        if top < 1 or threshold != threshold:
            raise LCLRError("ranking needs top ≥ 1, and a threshold that is not NaN")
        for query, scores in zip(queries, self.scores_against(queries, candidates), strict=True):
            matches = [
                _named("candidate", candidates[k]) | {"score": float(scores[k])}
                for k in top_positions(scores, top)
                if scores[k] > -inf and (threshold is None or float(scores[k]) >= threshold)
            ]
            yield _named("query", query) | {"matches": matches}

    def _record(self, row: Row, reading: Any, best: Solution, number: int) -> Record:
        score = best.value[number].item()
        record: Record = {"id": row.id}
        if isinstance(row.x, Pair):
            record |= row.x._asdict()
        record |= {"score": score if score > -inf else None, "prediction": score >= 0}
        if self.probabilities:
            record["probability"] = float(expit(score))
        if row.label is not None:
            record["gold"] = row.label
        if not best.optimal[number]:
            record["optimal"] = False
        if isinstance(self.task, PairTask):
            record["tokens_a"], record["tokens_b"] = map(self.task.tokens, reading)
            record["alignment"] = best.h["match"][number].nonzero().tolist()
        else:
            record["parts"] = {name: h[number].nonzero().tolist() for name, h in best.h.items()}
        return record


def _named(role: str, row: Row) -> Record:
    return {role: row.x, f"{role}_id": row.id} if row.id else {role: row.x}
