"""Telling when a few huge scores may have hidden the differences among the rest."""

import numpy as np
from numba import njit

_RANGE = 1e3


@njit(cache=True, nogil=True)
def shortfall(scores: np.ndarray, h: np.ndarray) -> float:
    """How far h falls short of choosing every positive score and no negative one.

    No structure beats h by more. So a part whose score is larger than this in size has the same
    value in every better structure as it has in h.
    """
    total = 0.0
    for part, score in enumerate(scores):
        total += max(-score if h[part] else score, 0.0)
    return total


@njit(cache=True, nogil=True)
def dwarfs(scores: np.ndarray, gap: float) -> bool:
    """Whether some finite score is far larger in size than a shortfall that is not zero."""
    largest = 0.0
    for score in scores:
        if score > -np.inf:
            largest = max(largest, abs(score))
    return 0 < gap < largest / _RANGE
