"""A few letters of any script, read as one syllable by way of their romanisation."""

import re
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from anyascii import anyascii

_SYLLABLE = re.compile(r"(y(?=[aeiou])|[^aeiouy]*)([aeiouy]*)(.*)")
_ONE_CONSONANT = re.compile(r"t?s?ch|[cgkprstwz]h|ck|[cdrst]z|ts|d[jz]|(.)\1|.")
_CODAS = {"": "", "N": r"n[gn]?|mm?", "R": r"[hlrw]", "C": r"[^aeiouy]+", "CV": r".*"}
SHAPES = ("", "C", "CC", *map("V".join, product(("", "C", "CC"), _CODAS)))


class Syllable(NamedTuple):
    """`shape` is one of SHAPES. There N is a nasal, R a liquid, and CC two consonants or more."""

    text: str
    onset: str
    vowels: str
    coda: str  # all that follows the first vowels
    shape: str


@lru_cache(maxsize=2**16)
def syllable(letters: str) -> Syllable:
    text = "".join(filter(str.isalnum, anyascii(letters).lower()))
    [(onset, vowels, coda), *_] = _SYLLABLE.findall(text)
    shape = "C" * min(len(_ONE_CONSONANT.findall(onset)), 2)
    if vowels:
        shape += "V" + next(kind for kind, pattern in _CODAS.items() if re.fullmatch(pattern, coda))
    return Syllable(text, onset, vowels, coda, shape)
