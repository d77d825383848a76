"""The ways to describe one letter of a name. A feature pairs a view of a with a view of b.

A view gives each letter a key. In keys, # is the edge of a word, V a vowel and C a consonant.
Saved runs refer to views by name, so a view's meaning must never change: add a new one instead.
"""

from collections.abc import Callable, Sequence

from lclr_torch.text.sounds import GAP, SEPARATORS, VOWELS, sound

POSITIONS = 10
OF_SOUNDS = {"sound", "kind", "kinds", "placed kind"}  # the views that need a romanisation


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
    "after": lambda name: [f"{before}[{own}]" for before, own, _ in _windows(_letters(name))],
    "before": lambda name: [f"[{own}]{after}" for _, own, after in _windows(_letters(name))],
    "sound": lambda name: [f"/{sound(letter)}/" for letter in name],
    "kind": _kinds,
    "kinds": lambda name: ["{}[{}]{}".format(*window) for window in _windows(_kinds(name))],
    "place": _places,
    "placed kind": lambda name: _placed(_kinds(name), name),
    "placed letter": lambda name: _placed(name, name),
    "repeat": lambda name: [
        "doubled" if before == own else "single" for before, own, _ in _windows(name)
    ],
    "position": lambda name: [
        str(int((k + 0.5) / len(name) * POSITIONS)) for k in range(len(name))
    ],
}
