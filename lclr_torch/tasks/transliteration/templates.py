"""Which features transliteration has."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from lclr_torch.data.rows import Pair
from lclr_torch.tasks.transliteration.views import POSITIONS, VIEWS
from lclr_torch.text.sounds import SOUNDS, likeness


class Entry(NamedTuple):
    """The feature `name` fires on a part whose letters have these keys under these views."""

    view_a: str
    key_a: str
    view_b: str
    key_b: str
    name: str


_MATCH_VIEWS = (
    ("any", "any"),
    ("letter", "letter"),
    ("with previous", "letter"),
    ("with next", "letter"),
    ("letter", "with previous"),
    ("letter", "with next"),
    ("place", "place"),
)
_DELETION_VIEWS = ("any", "letter", "with previous", "with next", "kind", "repeat", "place")
_SOUND_VIEWS = (
    ("sound", "sound"),
    ("previous sound", "previous sound"),
    ("next sound", "next sound"),
)
_BAND = 0.35
_KEYS_PER_VIEW = 2000

HEURISTIC = {
    "match": {
        "same sound": 1.0,
        "same vowel": 0.6,
        "related sound": 0.6,
        "other vowel": 0.3,
        "any": 0.01,
    }
}
GLOBAL_FEATURES = ("length ratio", "length ratio, squared", "shortness")


def global_features(n: np.ndarray, m: np.ndarray) -> np.ndarray:
    ratio = np.log(n / m)
    return np.stack([ratio, ratio**2, 2 / (n + m)], axis=1)


def size(n: np.ndarray, m: np.ndarray) -> np.ndarray:
    return (n + m) / 2


def entries_for(pairs: Sequence[Pair]) -> dict[str, list[Entry]]:
    """Each block's features: those that hold for any scripts, and those that true pairs show."""
    return {
        "match": [*_script_free(), *(e for views in _MATCH_VIEWS for e in _seen(pairs, *views))],
        "delete_a": _deletions([pair.a for pair in pairs]),
        "delete_b": _deletions([pair.b for pair in pairs]),
    }


def _script_free() -> Iterator[Entry]:
    for view_a, view_b in _SOUND_VIEWS:
        prefix = "" if view_a == view_b == "sound" else f"{view_a}/{view_b}: "
        for a, b in product(SOUNDS, SOUNDS):
            yield Entry(view_a, a, view_b, b, prefix + likeness(a, b))
    for a, b in product(range(POSITIONS), repeat=2):
        yield Entry("position", str(a), "position", str(b), f"{abs(a - b)} tenths apart")


def _seen(pairs: Sequence[Pair], view_a: str, view_b: str) -> list[Entry]:
    seen = set()
    for a, b in pairs:
        for (i, key_a), (j, key_b) in product(
            enumerate(VIEWS[view_a](a)), enumerate(VIEWS[view_b](b))
        ):
            if view_a == view_b or abs((i + 0.5) / len(a) - (j + 0.5) / len(b)) <= _BAND:
                seen.add((key_a, key_b))
    return [
        Entry(view_a, a, view_b, b, f"{_name(view_a, a)} ↔ {_name(view_b, b)}" if a else "any")
        for a, b in sorted(seen)
    ]


def _deletions(names: Sequence[str]) -> list[Entry]:
    return [
        Entry(view, key, "any", "", _name(view, key))
        for view in _DELETION_VIEWS
        for key in sorted({key for name in names for key in VIEWS[view](name)})
    ]


def _name(view: str, key: str) -> str:
    return f"{view} {key}".strip()
