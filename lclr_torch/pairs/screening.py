"""Looking up each text of one list in another."""

import logging
from collections.abc import Iterable, Iterator
from math import inf, isnan
from numbers import Real
from typing import Any

from lclr_torch.data.rows import Row, Stream
from lclr_torch.errors import LCLRError
from lclr_torch.learning.labels.kind import Record
from lclr_torch.pairs.inference import PairPredictor
from lclr_torch.pairs.text.letters import is_blank
from lclr_torch.reporting.metrics import top_positions

log = logging.getLogger(__name__)

TOP = 5


class Screening:
    """Its records are each query with its `top` matches that reach the threshold, best first.

    They can be gone through once, but `queries` is read more than once. A blank text matches
    nothing.
    """

    def __init__(
        self,
        predictor: PairPredictor,
        queries: Iterable[Row],
        candidates: Iterable[Row],
        top: int,
        threshold: Any,
    ) -> None:
        if not isinstance(threshold, Real) or isnan(threshold):
            raise LCLRError(f"ranking needs a threshold that is a number, got {threshold!r}")
        self._top = top
        self._threshold = threshold
        self._queries = queries
        self._candidates = list(without_blanks(candidates, "candidates"))
        self._scores = predictor.scores_against(
            without_blanks(queries, "queries"), self._candidates
        )

    def __iter__(self) -> Iterator[Record]:
        for query in self._queries:
            yield _named("query", query) | {"matches": [] if is_blank(query.x) else self._matches()}

    @property
    def columns(self) -> list[str]:
        """Those of `hits`."""
        query, candidate = next(iter(self._queries)), self._candidates[0]
        others = [*_named("query", query), *_named("candidate", candidate)]
        return list(dict.fromkeys(["query", "candidate", "score", "rank", *others]))

    def hits(self) -> Iterator[Record]:
        """A flat record for each match."""
        for record in self:
            for rank, match in enumerate(record.pop("matches"), start=1):
                yield record | match | {"rank": rank}

    def _matches(self) -> list[Record]:
        scores = next(self._scores)
        return [
            _named("candidate", self._candidates[k]) | {"score": float(scores[k])}
            for k in top_positions(scores, self._top)
            if scores[k] > -inf and float(scores[k]) >= self._threshold
        ]


def without_blanks(rows: Iterable[Row], what: str) -> Iterable[Row]:
    """The log says how many are left out, since nobody has looked at those."""
    blanks = (row for row in rows if is_blank(row.x))
    if first := next(blanks, None):
        count = 1 + sum(1 for _ in blanks)
        log.warning("blank %s, which match nothing: %d, from %s", what, count, first.origin)
    return Stream(lambda: (row for row in rows if not is_blank(row.x)))


def _named(role: str, row: Row) -> Record:
    cells = ({"id": row.id} if row.id else {}) | row.spare_cells(taken=["id"] if row.id else [])
    return {role: row.x} | {f"{role}_{name}": cell for name, cell in cells.items()}
