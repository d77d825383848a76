"""exp(x) for x ≤ 0 as plain arithmetic, so that a loop over it is vectorised.

With x = k·log 2 + r and k whole, exp(x) = 2^k · exp(r). Since |r| ≤ log 2 / 2, thirteen terms of
the Taylor series give exp(r) to the last digit or two.
"""

from math import factorial, log

import numpy as np

from lclr_torch.support.jit import fused

_LOWEST = -708.0  # below this the result would be subnormal, which is slow
_LOG_2_HIGH = 6.93147180369123816490e-01  # k times this is exact
_LOG_2_LOW = 1.90821492927058770002e-10
_TAYLOR = tuple(1 / factorial(power) for power in range(12, -1, -1))
_PER_DOUBLING = 1 / log(2)


@fused
def exp_below_zero(x: float) -> float:
    """Zero for NaN, and for what is too small."""
    counts = x > _LOWEST
    x = x if counts else 0.0
    k = np.rint(x * _PER_DOUBLING)
    r, series = x - k * _LOG_2_HIGH - k * _LOG_2_LOW, 0.0
    for term in _TAYLOR:
        series = series * r + term
    power = np.int64((np.int32(k) + 1023) << 52).view(np.float64)
    return series * power if counts else 0.0
