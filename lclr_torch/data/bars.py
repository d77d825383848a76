"""Lines of `a ||| b`, the format of word aligners."""

from collections.abc import Iterable
from itertools import islice

BARS = "|||"
_SNIFFED_LINES = 200


def has_bars(lines: Iterable[str]) -> bool:
    """Whether half of the opening lines do. A table may hold such texts, but it has more tabs."""
    opening = list(islice(filter(str.strip, lines), _SNIFFED_LINES))
    bars, tabs = (sum(mark in line.strip() for line in opening) for mark in (BARS, "\t"))
    return bars > tabs and 2 * bars >= len(opening)
