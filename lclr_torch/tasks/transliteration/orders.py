"""The orders in which a full name may be written."""

from functools import lru_cache
from itertools import permutations

import regex

from lclr_torch.text.folding import Folding

_MOST_PERMUTED = 4  # words
_BETWEEN_WORDS = regex.compile(r"[ ,،、・·]+")


@lru_cache(maxsize=2**13)
def word_orders(name: str, fold: Folding) -> tuple[str, ...]:
    """Every order of a few words, and every rotation of many. The order as given comes first."""
    words = list(filter(None, _BETWEEN_WORDS.split(fold(name))))
    rotations = (words[k:] + words[:k] for k in range(len(words)))
    orders = permutations(words or [name]) if len(words) <= _MOST_PERMUTED else rotations
    return tuple(dict.fromkeys(map(" ".join, orders)))
