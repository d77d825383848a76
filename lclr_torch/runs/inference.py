"""Using a model on rows of data, a batch at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import Any

import numpy as np
import torch
from scipy.special import expit

from lclr_torch.data.rows import Pair, Row
from lclr_torch.errors import LCLRError
from lclr_torch.nn.model import LCLR
from lclr_torch.nn.solution import Solution
from lclr_torch.tasks.pairs import PairTask, score_rows
from lclr_torch.tasks.task import Evaluation, Task, chunks

Record = dict[str, Any]


def checked(task: Task, rows: Sequence[Row], *, labelled: bool = False) -> Sequence[Row]:
    """`rows`, once the task has accepted every one."""
    if labelled:
        task.check_labels(rows)
    task.check_all(rows)
    return rows


@dataclass(frozen=True)
class Predictor:
    task: Task
    model: LCLR
    probabilities: bool = False

    @torch.no_grad()
    def score(self, xs: Sequence[Any]) -> np.ndarray:
        """f(x) of each input, as one batch."""
        return self.model(self.task.encode(xs)).value.numpy(force=True)

    def evaluate(self, rows: Sequence[Row]) -> Evaluation:
        return self.task.evaluate(rows, self.score)

    def predict(self, rows: Sequence[Row]) -> Iterator[Record]:
        for some in chunks(rows):
            batch = self.task.encode([row.x for row in some])
            with torch.no_grad():
                best = self.model(replace(batch, ids=[f"({row.origin})" for row in some]))
            for number, row in enumerate(some):
                yield self._record(row, best, number)

    def rank(
        self,
        queries: Sequence[Row],
        candidates: Sequence[Row],
        *,
        top: int,
        threshold: float | None,
    ) -> Iterator[Record]:
        if not isinstance(self.task, PairTask):
            raise LCLRError(f"ranking needs a task about two texts, not {type(self.task).__name__}")
        if top < 1 or not candidates or threshold != threshold:
            raise LCLRError("ranking needs a candidate, top ≥ 1, and a threshold that is not NaN")
        self.task.check_texts([*queries, *candidates])
        rows = score_rows([row.x for row in queries], [row.x for row in candidates], self.score)
        for query, scores in zip(queries, rows, strict=True):
            matches = [
                _named("candidate", candidates[k]) | {"score": float(scores[k])}
                for k in np.argsort(-scores, kind="stable")[:top]
                if scores[k] > -inf and (threshold is None or float(scores[k]) >= threshold)
            ]
            yield _named("query", query) | {"matches": matches}

    def _record(self, row: Row, best: Solution, number: int) -> Record:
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
            record["tokens_a"], record["tokens_b"] = map(self.task.tokens, row.x)
            record["alignment"] = best.h["match"][number].nonzero().tolist()
        else:
            record["parts"] = {name: h[number].nonzero().tolist() for name, h in best.h.items()}
        return record


def _named(role: str, row: Row) -> Record:
    return {role: row.x, f"{role}_id": row.id} if row.id else {role: row.x}
