"""Dual coordinate descent for a problem whose every loss is of a maximum.

Term i has members k, each with a vector z_k and a margin c_k, and so a slack s_k = c_k − u · z_k:

    primal   minimise over u       ½‖u‖² + Σ_i C_i ℓ_i(max_k s_k)
    dual     minimise over α ≥ 0   ½‖u‖² − Σ_k α_k c_k + Σ_i L_i(A_i),  where u = Σ_k α_k z_k

A_i is the sum of the term's α. L is the conjugate of Cℓ, which follows from the loss's `DualForm`:

    L(A) = quadratic · A² / 4C, for A ≤ bound · C      as for the hinge and its square
    L(A) = A log(A/C) + (C − A) log(1 − A/C)           with `entropy`, as for the logistic loss

Each step minimises the dual exactly along one α, or along a shift between two α of one term. The
shift keeps A, so it moves where the bound stops every single α. The primal exceeds its
minimum by at most the sum of the terms' gaps, C ℓ(max s) + L(A) − Σ α s, none of which is negative.
"""

from math import exp, log
from typing import NamedTuple

import numpy as np

from lclr_torch.learning.losses.regularised import half_squared_norm, regularised
from lclr_torch.support.jit import announced, compiled, inlined, lean, unsigned

_BOUND, _QUADRATIC, _ENTROPY = range(3)
_FLAT = 1e-18  # stands in for a curvature of zero, so that a step runs to its bound
_NEWTON_STEPS = 60
_PASSES_PER_CHECK = 8
_MOST_CHECKS = 250
_SETTLED = 1e-3  # a term whose gap is under this share of the mean sits out until the next check


class Dual(NamedTuple):
    """Member k's z is the CSR row k, with sorted columns. `solve` changes `alpha` and `u`."""

    start: np.ndarray
    column: np.ndarray
    value: np.ndarray
    squared_norm: np.ndarray
    margin: np.ndarray
    alpha: np.ndarray
    first: np.ndarray  # term i has the members first[i] to first[i + 1], and at least one
    C: np.ndarray
    loss: np.ndarray  # (terms, 3): the bound, quadratic and entropy of a `DualForm`
    u: np.ndarray


def solve(dual: Dual, tolerance: float, rng: np.random.Generator) -> bool:
    """Descend, and say whether the gap came within this share of the objective."""
    for _ in range(_MOST_CHECKS):
        losses, gaps = measure(dual)
        if gaps.sum() <= tolerance * objective(dual, losses):
            return True
        unsettled = np.flatnonzero(gaps > _SETTLED * gaps.mean())
        for _ in range(_PASSES_PER_CHECK):
            descend(dual, rng.permutation(unsettled))
    return False


def objective(dual: Dual, losses: np.ndarray) -> float:
    """The primal, from the losses that `measure` gives."""
    return float(regularised(half_squared_norm(dual.u), losses, dual.C))


@compiled
def measure(dual: Dual) -> tuple[np.ndarray, np.ndarray]:
    """Each term's ℓ, and its share of the duality gap."""
    losses, gaps = np.empty(len(dual.C)), np.empty(len(dual.C))
    for term, C in enumerate(dual.C):
        largest, total, weighted = -np.inf, 0.0, 0.0
        for k in range(dual.first[term], dual.first[term + 1]):
            slack = _slack(dual, k)
            largest = max(largest, slack)
            total += dual.alpha[k]
            weighted += dual.alpha[k] * slack
        losses[term] = _loss(dual, term, largest)
        gaps[term] = C * losses[term] + _conjugate(dual, term, total) - weighted
    return losses, gaps


@announced("the solver of the convex step")
def descend(dual: Dual, terms: np.ndarray) -> None:
    """Improve the α of each of `terms` in turn."""
    for term in terms:
        _improve(dual, term)


