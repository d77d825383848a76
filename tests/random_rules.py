"""Seeded built-in spaces and rows to add to them, with the structures that they allow."""

from functools import cache
from itertools import product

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


def with_rows(rng, space, structures):
    if not structures.size:
        return space, structures
    *rows, holds = draw_rows(rng, structures, 2)
    return space & lclr.Space.from_matrices(space.blocks, *rows), structures[holds]


def one_hot(words, n, k):
    return np.eye(k)[np.array(words, int).reshape(len(words), n)].reshape(len(words), n * k)


def draw_machine(rng, n, k, block="symbol"):
    """The space of a random table of steps, in which the state 3 forbids; and its structures."""
    table, is_final = rng.choice(4, (n, 3, k), p=[0.3, 0.3, 0.3, 0.1]), rng.random(3) < 0.7

    def step(state, position, symbol):
        return (
            None
            if state is None or table[position, state, symbol] == 3
            else table[position, state, symbol]
        )

    def accepts(word):
        state = 0
        for position, symbol in enumerate(word):
            state = step(state, position, symbol)
        return state is not None and is_final[state]

    space = lclr.Automaton(k, 0, step).space(n, is_final.__getitem__, block=block)
    return space, one_hot(list(filter(accepts, product(range(k), repeat=n))), n, k)
