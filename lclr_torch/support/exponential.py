"""exp(x) as plain arithmetic, so that a loop over it is vectorised.

With x = k·log 2 + r and k whole, exp(x) = 2^k · exp(r). Since |r| ≤ log 2 / 2, thirteen terms of
the Taylor series give exp(r) to the last digit or two. No product is fused with a sum, so vectors,
single numbers and plain Python all give the same bits.
"""

from math import factorial, log

import numpy as np

from lclr_torch.support.jit import inlined

LARGEST_SPLIT = 1e6
_LOWEST = -708.0  # below this the result would be subnormal, which is slow
_LOG_2_HIGH = 6.93147180369123816490e-01  # k times this is exact, up to `LARGEST_SPLIT`
_LOG_2_LOW = 1.90821492927058770002e-10
_TAYLOR = tuple(tuple(1 / factorial(power + k) for k in range(4)) for power in (9, 5, 1))
_PER_DOUBLING = 1 / log(2)


@inlined
def split_exp(x: float) -> tuple[float, float]:
    """exp(r) and k, for x of a size up to `LARGEST_SPLIT`."""
    k = np.rint(x * _PER_DOUBLING)
    r, series = x - k * _LOG_2_HIGH - k * _LOG_2_LOW, 0.0
    square = r * r
    for a, b, c, d in _TAYLOR:  # four terms at a time, so that few steps wait for another
        series = series * (square * square) + (a + b * r + (c + d * r) * square)
    return 1 + series * r, k


@inlined
def joined_log(factor: float, k: float) -> float:
    """log(factor · 2^k), the reverse of `split_exp`."""
    return k * _LOG_2_HIGH + (k * _LOG_2_LOW + log(factor))


@inlined
def exp_below_zero(x: float) -> float:
    """For x ≤ 0. Zero for NaN, and for what is too small."""
    counts = x > _LOWEST
    factor, k = split_exp(x if counts else 0.0)
    power = np.int64((np.int64(np.int32(k)) + 1023) << 52).view(np.float64)
    return factor * power if counts else 0.0


@inlined
def top_of(values: np.ndarray) -> float:
    """The largest, by which they are lowered for `exp_below_zero`. NaN is passed over."""
    top = -np.inf
    for value in values:
        top = value if value > top else top
    return top