@lean
def _improve(dual: Dual, term: int) -> None:
    members = range(dual.first[term], dual.first[term + 1])
    worst, largest, total = dual.first[term], -np.inf, 0.0
    for k in members:
        total += dual.alpha[k]
        slack = _slack(dual, k)
        if slack > largest:
            worst, largest = k, slack
    total += _step(dual, term, worst, largest, total)
    for k in members:
        if k != worst and dual.alpha[k] > 0:
            _shift(dual, k, worst)
            total += _step(dual, term, k, _slack(dual, k), total)


@lean
def _step(dual: Dual, term: int, k: int, slack: float, total: float) -> float:
    """Set α_k to its best value, and return the change."""
    C, curvature = dual.C[term], dual.squared_norm[k]
    if dual.loss[term, _ENTROPY]:
        change = _entropic_total(slack, curvature, total, C) - total
    else:
        bound, quadratic = dual.loss[term, _BOUND], dual.loss[term, _QUADRATIC]
        slope, curvature = slack - quadratic * total / (2 * C), curvature + quadratic / (2 * C)
        change = min(slope / max(curvature, _FLAT), bound * C - total)
    change = max(change, -dual.alpha[k])
    _move(dual, k, change)
    return change


@lean
def _shift(dual: Dual, source: int, target: int) -> None:
    """Move the best amount of α from one member to another, or back."""
    curvature = dual.squared_norm[source] + dual.squared_norm[target]
    curvature -= 2 * _inner_product(dual, source, target)
    amount = (_slack(dual, target) - _slack(dual, source)) / max(curvature, _FLAT)
    amount = min(max(amount, -dual.alpha[target]), dual.alpha[source])
    _move(dual, source, -amount)
    _move(dual, target, amount)


@lean
def _entropic_total(slack: float, curvature: float, total: float, C: float) -> float:
    """The best A is C·sigmoid(t), where t is the slack that it leaves. Newton's method finds t."""
    low, high, t = slack - curvature * (C - total), slack + curvature * total, slack
    for _ in range(_NEWTON_STEPS):
        share = 1 / (1 + exp(-t))
        excess = t - slack + curvature * (C * share - total)
        if abs(excess) < 1e-12:
            break
        low, high = (low, t) if excess > 0 else (t, high)
        step = excess / (1 + curvature * C * share * (1 - share))
        t = t - step if abs(step) < (high - low) / 2 else (low + high) / 2
    return C * share


@inlined
def _loss(dual: Dual, term: int, slack: float) -> float:
    if dual.loss[term, _ENTROPY]:
        return np.logaddexp(0.0, slack)
    bound, quadratic = dual.loss[term, _BOUND], dual.loss[term, _QUADRATIC]
    best = min(2 * slack / quadratic, bound) if quadratic else bound
    return best * slack - quadratic * best**2 / 4 if slack > 0 else 0.0


@inlined
def _conjugate(dual: Dual, term: int, total: float) -> float:
    C = dual.C[term]
    share = total / C
    if dual.loss[term, _ENTROPY] and 0 < share < 1:
        return C * (share * log(share) + (1 - share) * log(1 - share))
    return dual.loss[term, _QUADRATIC] * total**2 / (4 * C)


@inlined
def _slack(dual: Dual, k: int) -> float:
    slack = dual.margin[k]
    for entry in range(unsigned(dual.start[k]), unsigned(dual.start[k + 1])):
        slack -= dual.value[entry] * dual.u[unsigned(dual.column[entry])]
    return slack


@inlined
def _move(dual: Dual, k: int, change: float) -> None:
    if change != 0:
        dual.alpha[k] += change
        for entry in range(unsigned(dual.start[k]), unsigned(dual.start[k + 1])):
            dual.u[unsigned(dual.column[entry])] += change * dual.value[entry]


@inlined
def _inner_product(dual: Dual, k: int, other: int) -> float:
    here, there, product = dual.start[k], dual.start[other], 0.0
    while here < dual.start[k + 1] and there < dual.start[other + 1]:
        mine, theirs = dual.column[here], dual.column[there]
        if mine == theirs:
            product += dual.value[here] * dual.value[there]
        here += mine <= theirs
        there += theirs <= mine
    return product
