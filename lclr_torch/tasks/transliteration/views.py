"""The ways to describe one letter of a name. A feature pairs a view of a with a view of b."""

from collections.abc import Callable
from itertools import pairwise

from lclr_torch.text.sounds import GAP, VOWELS, romanised

POSITIONS = 10


def _neighbours(keys: list[str]) -> list[str]:
    """Each two keys in a row, with # for the edge of a word."""
    return [before + after for before, after in pairwise(["#", *keys, "#"])]


def _spaced(name: str) -> list[str]:
    return ["#" if romanised(letter) == GAP else letter for letter in name]


def _sound(name: str) -> list[str]:
    return [romanised(letter)[0] for letter in name]


def _kind(name: str) -> list[str]:
    return ["#" if s == GAP else "V" if s in VOWELS else "C" for s in _sound(name)]


def _place(name: str) -> list[str]:
    edges = ["#", *_spaced(name), "#"]
    return [
        "first" if edges[k] == "#" else "last" if edges[k + 2] == "#" else "inner"
        for k in range(len(name))
    ]


def _placed(keys: list[str], name: str) -> list[str]:
    return [f"{place} {key}" for place, key in zip(_place(name), keys, strict=True)]


def _repeat(name: str) -> list[str]:
    return ["doubled" if name[k - 1 : k] == name[k] else "single" for k in range(len(name))]


VIEWS: dict[str, Callable[[str], list[str]]] = {
    "any": lambda name: [""] * len(name),
    "letter": list,
    "with previous": lambda name: _neighbours(_spaced(name))[:-1],
    "with next": lambda name: _neighbours(_spaced(name))[1:],
    "sound": _sound,
    "last sound": lambda name: [romanised(letter)[-1] for letter in name],
    "previous sound": lambda name: [GAP, *_sound(name)[:-1]],
    "next sound": lambda name: [*_sound(name)[1:], GAP],
    "kind": _kind,
    "kinds": lambda name: [a + b[1] for a, b in pairwise(_neighbours(_kind(name)))],
    "place": _place,
    "placed kind": lambda name: _placed(_kind(name), name),
    "placed letter": lambda name: _placed(list(name), name),
    "repeat": _repeat,
    "position": lambda name: [
        str(int((k + 0.5) / len(name) * POSITIONS)) for k in range(len(name))
    ],
}
