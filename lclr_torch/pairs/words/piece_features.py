"""The few features of the untrained aligner. None knows a script, a word order or a word's length.

They compare word pieces, since the pieces of one word often match different words: each character
of a Chinese word is a piece, and so is many an ending.
"""

import unicodedata
from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from lclr_torch.pairs.words.similarity import centred, log_odds, nearness, unit
from lclr_torch.resources.text_encoder import Pieces

_THRESHOLD = 1e-3  # that of Dou and Neubig (2021)
_READ_AS_WORDS = "%‰&§#@"  # which Unicode counts as punctuation


def link_features(
    a: Sequence[str], b: Sequence[str], of_a: Pieces, of_b: Pieces
) -> dict[str, np.ndarray]:
    """Each is (n, m), for the words of a and of b."""
    passes, strength = np.zeros((2, len(a), len(b)))
    if len(of_a.words) and len(of_b.words):  # a tokenizer may drop every character
        words = np.ix_(of_a.words, of_b.words)
        np.maximum.at(passes, words, _pass_the_threshold(of_a.vectors, of_b.vectors))
        np.add.at(strength, words, _strength(of_a.vectors, of_b.vectors))
    strength = strength.clip(max=1)
    return {
        "any link": np.ones_like(strength),
        "thresholding finds it": passes,
        "root of mutual preference": np.sqrt(strength),
        "near its neighbours' links": nearness(strength),
        "adds a spare word to a link": _adds_a_word_of_b(passes) | _adds_a_word_of_b(passes.T).T,
        "only one is punctuation": _is_punctuation(a)[:, None] != _is_punctuation(b),
    }


def _pass_the_threshold(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    products = a @ b.T
    return np.minimum(softmax(products, axis=0), softmax(products, axis=1)) > _THRESHOLD


def _strength(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The geometric mean of two softmaxes over cosines."""
    from_a, from_b = log_odds(centred(unit(a)) @ centred(unit(b)).T)
    return np.exp((from_a + from_b) / 2)


def _adds_a_word_of_b(linked: np.ndarray) -> np.ndarray:
    """Whether b's word has no other link, and a word next to it is linked to a's word."""
    padded = np.pad(linked, [(0, 0), (1, 1)])
    return (linked.sum(axis=0) == linked) & (padded[:, :-2] + padded[:, 2:] > 0)


def _is_punctuation(words: Sequence[str]) -> np.ndarray:
    def is_mark(character: str) -> bool:
        return unicodedata.category(character)[0] == "P" and character not in _READ_AS_WORDS

    return np.array([all(map(is_mark, word)) for word in words])
