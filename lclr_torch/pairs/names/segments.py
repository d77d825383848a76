"""What segments add to transliteration: their lengths, their features and their heuristic."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

from lclr_torch.errors import LCLRError
from lclr_torch.pairs.names.views import SEGMENT_VIEWS
from lclr_torch.pairs.pair import Pair
from lclr_torch.pairs.text.syllables import SHAPES

Lengths = tuple[int, int]  # the most letters of a and of b in one match
LETTERS = 1, 1
MOST_LETTERS = 8
_LEAST_RATIO = 1.25  # of the two sides' lengths; below it, letters match letters

# A view of the side with the longer segments, and one of the other side.
_VIEW_PAIRS = (
    ("segment", "segment"),
    ("segment", "romanised"),
    ("onset", "onset"),
    ("rhyme", "rhyme"),
    ("vowel", "segment"),
    ("shape", "segment"),
    ("shape before", "shape"),
    ("end", "rhyme"),
    ("length", "segment"),
)
_HEURISTIC = {
    "segments with the same vowel": 0.5,
    "segments with other vowels": 0.25,
    "segments that end alike": 0.25,
    "segments that end unlike": -0.125,
    "a segment of two syllables, or a cluster": -0.5,
}


def checked_lengths(longest: Any) -> Lengths:
    lengths = tuple(longest) if isinstance(longest, Sequence) else ()
    if len(lengths) != 2 or not all(type(n) is int and 1 <= n <= MOST_LETTERS for n in lengths):
        raise LCLRError(
            f"task.longest must be two lengths from 1 to {MOST_LETTERS}, such as [4,1], "
            f"got {longest}"
        )
    return lengths


def lengths_for(pairs: Sequence[Pair]) -> Lengths:
    """Twice the letters that the longer side has for each letter of the other."""
    n, m = (sum(len(name.replace(" ", "")) for name in side) for side in zip(*pairs, strict=True))
    a, b = (min(round(2 * r), MOST_LETTERS) if r >= _LEAST_RATIO else 1 for r in (n / m, m / n))
    return a, b


def view_pairs(longest: Lengths) -> Sequence[tuple[str, str]]:
    if longest == LETTERS:
        return ()
    return _VIEW_PAIRS if longest[0] >= longest[1] else [(b, a) for a, b in _VIEW_PAIRS]


def script_free(longest: Lengths, *, sounds: bool) -> Iterator[tuple[str, str, str, str, str]]:
    """The entries of the features that hold for any scripts."""
    if longest == LETTERS:
        return
    length, vowel = SEGMENT_VIEWS["length"], SEGMENT_VIEWS["vowel"]
    for p, q in _length_pairs(longest):
        yield "length", length("x" * p, ""), "length", length("x" * q, ""), f"{p} ↔ {q} letters"
    if sounds:
        for a, b in product("aeiouy", repeat=2):
            name = "segments with the same vowel" if a == b else "segments with other vowels"
            yield "vowel", vowel(a, ""), "vowel", vowel(b, ""), name
        for a, b in product(SHAPES, repeat=2):
            yield "shape", f"⟨{a}⟩", "shape", f"⟨{b}⟩", _likeness(a, b)


def heuristic(longest: Lengths, *, sounds: bool) -> dict[str, float]:
    """Of two matches that are otherwise as good, the one that leaves fewer letters over wins."""
    by_length = {f"{p} ↔ {q} letters": (p + q - 2) / 32 for p, q in _length_pairs(longest)}
    return by_length | _HEURISTIC if sounds else by_length


def _length_pairs(longest: Lengths) -> Iterator[tuple[int, int]]:
    return product(range(1, longest[0] + 1), range(1, longest[1] + 1))


def _likeness(a: str, b: str) -> str:
    if a != b and any(shape.startswith("CC") or shape.endswith(("VCV", "VC")) for shape in (a, b)):
        return "a segment of two syllables, or a cluster"
    end_alike = a.partition("V")[2] == b.partition("V")[2]
    return "segments that end alike" if end_alike else "segments that end unlike"
