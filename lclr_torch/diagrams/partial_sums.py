"""How a row's partial sum is kept, so that states with the same future are equal.

Sums are whole numbers of a small unit, which makes them independent of the order of their terms.
A sum that can no longer break its row becomes `SETTLED`.
"""

import numpy as np

from lclr_torch.spaces.program import FEASIBILITY, Program
from lclr_torch.support.jit import inlined, lean

SETTLED = np.inf
_UNITS = 63e6  # in 1: exact for decimals and for fractions such as thirds and sevenths


@lean
def scale_of(program: Program, row: int) -> float:
    """How many units make 1."""
    for entry in range(program.start[row], program.start[row + 1]):
        if program.coefficient[entry] % 1 != 0 or not program.integral[program.column[entry]]:
            return _UNITS
    return 1.0


@inlined
def limits_of(program: Program, row: int, scale: float) -> tuple[float, float]:
    """The least and the most units that the whole row may sum to."""
    lower, upper = program.row_lower[row] - FEASIBILITY, program.row_upper[row] + FEASIBILITY
    return np.ceil(lower * scale), np.floor(upper * scale)


@inlined
def windows(lower: float, upper: float, least: float, most: float) -> tuple[float, ...]:
    """If the rest of a row adds from `least` to `most`, the partial sums that may and must hold.

    Each of the two is a floor and a ceiling.
    """
    safe_floor = lower - least if lower > -np.inf else lower
    safe_ceiling = upper - most if upper < np.inf else upper
    return lower - most, upper - least, safe_floor, safe_ceiling
