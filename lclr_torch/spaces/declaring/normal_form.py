"""Rows as users wrote them, checked and brought into the form that the solvers expect."""

import numpy as np

from lclr_torch.errors import LCLRError
from lclr_torch.spaces.declaring.units import rescale
from lclr_torch.spaces.program import Program
from lclr_torch.spaces.rows import activity, compressed, propagate
from lclr_torch.support.interpreter import interpreted_at_first
from lclr_torch.support.jit import announced

_LARGEST_COEFFICIENT = 1e12
_ROUNDING = 1e-9


def check_numbers(program: Program) -> None:
    are_small = (np.abs(program.coefficient) <= _LARGEST_COEFFICIENT).all()
    if np.isnan(program.row_lower).any() or np.isnan(program.row_upper).any() or not are_small:
        raise LCLRError(
            f"a constraint holds a NaN, or a coefficient beyond {_LARGEST_COEFFICIENT:g}"
        )


def normalised(program: Program) -> Program:
    """The same structures, `rescaled`, and with no row that only fixes columns."""
    check_numbers(program)
    lower = np.where(program.integral, np.ceil(program.lower - _ROUNDING), program.lower)
    upper = np.where(program.integral, np.floor(program.upper + _ROUNDING), program.upper)
    program = rescaled(program._replace(lower=lower, upper=upper))
    if (may_break := _fix_columns(program)).all():
        return program
    return compressed(program, may_break, np.zeros_like(program.integral))


def rescaled(program: Program) -> Program:
    """With no zero entry, and with each row in the unit that `units` describes."""
    program = without_zeros(program)
    numbers = np.concatenate([program.coefficient, program.row_lower, program.row_upper])
    if program.integral.all() and (numbers == np.floor(numbers)).all():
        return program
    program = Program(*map(np.copy, program))
    rescale(program)
    return without_zeros(program)


def without_zeros(program: Program) -> Program:
    if program.coefficient.all():
        return program
    every_row, no_column = np.ones(len(program.row_lower), bool), np.zeros_like(program.integral)
    return compressed(program, every_row, no_column)


@interpreted_at_first
@announced("the simplifying of constraints")
def _fix_columns(program: Program) -> np.ndarray:
    """Fix the 0/1 columns that a row leaves no choice. Returns which rows may then still break.

    So a constraint that only forbids parts leaves no row behind, however it was written.
    """
    lower, upper = program.lower.copy(), program.upper.copy()
    propagate(program, lower, upper)
    for column, is_integral in enumerate(program.integral):
        if is_integral and program.lower[column] == 0 and program.upper[column] == 1:
            program.lower[column] = min(lower[column], 1.0)
            program.upper[column] = 0.0 if upper[column] < 1 else 1.0
    may_break = np.empty(len(program.row_lower), np.bool_)
    for row in range(len(may_break)):
        least, most = activity(program, row)
        may_break[row] = least < program.row_lower[row] or most > program.row_upper[row]
    return may_break
