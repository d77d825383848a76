"""The largest texts and pairs that the sentence tasks take."""

from collections.abc import Callable, Sequence

from lclr_torch.errors import LCLRError
from lclr_torch.pairs.pair import Pair
from lclr_torch.pairs.text.annotator import words_of

MAX_CHARACTERS = 10_000
MAX_TOKENS = 500
MAX_PARTS = 100_000


def checked_length(text: str) -> int:
    """Counts words and marks without a parser, so that a refusal is quick."""
    return len(checked_tokens(text, words_of))


def checked_tokens(text: str, split: Callable[[str], Sequence[str]]) -> Sequence[str]:
    if len(text.strip()) > MAX_CHARACTERS or len(tokens := split(text)) > MAX_TOKENS:
        raise LCLRError(
            f"a text has at most {MAX_TOKENS} tokens and {MAX_CHARACTERS:,} characters, "
            f"got {text[:20]!r}…"
        )
    if not tokens:
        raise LCLRError("a text is empty")
    return tokens


def check_size(pair: Pair) -> None:
    n, m = map(checked_length, pair)
    if 2 * n * m > MAX_PARTS:
        raise LCLRError(
            f"a pair has at most {MAX_PARTS:,} parts, but texts of {n} and {m} tokens make about "
            f"{2 * n * m:,}"
        )
