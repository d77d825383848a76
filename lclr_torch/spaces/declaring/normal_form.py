"""Rows as users wrote them, checked and brought into the form that the solvers expect."""

import numpy as np

from lclr_torch.errors import LCLRError
from lclr_torch.spaces.declaring.units import rescale
from lclr_torch.spaces.program import FEASIBILITY, Program

_LARGEST_COEFFICIENT = 1e12
_ROUNDING = 1e-9


def normalised(program: Program) -> Program:
    """The same structures, `rescaled`, and with no row that only fixes columns."""
    sizes = np.abs(program.coefficient)
    if (
        np.isnan(program.row_lower).any()
        or np.isnan(program.row_upper).any()
        or not (sizes <= _LARGEST_COEFFICIENT).all()
    ):
        raise LCLRError(
            f"a constraint holds a NaN, or a coefficient beyond {_LARGEST_COEFFICIENT:g}"
        )
    lower = np.where(program.integral, np.ceil(program.lower - _ROUNDING), program.lower)
    upper = np.where(program.integral, np.floor(program.upper + _ROUNDING), program.upper)
    return _rows_to_bounds(rescaled(program._replace(lower=lower, upper=upper)))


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
    every = np.ones(len(program.row_lower), bool)
    return _subset(program, _row_of_entries(program), every, program.coefficient != 0)


def _row_of_entries(program: Program) -> np.ndarray:
    return np.repeat(np.arange(len(program.row_lower)), program.start[1:] - program.start[:-1])


def _activity(program: Program, row: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least and the most that each row can sum to."""
    at_lower = program.coefficient * program.lower[program.column]
    at_upper = program.coefficient * program.upper[program.column]
    n_rows = len(program.row_lower)
    least, most = np.minimum(at_lower, at_upper), np.maximum(at_lower, at_upper)
    return np.bincount(row, least, n_rows), np.bincount(row, most, n_rows)


def _rows_to_bounds(program: Program) -> Program:
    """Fix the 0/1 columns that a row leaves no choice, and drop the rows that then always hold.

    So a constraint that only forbids parts leaves no row behind, however it was written.
    """
    row, lower, upper = _row_of_entries(program), program.lower, program.upper
    least, most = _activity(program, row)
    weight = program.coefficient
    binary = (program.integral & (lower == 0) & (upper == 1))[program.column]
    step = np.abs(weight) - FEASIBILITY
    cannot_rise = binary & (least[row] + step > program.row_upper[row])
    cannot_fall = binary & (most[row] - step < program.row_lower[row])
    if (cannot_rise | cannot_fall).any():
        upper[program.column[np.where(weight > 0, cannot_rise, cannot_fall)]] = 0
        lower[program.column[np.where(weight > 0, cannot_fall, cannot_rise)]] = 1
        least, most = _activity(program, row)
    binding = (least < program.row_lower) | (most > program.row_upper)
    return program if binding.all() else _subset(program, row, binding, binding[row])


def _subset(program: Program, row: np.ndarray, rows: np.ndarray, entries: np.ndarray) -> Program:
    counts = np.bincount(row[entries], minlength=len(rows))[rows]
    return program._replace(
        start=np.concatenate([[0], np.cumsum(counts)]).astype(np.int32),
        column=program.column[entries],
        coefficient=program.coefficient[entries],
        row_lower=program.row_lower[rows],
        row_upper=program.row_upper[rows],
    )
