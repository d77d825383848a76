"""Huge finite scores, such as a mask of `finfo.min`, rewritten so that the argmax stays the same.

Two of them overflow when they are added, and one drowns every ordinary score beside it.

1. A *mask* is a negative score that is larger than all ordinary scores together. If some structure
   has no masked part, the best such structure is the best of all. So masks are first made −inf.
2. If no structure is left, or the large scores are no masks, they are *shrunk*. Write each score as
   k·unit + rest, with k a whole number. While Σ|rest| < unit, structures are ordered by their sum
   of k first, and by their rests second. Any smaller unit above Σ|rest| keeps that order.
"""

from math import frexp, ldexp

import numpy as np

from lclr_torch.solvers.tolerance import largest_size
from lclr_torch.support.interpreter import interpreted_at_first
from lclr_torch.support.jit import compiled, internal, lean, summing

_LARGE = 1e4  # the smallest mask in common use; that of float16 is 65,504
_MULTIPLES = 2.0**12  # how many times its unit a score may be
_NEGLIGIBLE = 800.0  # exp(−800) is zero in float64
_MOST_UNITS = 8  # masks of different sizes in one example
HEADROOM = 2.0**100  # between the largest score that a solver gets and overflow


@interpreted_at_first
@compiled
def are_ordinary(scores: np.ndarray) -> bool:
    """Whether no score is large, NaN or +inf."""
    others = 0
    for part in range(len(scores)):
        others += not ((abs(scores[part]) < _LARGE) | (scores[part] == -np.inf))
    return others == 0


@compiled
def rewrite(scores: np.ndarray, offsets: np.ndarray, may_forbid: bool, margin: float) -> np.ndarray:
    """Rewrite each example's scores in place. Returns which examples had masks made −inf.

    Args:
        margin: how far a structure with fewer units must stay behind, whatever its rests.
    """
    forbidden = np.zeros(len(offsets) - 1, np.bool_)
    for example in range(len(forbidden)):
        example_scores = scores[offsets[example] : offsets[example + 1]]
        if may_forbid and _forbid_masks(example_scores):
            forbidden[example] = True
        else:
            _shrink(example_scores, margin)
    return forbidden


@summing
def totals(scores: np.ndarray, h: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """scores · h of each example."""
    sums = np.zeros(len(offsets) - 1)
    for example in range(len(sums)):
        span = slice(offsets[example], offsets[example + 1])
        example_scores, example_h, total = scores[span], h[span], 0.0
        for part in range(len(example_h)):
            score = example_scores[part]
            total += score if example_h[part] else 0.0
        sums[example] = total
    return sums


def shrunk(scores: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """For sums, mixtures and margins: a structure with fewer units stays far behind."""
    margin = _NEGLIGIBLE + 2.0 * np.diff(offsets).max(initial=0)
    rewrite(scores := scores.copy(), offsets, False, margin)
    return scores


def split_totals(scores: np.ndarray, h: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, ...]:
    """As `totals`: of the large scores, over `HEADROOM`, and of the others."""
    large = np.abs(scores) >= _LARGE
    with np.errstate(under="ignore"):
        return totals(scores / HEADROOM, h & large, offsets), totals(scores, h & ~large, offsets)


def large_totals(scores: np.ndarray, h: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """As `totals`. Large scores that cancel neither overflow on the way nor drown the others."""
    of_large, of_others = split_totals(scores, h, offsets)
    with np.errstate(over="ignore"):
        return of_large * HEADROOM + of_others


@lean
def _forbid_masks(scores: np.ndarray) -> bool:
    """Make the large scores −inf, if there are some and all of them are masks."""
    ordinary, mildest = 0.0, -np.inf
    for score in scores:
        if abs(score) < _LARGE:
            ordinary += abs(score)
        else:
            mildest = max(mildest, score)
    if not -np.inf < mildest < -2 * ordinary:
        return False
    for part, score in enumerate(scores):
        if score <= mildest:
            scores[part] = -np.inf
    return True


@internal
def _shrink(scores: np.ndarray, margin: float) -> None:
    """Take off the multiples of each unit, largest first, and put them back in smaller units."""
    counts, n_units = np.zeros((_MOST_UNITS, len(scores))), 0
    for _ in range(_MOST_UNITS):
        unit = _unit(scores)
        if unit == 0:
            break
        for part, score in enumerate(scores):
            if score > -np.inf:
                counts[n_units, part], scores[part] = _divided(score, unit)
        n_units += 1
    for level in range(n_units - 1, -1, -1):
        # A power of two, so that it adds exactly.
        unit = ldexp(2.0, frexp(_total_size(scores) + margin)[1])
        for part in range(len(scores)):
            scores[part] += counts[level, part] * unit
    if _total_size(scores) * HEADROOM == np.inf:
        for part in range(len(scores)):
            scores[part] /= HEADROOM


@lean
def _unit(scores: np.ndarray) -> float:
    """What the largest scores are near multiples of, if it outweighs all that is left; else 0."""
    largest, unit, rests = largest_size(scores), np.inf, 0.0
    if largest < _LARGE:
        return 0.0
    for score in scores:
        if abs(score) >= max(_LARGE, largest / _MULTIPLES):
            unit = min(unit, abs(score))
    for score in scores:
        if score > -np.inf:
            rests += abs(_divided(score, unit)[1])
    return unit if rests < unit / 8 else 0.0


@lean
def _divided(score: float, unit: float) -> tuple[float, float]:
    """The nearest whole number of units, and the rest, which is exact."""
    rest = np.fmod(score, unit)
    if abs(rest) > unit / 2:
        rest -= np.copysign(unit, rest)
    return np.rint(score / unit - rest / unit), rest


@lean
def _total_size(scores: np.ndarray) -> float:
    total = 0.0
    for score in scores:
        total += abs(score) if score > -np.inf else 0.0
    return total
