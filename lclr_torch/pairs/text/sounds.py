"""A rough sound for a letter of any script, by way of its romanisation in anyascii."""

from functools import cache
from string import ascii_lowercase, digits

from anyascii import anyascii

GAP, SILENT = " ", "'"
SEPARATORS = " -/·・"
SOUNDS = (*ascii_lowercase, *digits, GAP, SILENT)
VOWELS = "aeiouy" + SILENT

# Latin letters that commonly stand for one another, whatever the language.
_FAMILIES = (
    "bp",
    "bvw",
    "fpv",
    "ckq",
    "gkq",
    "hkx",
    "csxz",
    "dt",
    "gjz",
    "ijy",
    "lr",
    "mn",
    "ouvw",
)


@cache
def sound(letter: str) -> str:
    """One of SOUNDS: how the romanisation starts; GAP between words; SILENT if there is none."""
    if letter in SEPARATORS:
        return GAP
    return next(filter(str.isalnum, anyascii(letter).lower()), SILENT)


def likeness(a: str, b: str) -> str:
    """How two of SOUNDS compare."""
    if a in VOWELS and b in VOWELS:
        return "same vowel" if a == b else "other vowel"
    if a == b:
        return "same sound"
    if any(a in family and b in family for family in _FAMILIES):
        return "related sound"
    return "vowel for consonant" if a in VOWELS or b in VOWELS else "unrelated sound"
