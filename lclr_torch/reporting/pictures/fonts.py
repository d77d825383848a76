"""Which font can draw a user's text, and in which direction it is read."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cache

import matplotlib
from anyascii import anyascii
from matplotlib import font_manager
from matplotlib.font_manager import FontProperties

_DEFAULT_FONT = "DejaVu Sans"
_SHAPES_TEXT = matplotlib.__version_info__ >= (3, 11)  # before, every word ran left to right


def drawable(text: str, points: float) -> tuple[str, FontProperties]:
    """A text that cannot be drawn, for want of a font or of shaping, is romanised, in italics."""
    garbled = not _SHAPES_TEXT and len(text) > 1 and right_to_left([text])
    if font := None if garbled else _font_with(text):
        return text, FontProperties(family=[font], size=points)
    italic = FontProperties(family=[_DEFAULT_FONT], style="italic", size=min(points, 8))
    return anyascii(text) or "?", italic


def right_to_left(tokens: Sequence[str]) -> bool:
    """By most of the letters: a Hebrew name does not turn an English sentence around."""
    directions = Counter(map(unicodedata.bidirectional, "".join(tokens)))
    return directions["R"] + directions["AL"] > directions["L"]


@cache
def _font_with(text: str) -> str | None:
    for name, path in _fonts().items():
        font = font_manager.get_font(path)
        if all(font.get_char_index(ord(character)) for character in text):
            return name
    return None


@cache
def _fonts() -> dict[str, str]:
    """Regular fonts by name, the default first. "Last Resort" has only boxes."""
    regular = {
        font.name: font.fname
        for font in font_manager.fontManager.ttflist
        if (font.style, font.weight) == ("normal", 400) and "Last Resort" not in font.name
    }
    order = sorted(regular, key=lambda name: (name != _DEFAULT_FONT, "Sans" not in name, name))
    return {name: regular[name] for name in order}
