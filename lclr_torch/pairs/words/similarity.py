"""How alike the words, or the word pieces, of two sentences are."""

import numpy as np
from scipy.special import log_softmax

_SHARPNESS = 20.0  # of the softmax over a word's cosines


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)


def centred(vectors: np.ndarray) -> np.ndarray:
    """A sentence's unit vectors, less their mean, which mostly says which language this is."""
    # A short sentence gives no good mean, so it is shrunk.
    return unit(vectors - vectors.sum(axis=0) / (len(vectors) + 2))


def log_odds(cosine: np.ndarray) -> list[np.ndarray]:
    """For a and for b, (n, m): the log of the softmax over each word's cosines."""
    return [log_softmax(_SHARPNESS * cosine, axis=axis) for axis in (1, 0)]


def nearness(strength: np.ndarray) -> np.ndarray:
    """(n, m): how near a link is to the links of the words around its two ends, from 0 to 1.

    Only distances count, so a phrase may move or be reversed at no cost.
    """
    return np.minimum(_nearness_from_a(strength), _nearness_from_a(strength.T).T)


def _nearness_from_a(strength: np.ndarray) -> np.ndarray:
    def closeness(length: int, reach: float) -> np.ndarray:
        places = np.arange(length)
        return np.exp(-np.abs(places[:, None] - places) / reach)

    n, m = strength.shape
    around = (closeness(n, 1.0) - np.eye(n)) @ strength
    return around @ closeness(m, 4.0) / (around.sum(axis=1, keepdims=True) + 1e-3)
