"""Telling when a few huge scores may have hidden the differences among the rest."""

import numpy as np

from lclr_torch.support.jit import compiled

_RANGE = 1e3


@compiled
def shortfall(scores: np.ndarray, h: np.ndarray) -> float:
    """How far h falls short of choosing every positive score and no negative one.

    No structure beats h by more. So a part whose score is larger than this in size has the same
    value in every better structure as it has in h.
    """
    total = 0.0
    for part, score in enumerate(scores):
        total += max(-score if h[part] else score, 0.0)
    return total


@compiled
def largest_size(scores: np.ndarray) -> float:
    """The largest absolute value of a finite score."""
    largest = 0.0
    for score in scores:
        largest = max(largest, abs(score) if score > -np.inf else 0.0)
    return largest


@compiled
def dwarfs(size: float, gap: float) -> bool:
    """Whether a score of this size is far larger than a shortfall that is not zero."""
    return 0 < gap < size / _RANGE
