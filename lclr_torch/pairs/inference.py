"""Using a model on pairs: their alignments, and each text's scores against a list."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from lclr_torch.data.rows import Row, chunks
from lclr_torch.errors import LCLRError
from lclr_torch.learning.labels.kind import Record
from lclr_torch.learning.task import Outcomes
from lclr_torch.nn.solution import Solution
from lclr_torch.nn.transfers import as_float64
from lclr_torch.pairs.pair import Pair
from lclr_torch.pairs.task import PairTask
from lclr_torch.runs.inference import ROWS_PER_CHECK, Predictor

_QUERIES_PER_TILE = 32
_CELLS_PER_TILE = 200_000


@dataclass(frozen=True)
class PairPredictor(Predictor):
    task: PairTask

    @property
    def as_written(self) -> "PairPredictor":
        """The predictor whose links count the tokens of the texts as they were given."""
        return self

    def check(self, rows: Iterable[Row]) -> None:
        super().check(rows)
        if first := list(islice(rows, ROWS_PER_CHECK)):
            a, b = zip(*(row.x for row in first), strict=True)
            self.task.check_sides(a, b, f"{first[0].origin} onwards: the columns")

    def outcomes(self, rows: Sequence[Row]) -> Outcomes:
        """The scores alone. Gold links come beside the rows, and have metrics of their own."""
        return Outcomes(rows, self([row.x for row in rows]), [None] * len(rows))

    def links(self, best: Solution, number: int) -> list[list[int]]:
        """Each [i, j] of the tokens that are linked in one pair of a batch."""
        return np.argwhere(self.task.matches.links(as_float64(best.h["match"][number]))).tolist()

    def score_rows(self, queries: Iterable[str], candidates: Sequence[str]) -> Iterator[np.ndarray]:
        """For each query, the score of every candidate."""
        return in_tiles(self, queries, candidates)

    def scores_against(
        self, queries: Iterable[Row], candidates: Sequence[Row]
    ) -> Iterator[np.ndarray]:
        """As `score_rows`, for rows that each hold a text. They are checked first."""
        if self.task.label_kind.shape:
            raise LCLRError("ranking needs one score for a pair, and this run has one per class")
        if not candidates:
            raise LCLRError("ranking needs a candidate that is not blank")
        for rows in (queries, candidates):
            for some in chunks(rows, ROWS_PER_CHECK):
                self.task.check_texts(some)
        texts = [row.x for row in candidates]
        if first := list(islice(queries, ROWS_PER_CHECK)):
            what = f"{first[0].origin} onwards: the queries and the candidates"
            self.task.check_sides([row.x for row in first], texts, what)
        return self.score_rows((row.x for row in queries), texts)

    def _structure(self, x: Pair, best: Solution, number: int) -> Record:
        return self._alignment(x, self.links(best, number))

    def _alignment(self, x: Pair, links: list[list[int]]) -> Record:
        a, b = map(self.task.tokens, x)
        return {"tokens_a": a, "tokens_b": b, "alignment": links}


def in_tiles(
    score: Callable[[Sequence[Pair]], np.ndarray], queries: Iterable[str], candidates: Sequence[str]
) -> Iterator[np.ndarray]:
    """For each query, the score of every candidate, in memory that does not grow with both."""
    characters = np.cumsum([len(candidate) for candidate in candidates])
    for some in chunks(queries, _QUERIES_PER_TILE):
        tile_of = characters * sum(map(len, some)) // _CELLS_PER_TILE
        starts = np.unique(tile_of, return_index=True)[1].tolist()
        tiles = []
        for start, stop in zip(starts, [*starts[1:], None], strict=True):
            pairs = [Pair(a, b) for a in some for b in candidates[start:stop]]
            tiles.append(score(pairs).reshape(len(some), -1))
        yield from np.hstack(tiles)
