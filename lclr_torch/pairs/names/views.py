"""The ways to describe a letter or a segment of a name. A feature pairs a view of a with one of b.

A view gives each letter a key, and a segment has that of its first letter. A segment view reads the
whole segment. In keys, # is the edge of a word, V a vowel and C a consonant.
Saved runs refer to views by name, so a view's meaning must never change: add a new one instead.
"""

from collections.abc import Callable, Sequence
from functools import cache

from lclr_torch.pairs.text.sounds import GAP, SEPARATORS, VOWELS, sound
from lclr_torch.pairs.text.syllables import syllable

POSITIONS = 10
# The views that need a romanisation.
OF_SOUNDS = {"sound", "kind", "kinds", "placed kind"}
OF_SOUNDS |= {"romanised", "onset", "vowel", "rhyme", "shape", "shape before"}


def _windows(keys: Sequence[str]) -> list[tuple[str, str, str]]:
    """Each key, between the one before and the one after."""
    return list(zip(["#", *keys[:-1]], keys, [*keys[1:], "#"], strict=True))


def _letters(name: str) -> list[str]:
    return ["#" if letter in SEPARATORS else letter for letter in name]


def _kinds(name: str) -> list[str]:
    return ["#" if s == GAP else "V" if s in VOWELS else "C" for s in map(sound, name)]


def _places(name: str) -> list[str]:
    return [
        "first" if before == "#" else "last" if after == "#" else "inner"
        for before, _, after in _windows(_letters(name))
    ]


def _placed(keys: Sequence[str], name: str) -> list[str]:
    return [f"{place} {key}" for place, key in zip(_places(name), keys, strict=True)]


VIEWS: dict[str, Callable[[str], list[str]]] = {
    "any": lambda name: ["any"] * len(name),
    "letter": list,
    "after": lambda name: [f"{before}[{this}]" for before, this, _ in _windows(_letters(name))],
    "before": lambda name: [f"[{this}]{after}" for _, this, after in _windows(_letters(name))],
    "sound": lambda name: [f"/{sound(letter)}/" for letter in name],
    "kind": _kinds,
    "kinds": lambda name: ["{}[{}]{}".format(*window) for window in _windows(_kinds(name))],
    "place": _places,
    "placed kind": lambda name: _placed(_kinds(name), name),
    "placed letter": lambda name: _placed(name, name),
    "repeat": lambda name: [
        "doubled" if before == this else "single" for before, this, _ in _windows(name)
    ],
    "position": lambda name: [
        str(int((k + 0.5) / len(name) * POSITIONS)) for k in range(len(name))
    ],
}


def _length(segment: str, _: str) -> str:
    has_gap = len(segment) > 1 and " " in segment
    return f"⟨{len(segment)} and a gap⟩" if has_gap else f"⟨{len(segment)}⟩"


# From a segment's text, and the letter after it.
SEGMENT_VIEWS: dict[str, Callable[[str, str], str]] = {
    "segment": lambda text, _: f"⟨{text}⟩",
    "length": _length,
    "end": lambda text, after: f"…{text[-1]}⟩{after}",
    "romanised": lambda text, _: f"⟨/{syllable(text).text}/⟩",
    "onset": lambda text, _: f"⟨/{syllable(text).onset}…/",
    "vowel": lambda text, _: f"⟨/{syllable(text).vowels[:1]}/ as vowel⟩",
    "rhyme": lambda text, _: f"/…{syllable(text).vowels}{syllable(text).coda}/⟩",
    "shape": lambda text, _: f"⟨{syllable(text).shape}⟩",
    "shape before": lambda text, after: (
        f"⟨{syllable(text).shape}⟩{_kinds(after.replace('#', ' '))[0]}"
    ),
}


def keys_of(view: str, name: str, longest: int) -> Sequence[str]:
    """For each letter, the key of each segment that starts there; "" past the end of the name."""
    if view in VIEWS and longest == 1:
        return VIEWS[view](name)
    n, spans = len(name), _spans(len(name), longest)
    if view in VIEWS:
        keys = VIEWS[view](name)
        return [keys[start] if end <= n else "" for start, end in spans]
    describe, after = SEGMENT_VIEWS[view], name.replace(" ", "#") + "#"
    return [describe(name[start:end], after[end]) if end <= n else "" for start, end in spans]


@cache
def _spans(n: int, longest: int) -> list[tuple[int, int]]:
    return [(start, start + length) for start in range(n) for length in range(1, longest + 1)]
