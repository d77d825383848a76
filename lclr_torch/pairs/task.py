"""Tasks about two texts, whose block `match` aligns their tokens."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from torch import Tensor

from lclr_torch.data.rows import Pair, Row, chunks, naming
from lclr_torch.learning.score import Score
from lclr_torch.learning.task import Task
from lclr_torch.nn.transfers import as_float64
from lclr_torch.pairs.matches import TokenMatches
from lclr_torch.pairs.text.letters import tidy, visible
from lclr_torch.pairs.text.parses import Tokenised
from lclr_torch.spaces.space import Space

_QUERIES_PER_TILE = 32
_CELLS_PER_TILE = 200_000


class PairTask(Task):
    _unlabelled_is_true: bool = False  # whether data with no labels at all holds true pairs

    @abstractmethod
    def tokens(self, text: str) -> Sequence[str]:
        """What is aligned. Raises `LCLRError` for a text that the task cannot take."""

    def identity(self, text: str) -> str:
        """Equal for two ways of writing the same text."""
        return tidy(text)

    def check(self, x: Pair) -> None:
        self.tokens(x.a)
        self.tokens(x.b)

    def check_labels(self, rows: Sequence[Row]) -> None:
        has_labels = any(row.label is not None or row.withheld for row in rows)
        if has_labels or not (self._unlabelled_is_true and self.label_kind.is_yes_no):
            super().check_labels(rows)

    def check_texts(self, rows: Sequence[Row]) -> None:
        """As `check_all`, for rows that each hold one text."""
        for row in rows:
            with naming(row):
                self.tokens(row.x)

    def check_sides(self, a: Sequence[Row], b: Sequence[Row]) -> None:
        """As `check_fit`, for queries and candidates."""

    def part_name(self, x: Pair, block: str, index: tuple[int, ...]) -> str:
        a, b = (list(map(visible, self.tokens(text))) for text in x)
        if block == "match":
            of_a, of_b = self._matches.spans(index)
            return f"{''.join(a[of_a])} ↔ {''.join(b[of_b])}"
        return f"{a[index[0]]} ↔ ∅" if block == "delete_a" else f"∅ ↔ {b[index[0]]}"

    def gains(self, space: Space, scores: np.ndarray) -> np.ndarray:
        """(n, m): what each match scores, less the deletions of its two ends."""
        return self._matches.gains(space.split(scores))

    @property
    def _matches(self) -> TokenMatches:
        return TokenMatches()

    def _links(self, match: Tensor) -> list[list[int]]:
        """Each [i, j] of the tokens that one example's chosen block links."""
        return np.argwhere(self._matches.links(as_float64(match))).tolist()

    def _gold_blocks(self, xs: Sequence[Pair], links: Sequence[np.ndarray]) -> list[np.ndarray]:
        """The blocks `match` to train on, for each pair's (n, m) gold links."""
        return list(map(self._matches.block, links))

    def _word_numbers(self, text: Tokenised) -> Sequence[int]:
        """For each token, the number of the word that it is in."""
        return range(len(text.words))

    def _edges(self, x: Pair) -> Sequence[Sequence[Sequence[int]]]:
        """For a and for b, the head and the dependent of each edge, if edges are matched too."""
        return (), ()

    def _first_text(self, x: Pair) -> str:
        return self.identity(x.a)

    def score_rows(
        self, queries: Iterable[str], candidates: Sequence[str], score: Score
    ) -> Iterator[np.ndarray]:
        """For each query, the score of every candidate.

        The pairs are encoded a tile at a time, so memory does not grow with queries × candidates.
        """
        characters = np.cumsum([len(candidate) for candidate in candidates])
        for some in chunks(queries, _QUERIES_PER_TILE):
            tile_of = characters * sum(map(len, some)) // _CELLS_PER_TILE
            starts = np.unique(tile_of, return_index=True)[1].tolist()
            tiles = []
            for start, stop in zip(starts, [*starts[1:], None], strict=True):
                pairs = [Pair(a, b) for a in some for b in candidates[start:stop]]
                tiles.append(score(pairs).reshape(len(some), -1))
            yield from np.hstack(tiles)
