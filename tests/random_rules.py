"""Seeded built-in spaces and rows to add to them, with the structures that they allow."""

from functools import cache

import numpy as np

import lclr_torch as lclr
from tests import oracles

S = lclr.spaces
_SLACK = 1e-7  # far above the rounding of a sum, and far below any gap between two of them


@cache
def _bases():
    return [
        (S.tagging(5, 3), oracles.all_taggings(5, 3)),
        (S.monotone_alignment(4, 4), oracles.all_matchings(4, 4, monotone=True)),
        (S.segmentation(7, 3), oracles.all_segmentations(7, 3)),
        (S.dependency_tree(5, projective=True), oracles.all_trees(5, True, True)),
        (S.dependency_tree(4, False, projective=True), oracles.all_trees(4, False, True)),
    ]


def draw_base(rng):
    return _bases()[rng.integers(len(_bases()))]


def draw_rows(rng, structures, most=4):
    """A matrix, its lower and upper limits, and which of the structures obey them."""
    shape = rng.integers(1, most + 1), structures.shape[1]
    kinds = np.ones(shape), rng.integers(-4, 5, shape), rng.integers(-400, 400, shape) / 100
    matrix = kinds[rng.integers(3)] * (rng.random(shape) < rng.choice([0.2, 0.5, 1]))
    sums = structures @ matrix.T
    inside = sums[rng.integers(len(sums))]  # most rows let this one through
    lower = inside - rng.choice([np.inf, np.inf, 0, 1, -1], shape[0], p=[0.3, 0.3, 0.25, 0.1, 0.05])
    upper = np.maximum(lower, inside + rng.choice([np.inf, 0, 0, 2], shape[0]))
    return matrix, lower, upper, ((lower - _SLACK <= sums) & (sums <= upper + _SLACK)).all(axis=1)
