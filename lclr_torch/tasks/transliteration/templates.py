"""Which features transliteration has."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from lclr_torch.data.rows import Pair
from lclr_torch.tasks.transliteration.views import OF_SOUNDS, POSITIONS, VIEWS
from lclr_torch.text.sounds import SOUNDS, likeness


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
GLOBAL_FEATURES = ("length ratio", "length ratio, squared", "shortness")


def global_features(n: np.ndarray, m: np.ndarray) -> np.ndarray:
    ratio = np.log(n / m)
    return np.stack([ratio, ratio**2, 2 / (n + m)], axis=1)


def size(n: np.ndarray, m: np.ndarray) -> np.ndarray:
    return (n + m) / 2


def entries_for(pairs: Sequence[Pair], *, sounds: bool) -> dict[str, list[Entry]]:
    """Each block's features: those that hold for any scripts, and those that true pairs show."""
    views = [view for view in _DELETION_VIEWS if sounds or view not in OF_SOUNDS]
    a, b = (_Side(names, views) for names in zip(*pairs, strict=True))
    near = _near_letters(pairs)
    matches = list(_script_free(SOUNDS if sounds else ()))
    for view_a, view_b in filter(set(views).issuperset, _MATCH_VIEWS):
        matches += [
            Entry(view_a, key_a, view_b, key_b, f"{key_a} ↔ {key_b}")
            for key_a, key_b in _seen_together(a, view_a, b, view_b, near)
        ]
    return {"match": matches, "delete_a": a.deletions(), "delete_b": b.deletions()}


def _script_free(sounds: Sequence[str]) -> Iterator[Entry]:
    for a, b in product(sounds, repeat=2):
        yield Entry("sound", f"/{a}/", "sound", f"/{b}/", likeness(a, b))
    for i, j in product(range(POSITIONS), repeat=2):
        yield Entry("position", str(i), "position", str(j), f"{abs(i - j)} tenths apart")


class _Side:
    """For each view, the keys that are kept, and each letter's number among them (−1 for none)."""

    def __init__(self, names: Sequence[str], views: Sequence[str]) -> None:
        self.keys: dict[str, list[str]] = {}
        self.numbers: dict[str, np.ndarray] = {}
        for view in views:
            of_letters = [key for name in names for key in VIEWS[view](name)]
            self.keys[view] = [key for key, _ in Counter(of_letters).most_common(_KEYS_PER_VIEW)]
            number = {key: k for k, key in enumerate(self.keys[view])}
            self.numbers[view] = np.array([number.get(key, -1) for key in of_letters])

    def deletions(self) -> list[Entry]:
        return [
            Entry(view, key, "any", "any", key) for view in self.keys for key in self.keys[view]
        ]


def _near_letters(pairs: Sequence[Pair]) -> np.ndarray:
    """(2, count): letters of a and of b within the band, numbered through all the pairs."""
    found, start = [], np.zeros((2, 1), np.int64)
    for pair in pairs:
        where_a, where_b = ((np.arange(len(name)) + 0.5) / len(name) for name in pair)
        found.append(start + np.nonzero(np.abs(where_a[:, None] - where_b) <= _BAND))
        start = start + np.array([[len(pair.a)], [len(pair.b)]])
    return np.hstack(found)


def _seen_together(
    a: _Side, view_a: str, b: _Side, view_b: str, near: np.ndarray
) -> list[tuple[str, str]]:
    # The spare last row and column take the letters whose key was not kept.
    seen = np.zeros((len(a.keys[view_a]) + 1, len(b.keys[view_b]) + 1), bool)
    seen[a.numbers[view_a][near[0]], b.numbers[view_b][near[1]]] = True
    return [(a.keys[view_a][i], b.keys[view_b][j]) for i, j in np.argwhere(seen[:-1, :-1])]
