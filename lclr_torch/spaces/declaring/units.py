"""Each row in a unit of its own, so that one absolute tolerance suits every row on every route.

A row over integer columns becomes whole numbers whose sums float64 holds exactly. Its bounds take
in the rounding, and so `FEASIBILITY` then makes no difference. The unit is the first that fits of

1. a power of ten, if the coefficients are decimals of up to 14 digits;
2. a common divisor, as of thirds, or of decimals that some subtraction has blurred;
3. the last bit of the row's largest sum.

A row with a continuous column cannot be exact. It is scaled until `FEASIBILITY` is about 1e-12 of
its terms, and the column itself is scaled to a size of about 1.
"""

from math import frexp, ldexp, log10

import numpy as np

from lclr_torch.spaces.declaring.sizes import column_sizes
from lclr_torch.spaces.program import Program
from lclr_torch.support.interpreter import interpreted_at_first
from lclr_torch.support.jit import announced, inlined, lean

_DIGITS = 14
_ROUNDING = 2.0**-51  # relative; what a product or two can add to a decimal
_BLUR = 1e-11  # relative; what a number with more digits may have lost, as in 1000.1 − 1000
_MOST_BLUR = 1e-3  # of a unit
_MOST_MULTIPLES = 1e8  # of a common divisor; beyond this any numbers seem to have one
_EXACT_BITS = 52
_TOTAL = 5e6  # of the terms of a row with a continuous column
_LARGEST_TOTAL = 2.0**29  # beyond this, rounding would exceed `FEASIBILITY`


@interpreted_at_first
@announced("the scaling of constraints")
def rescale(program: Program) -> None:
    """In place. A coefficient that is lost in the rounding of the others becomes zero."""
    sizes = column_sizes(program)
    for row in range(len(program.row_lower)):
        entries = slice(program.start[row], program.start[row + 1])
        weights, columns = program.coefficient[entries], program.column[entries]
        total, is_integral = 0.0, True
        for k, column in enumerate(columns):
            total += abs(weights[k]) * sizes[column]
            is_integral &= program.integral[column]
        if is_integral:
            _make_whole(program, row, sizes, total)
        else:
            scale = _continuous_scale(total)
            for k, column in enumerate(columns):
                weights[k] *= scale * _unit_of(program, sizes, column)
            program.row_lower[row] *= scale
            program.row_upper[row] *= scale
    for column in range(len(sizes)):
        program.lower[column] /= _unit_of(program, sizes, column)
        program.upper[column] /= _unit_of(program, sizes, column)


@inlined
def _unit_of(program: Program, sizes: np.ndarray, column: int) -> float:
    return 1.0 if program.integral[column] else _power_below(sizes[column])


@inlined
def _power_below(size: float) -> float:
    """A power of two, which scales exactly."""
    return ldexp(0.5, frexp(size)[1])


@lean
def _continuous_scale(total: float) -> float:
    """Where it can be, a power of ten, so that a diagram still merges equal sums of decimals."""
    if total <= _TOTAL:
        return 10.0 ** min(np.floor(log10(_TOTAL / total)), 300.0)
    return min(_power_below(_LARGEST_TOTAL / total), 1.0)


@lean
def _make_whole(program: Program, row: int, sizes: np.ndarray, total: float) -> None:
    weights = program.coefficient[program.start[row] : program.start[row + 1]]
    scale = 1.0
    for weight in weights:
        scale = max(scale, _decimal_scale(weight))
    are_decimals = scale < np.inf
    if scale > 1 and not total * scale < 2.0 ** (_EXACT_BITS + 1):
        scale = _common_scale(weights) or _power_below(min(2.0**_EXACT_BITS / total, 1e300))
    moved = 0.0
    for k, weight in enumerate(weights):
        weights[k] = np.rint(weight * scale)
        moved += abs(weight * scale - weights[k]) * sizes[program.column[program.start[row] + k]]
    # A bound that was computed may well be a sum of these coefficients.
    summed = _ROUNDING * np.sqrt(len(weights)) * total * scale / 4
    computed = max(summed, min(_BLUR * max(total * scale, 1.0), _MOST_BLUR))
    for bounds, sign in ((program.row_lower, -1.0), (program.row_upper, 1.0)):
        bound = bounds[row]
        if np.isfinite(bound * scale):
            is_exact = are_decimals and _decimal_scale(bound) < np.inf
            rounding = 0.0 if scale == 1 else _ROUNDING * abs(bound * scale)
            slack = moved + max(rounding, 0.0 if is_exact else computed)
            bounds[row] = sign * np.floor(sign * bound * scale + slack) + 0.0


@lean
def _decimal_scale(value: float) -> float:
    """The least power of ten that makes it whole, or inf if it has too many digits."""
    if value == np.floor(value):
        return 1.0
    places = _DIGITS - 1 - np.floor(log10(abs(value)))
    digits = abs(value) * 10.0**places
    if places < 0 or not abs(digits - np.rint(digits)) <= _ROUNDING * digits:
        return np.inf
    whole = np.int64(np.rint(digits))
    while places > 0 and whole % 10 == 0:
        whole, places = whole // 10, places - 1
    return 10.0**places


@lean
def _common_scale(weights: np.ndarray) -> float:
    """One over the greatest common divisor of the weights, or 0 if they have none."""
    smallest, largest = np.inf, 0.0
    for weight in weights:
        smallest, largest = min(smallest, abs(weight)), max(largest, abs(weight))
    scale = 1 / smallest
    for weight in weights:
        if largest * scale <= _MOST_MULTIPLES:
            scale *= _denominator(abs(weight) * scale)
    return scale if largest * scale <= _MOST_MULTIPLES else 0.0


@lean
def _denominator(value: float) -> float:
    """That of the first continued fraction that is within `_BLUR` of a value from 1."""
    before, denominator, rest = 0.0, 1.0, value % 1
    while abs(value - np.rint(value * denominator) / denominator) > _BLUR * value:
        before, denominator = denominator, np.floor(1 / rest) * denominator + before
        rest = 1 / rest % 1
    return denominator
