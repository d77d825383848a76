"""Seeded cvxpy declarations over a few parts, each with the structures that it allows."""

from itertools import product

import cvxpy as cp
import numpy as np

import lclr_torch as lclr
from tests.oracles import all_vectors

_SLACK = 1e-7  # far above the rounding of a sum, and far below any gap between two of them


def draw_program(rng, most_parts=12):
    size = int(rng.integers(1, most_parts + 1))
    x, vectors = cp.Variable(size, boolean=True, name="x"), all_vectors(size)
    inside = rng.integers(len(vectors))  # most rules let this one through
    constraints, allowed = [], np.ones(len(vectors), bool)
    for rule in rng.choice(RULES, rng.integers(1, 4)):
        more, holds = rule(rng, x, vectors, inside)
        constraints, allowed = constraints + more, allowed & holds
    return lclr.Space.from_cvxpy([x], constraints), vectors[allowed]


def _weights(rng, *shape):
    whole = rng.integers(-4, 5, shape)
    kinds = whole, whole / 3, rng.integers(-400, 400, shape) / 100, rng.normal(size=shape)
    return kinds[rng.integers(4)] * (rng.random(shape) < rng.choice([0.4, 1]))


def _at_most(rng, expression, values, inside):
    bound = values[inside] + rng.choice([0, 0, 0, 1, 2.5, -0.5])
    return [expression <= bound], values <= bound + _SLACK


def inequality(rng, x, vectors, inside):
    w = _weights(rng, x.size)
    return _at_most(rng, w @ x, vectors @ w, inside)


def equality(rng, x, vectors, inside):
    w = _weights(rng, x.size)
    return [w @ x == vectors[inside] @ w], abs((vectors - vectors[inside]) @ w) < _SLACK


def absolute(rng, x, vectors, inside):
    w, shift = _weights(rng, 3, x.size), rng.integers(-2, 3, 3)
    return _at_most(rng, cp.sum(cp.abs(w @ x - shift)), abs(vectors @ w.T - shift).sum(1), inside)


def changes(rng, x, vectors, inside):
    steps = np.eye(x.size) - np.eye(x.size, k=-1)
    return _at_most(rng, cp.norm1(steps @ x), abs(vectors @ steps.T).sum(1), inside)


def maximum(rng, x, vectors, inside):
    w, other = _weights(rng, 3, x.size), _weights(rng, x.size)
    values = (vectors @ w.T).max(1) / 2 + vectors @ other
    return _at_most(rng, cp.max(w @ x) / 2 + other @ x, values, inside)


def nested(rng, x, vectors, inside):
    a, b, c = _weights(rng, 3, x.size)
    values = np.maximum(abs(vectors @ a), vectors @ b) - np.minimum(vectors @ c, 1)
    return _at_most(rng, cp.maximum(cp.abs(a @ x), b @ x) - cp.minimum(c @ x, 1), values, inside)


def running_total(rng, x, vectors, inside):
    w = _weights(rng, x.size)
    return _at_most(
        rng, cp.max(cp.cumsum(cp.multiply(w, x))), (vectors * w).cumsum(1).max(1), inside
    )


def booleans(rng, x, vectors, inside):
    """Many values of the auxiliaries allow the same h."""
    z, w, v = cp.Variable(3, boolean=True), _weights(rng, 3, x.size), _weights(rng, 3, 3)
    sums = (vectors @ w.T)[:, None] + all_vectors(3) @ v.T
    bound = sums[inside, rng.integers(8)]
    return [w @ x + v @ z <= bound], (sums <= bound + _SLACK).all(2).any(1)


def integers(rng, x, vectors, inside):
    z, w, v = cp.Variable(2, integer=True), _weights(rng, 2, x.size), rng.integers(-3, 4, (2, 2))
    sums = (vectors @ w.T)[:, None] + np.array(list(product(range(-2, 4), repeat=2))) @ v.T
    bound = sums[inside, rng.integers(36)]
    rows = [z >= -2, z <= 3, w[0] @ x + v[0] @ z == bound[0], w[1] @ x + v[1] @ z <= bound[1]]
    return rows, ((abs(sums - bound)[..., 0] < _SLACK) & (sums <= bound + _SLACK)[..., 1]).any(1)


def multiple(rng, x, vectors, inside):
    w, unit = rng.integers(0, 30, x.size), rng.integers(2, 5)
    return [w @ x == unit * cp.Variable(integer=True)], vectors @ w % unit == 0


def mask(rng, x, vectors, inside):
    allowed = rng.random(x.size) < 0.8
    return [x <= allowed], (vectors <= allowed).all(1)


RULES = [
    inequality,
    equality,
    absolute,
    changes,
    maximum,
    nested,
    running_total,
    booleans,
    integers,
    multiple,
    mask,
]
