"""Which features transliteration has."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product, starmap
from typing import NamedTuple

import numpy as np

from lclr_torch.pairs.names import segments
from lclr_torch.pairs.names.views import OF_SOUNDS, POSITIONS, VIEWS, keys_of
from lclr_torch.pairs.pair import Pair
from lclr_torch.pairs.text.sounds import SOUNDS, likeness


class Entry(NamedTuple):
    """The feature `name` fires on a part whose letters have these keys under these views.

    A deletion has one letter, which is described as a.
    """

    view_a: str
    key_a: str
    view_b: str
    key_b: str
    name: str


_MATCH_VIEWS = (
    ("any", "any"),
    ("letter", "letter"),
    ("sound", "letter"),
    ("after", "letter"),
    ("before", "letter"),
    ("letter", "after"),
    ("letter", "before"),
    ("kinds", "letter"),
    ("kinds", "kinds"),
    ("place", "place"),
    ("placed kind", "placed letter"),
)
_DELETION_VIEWS = tuple(view for view in VIEWS if view != "position")
# Letters further apart than this share of their names are no likely match, and give no feature.
_BAND = 0.35
_KEYS_PER_VIEW = 2000  # the commonest; this bounds the tables for scripts with many letters

# Every match scores above a deletion: a pair that the heuristic never tries is never trained.
HEURISTIC = {
    "match": {
        "same sound": 1.0,
        "same vowel": 0.6,
        "related sound": 0.6,
        "other vowel": 0.3,
        "any ↔ any": 0.01,
    }
}
# With no romanisation, all that is known is that letters at about the same place tend to match.
DIAGONAL = {"match": {f"{k} tenths apart": 1 - k / POSITIONS for k in range(POSITIONS)}}
# The letters must then do the work of the sounds too. A larger value is regularised less.
LETTER_VALUE_WITHOUT_SOUNDS = 3


def heuristic_for(longest: segments.Lengths, *, sounds: bool) -> dict[str, dict[str, float]]:
    letters = HEURISTIC if sounds else DIAGONAL
    if longest == segments.LETTERS:
        return letters
    weights = letters["match"] | segments.heuristic(longest, sounds=sounds)
    # Sums of these are exact in any order, so that `rank` and the layer break ties alike.
    return {"match": {name: round(64 * weight) / 64 for name, weight in weights.items()}}


def entries_for(
    pairs: Sequence[Pair], longest: segments.Lengths, *, sounds: bool
) -> dict[str, list[Entry]]:
    """Each block's features: those that hold for any scripts, and those that true pairs show."""
    unused = set() if sounds else OF_SOUNDS
    a, b = map(_Side, zip(*pairs, strict=True), longest)
    near, matches = _near_letters(pairs), list(_script_free(SOUNDS if sounds else ()))
    matches += starmap(Entry, segments.script_free(longest, sounds=sounds))
    for view_a, view_b in [*_MATCH_VIEWS, *segments.view_pairs(longest)]:
        if view_a not in unused and view_b not in unused:
            seen = _seen_together(a.under(view_a), b.under(view_b), near)
            matches += [Entry(view_a, x, view_b, y, f"{x} ↔ {y}") for x, y in seen]
    views = [view for view in _DELETION_VIEWS if view not in unused]
    return {"match": matches, "delete_a": a.deletions(views), "delete_b": b.deletions(views)}


def _script_free(sounds: Sequence[str]) -> Iterator[Entry]:
    for a, b in product(sounds, repeat=2):
        yield Entry("sound", f"/{a}/", "sound", f"/{b}/", likeness(a, b))
    for i, j in product(range(POSITIONS), repeat=2):
        yield Entry("position", str(i), "position", str(j), f"{abs(i - j)} tenths apart")


class _Keys(NamedTuple):
    kept: list[str]
    numbers: np.ndarray  # (letters, lengths): each segment's place among them, or −1


class _Side:
    def __init__(self, names: Sequence[str], longest: int) -> None:
        self._names, self._longest, self._by_view = names, longest, dict[str, _Keys]()

    def under(self, view: str) -> _Keys:
        if view not in self._by_view:
            lengths = 1 if view in VIEWS else self._longest
            keys = [key for name in self._names for key in keys_of(view, name, lengths)]
            counts = Counter(key for key in keys if key)
            kept = [key for key, _ in counts.most_common(_KEYS_PER_VIEW)]
            number = {key: k for k, key in enumerate(kept)}
            numbers = np.array([number.get(key, -1) for key in keys])
            self._by_view[view] = _Keys(kept, numbers.reshape(-1, lengths))
        return self._by_view[view]

    def deletions(self, views: Sequence[str]) -> list[Entry]:
        return [Entry(v, key, "any", "any", key) for v in views for key in self.under(v).kept]


def _near_letters(pairs: Sequence[Pair]) -> np.ndarray:
    """(2, count): letters of a and of b within the band, numbered through all the pairs."""
    found, start = [], np.zeros((2, 1), np.int64)
    for pair in pairs:
        where_a, where_b = ((np.arange(len(name)) + 0.5) / len(name) for name in pair)
        found.append(start + np.nonzero(np.abs(where_a[:, None] - where_b) <= _BAND))
        start = start + np.array([[len(pair.a)], [len(pair.b)]])
    return np.hstack(found)


def _seen_together(a: _Keys, b: _Keys, near: np.ndarray) -> list[tuple[str, str]]:
    # The spare last row and column take the segments whose key was not kept.
    seen = np.zeros((len(a.kept) + 1, len(b.kept) + 1), bool)
    seen[a.numbers[near[0], :, None], b.numbers[near[1], None, :]] = True
    return [(a.kept[i], b.kept[j]) for i, j in np.argwhere(seen[:-1, :-1]).tolist()]
