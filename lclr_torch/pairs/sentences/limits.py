"""The largest texts and pairs that the sentence tasks take."""

from collections.abc import Callable, Sequence
from math import inf
from typing import NamedTuple

from lclr_torch.errors import LCLRError
from lclr_torch.pairs.pair import Pair
from lclr_torch.pairs.text.annotator import words_of


class Limit(NamedTuple):
    """The most tokens and characters of a text, and the most parts of a pair."""

    tokens: int
    characters: int
    parts: float

    def checked_length(self, text: str) -> int:
        """Counts words and marks without a parser, so that a refusal is quick."""
        return len(self.checked_tokens(text, words_of))

    def checked_tokens(self, text: str, split: Callable[[str], Sequence[str]]) -> Sequence[str]:
        if len(text.strip()) > self.characters or len(tokens := split(text)) > self.tokens:
            raise LCLRError(
                f"a text has at most {self.tokens:,} tokens and {self.characters:,} characters, "
                f"got {text[:20]!r}…"
            )
        if not tokens:
            raise LCLRError("a text is empty")
        return tokens

    def check(self, pair: Pair) -> None:
        n, m = map(self.checked_length, pair)
        if 2 * n * m > self.parts:
            raise LCLRError(
                f"a pair has at most {self.parts:,} parts, but texts of {n} and {m} tokens make "
                f"about {2 * n * m:,}"
            )


WHOLE = Limit(500, 10_000, 100_000)  # for texts that are aligned whole
DOCUMENT = Limit(20_000, 100_000, inf)  # for those of which only a few sentences are
