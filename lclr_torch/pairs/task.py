"""Tasks about two texts, whose block `match` aligns their tokens."""

from abc import abstractmethod
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import ClassVar, Protocol

import numpy as np

from lclr_torch.data.rows import Row, naming
from lclr_torch.learning.task import Capabilities, Score, Task
from lclr_torch.pairs.matches import TokenMatches
from lclr_torch.pairs.pair import Pair
from lclr_torch.pairs.text.letters import tidy, visible
from lclr_torch.pairs.text.parses import Tokenised
from lclr_torch.spaces.space import Space


class PairScore(Score, Protocol):
    """A model, as a task about two texts sees it."""

    def score_rows(self, queries: Iterable[str], candidates: Sequence[str]) -> Iterator[np.ndarray]:
        """For each query, the score of every candidate."""


class PairTask(Task):
    """A subclass writes `tokens`, beside what any task writes.

    Attributes:
        numbered_labels: whether a file's label 1 can be trusted to mean yes.
        unlabelled_is_true: whether data with no labels at all holds true pairs.
        learns_from_text_alone: whether the texts of gold alignments may be its data.
    """

    numbered_labels: ClassVar[bool] = True
    unlabelled_is_true: ClassVar[bool] = False
    learns_from_text_alone: ClassVar[bool] = False

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(
            run="PairRun",
            defaults="transliteration",
            carries_gold=False,
            cost=lambda x: len(x.a) * len(x.b),
        )

    @property
    def matches(self) -> TokenMatches:
        return TokenMatches()

    @abstractmethod
    def tokens(self, text: str) -> Sequence[str]:
        """What is aligned. Raises `LCLRError` for a text that the task cannot take."""

    def identity(self, text: str) -> str:
        """Equal for two ways of writing the same text."""
        return tidy(text)

    def group_of(self, row: Row) -> Hashable:
        """A row that names no group is compared with those that have its first text."""
        return row.group or ("first text", self.identity(row.x.a))

    def check(self, x: Pair) -> None:
        self.tokens(x.a)
        self.tokens(x.b)

    def check_labels(self, rows: Sequence[Row]) -> None:
        has_labels = any(row.label is not None or row.withheld for row in rows)
        if has_labels or not (self.unlabelled_is_true and self.label_kind.is_yes_no):
            super().check_labels(rows)

    def check_texts(self, rows: Sequence[Row]) -> None:
        """As `check_rows`, for rows that each hold one text."""
        for row in rows:
            with naming(row):
                self.tokens(row.x)

    def check_sides(self, a: Sequence[str], b: Sequence[str], what: str) -> None:
        """Raise `LCLRError`, about `what`, if the two sides look swapped."""

    def part_name(self, x: Pair, block: str, index: tuple[int, ...]) -> str:
        a, b = (list(map(visible, self.tokens(text))) for text in x)
        if block == "match":
            of_a, of_b = self.matches.spans(index)
            return f"{''.join(a[of_a])} ↔ {''.join(b[of_b])}"
        return f"{a[index[0]]} ↔ ∅" if block == "delete_a" else f"∅ ↔ {b[index[0]]}"

    def gains(self, space: Space, scores: np.ndarray) -> np.ndarray:
        """(n, m): what each match scores, less the deletions of its two ends."""
        return self.matches.gains(space.split(scores))

    def gold_parts(self, x: Pair, gold: np.ndarray) -> dict[str, np.ndarray]:
        """From (n, m) links, which are trained on."""
        return {"match": np.argwhere(self.matches.block(gold))}

    def word_numbers(self, text: Tokenised) -> Sequence[int]:
        """For each token, the number of the word that it is in."""
        return range(len(text.words))

    def edges(self, x: Pair) -> Sequence[Sequence[Sequence[int]]]:
        """For a and for b, the head and the dependent of each edge, if edges are matched too."""
        return (), ()
