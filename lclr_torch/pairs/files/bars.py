"""Lines of `a ||| b`, the format of word aligners."""

from collections.abc import Iterable, Sequence
from itertools import islice

BARS = "|||"
_SNIFFED_LINES = 200


def has_bars(lines: Iterable[str]) -> bool:
    """Whether half of the opening lines do, and fewer have tabs. A table may hold such texts."""
    opening = list(islice(filter(str.strip, lines), _SNIFFED_LINES))
    bars = sum(BARS in line for line in opening)
    tabs = sum(any("\t" in text.strip() for text in line.split(BARS)) for line in opening)
    return bars > tabs and 2 * bars >= len(opening) >= 2 * tabs


def cells_have_bars(rows: Iterable[Sequence[str]]) -> bool:
    """Whether half of the opening rows of a table do, as if it was split at the wrong places."""
    opening = list(islice(rows, _SNIFFED_LINES))
    return 2 * sum(any(BARS in cell for cell in row) for row in opening) >= len(opening)
