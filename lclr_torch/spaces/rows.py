"""Compiled arithmetic on a program's rows, which declaring, diagrams and HiGHS's presolve share."""

from typing import NamedTuple

import numpy as np

from lclr_torch.spaces.program import FEASIBILITY, Program
from lclr_torch.support.interpreter import interpreted_at_first
from lclr_torch.support.jit import compiled, inlined, internal, lean

_SMALL_SHARE = 0.01  # of a row's terms; a bound on such a column suffers from their rounding
_ROUNDING = 1e-14


class Columns(NamedTuple):
    """A program's entries, column by column."""

    start: np.ndarray
    row: np.ndarray
    coefficient: np.ndarray


@interpreted_at_first
@compiled
def columns_of(program: Program) -> Columns:
    start = np.zeros(len(program.lower) + 2, np.int64)
    for column in program.column:
        start[column + 2] += 1
    for column in range(2, len(start)):
        start[column] += start[column - 1]
    rows, coefficient = np.empty(len(program.column), np.int64), np.empty(len(program.column))
    for row in range(len(program.row_lower)):
        for entry in range(program.start[row], program.start[row + 1]):
            place = start[program.column[entry] + 1]
            rows[place], coefficient[place] = row, program.coefficient[entry]
            start[program.column[entry] + 1] += 1
    return Columns(start[:-1], rows, coefficient)


@internal
def with_copied_bounds(program: Program) -> Program:
    """One whose bounds, of the rows and of the columns, may be changed in place."""
    rows = program.row_lower.copy(), program.row_upper.copy()
    columns = program.lower.copy(), program.upper.copy(), program.integral
    return Program(*program[:3], *rows, *columns)


@inlined
def row_sum(program: Program, row: int, x: np.ndarray) -> float:
    total = 0.0
    for entry in range(program.start[row], program.start[row + 1]):
        total += program.coefficient[entry] * x[program.column[entry]]
    return total


@compiled
def satisfies(program: Program, x: np.ndarray, tolerance: float) -> bool:
    for column in range(len(x)):
        if not program.lower[column] - tolerance <= x[column] <= program.upper[column] + tolerance:
            return False
    for row in range(len(program.row_lower)):
        total = row_sum(program, row, x)
        if not program.row_lower[row] - tolerance <= total <= program.row_upper[row] + tolerance:
            return False
    return True


@inlined
def activity(program: Program, row: int) -> tuple[float, float]:
    """The least and the most that a row can sum to, within the columns' bounds."""
    least = most = 0.0
    for entry in range(program.start[row], program.start[row + 1]):
        least += _least_term(program, entry, 1.0)
        most -= _least_term(program, entry, -1.0)
    return least, most


@lean
def propagate(program: Program, lower: np.ndarray, upper: np.ndarray) -> bool:
    """Narrow `lower` and `upper` by each row in turn. True if that changed any.

    If they are the program's own arrays, each row builds on those before it.
    """
    changed = False
    for row in range(len(program.row_lower)):
        changed |= _propagate_side(program, row, 1.0, program.row_upper[row], lower, upper)
        changed |= _propagate_side(program, row, -1.0, -program.row_lower[row], lower, upper)
    return changed


@interpreted_at_first
@compiled
def compressed(program: Program, is_kept: np.ndarray, is_fixed: np.ndarray) -> Program:
    """The rows that are kept, with no zero entry. Fixed columns move into the rows' bounds."""
    start, column = np.zeros_like(program.start), np.empty_like(program.column)
    coefficient = np.empty_like(program.coefficient)
    row_lower, row_upper = np.empty_like(program.row_lower), np.empty_like(program.row_upper)
    rows = end = 0
    for row in range(len(row_lower)):
        if not is_kept[row]:
            continue
        constant = 0.0
        for entry in range(program.start[row], program.start[row + 1]):
            number, weight = program.column[entry], program.coefficient[entry]
            if is_fixed[number]:
                constant += weight * program.lower[number]
            elif weight != 0:
                column[end], coefficient[end], end = number, weight, end + 1
        row_lower[rows] = program.row_lower[row] - constant
        row_upper[rows] = program.row_upper[row] - constant
        rows += 1
        start[rows] = end
    matrix = start[: rows + 1], column[:end], coefficient[:end]
    columns = program.lower, program.upper, program.integral
    return Program(*matrix, row_lower[:rows], row_upper[:rows], *columns)


@inlined
def _least_term(program: Program, entry: int, sign: float) -> float:
    column, weight = program.column[entry], sign * program.coefficient[entry]
    return weight * (program.lower[column] if weight > 0 else program.upper[column])


@lean
def _propagate_side(
    program: Program, row: int, sign: float, limit: float, lower: np.ndarray, upper: np.ndarray
) -> bool:
    """Bound each column of sign · row ≤ limit by the least that the others can add."""
    if not np.isfinite(limit):
        return False
    least, size, unbounded, changed = 0.0, abs(limit), 0, False
    for entry in range(program.start[row], program.start[row + 1]):
        term = _least_term(program, entry, sign)
        unbounded += term == -np.inf
        least += term if term > -np.inf else 0.0
        size += abs(term) if term > -np.inf else 0.0
    for entry in range(program.start[row], program.start[row + 1]):
        column, weight = program.column[entry], sign * program.coefficient[entry]
        term = _least_term(program, entry, sign)
        if unbounded > (term == -np.inf) or program.lower[column] >= program.upper[column]:
            continue
        room = limit - least + (term if term > -np.inf else 0.0)
        if program.integral[column]:
            reach = np.floor((room + FEASIBILITY) / abs(weight))
        else:  # its bounds never cross, since only a row knows what tolerance applies
            room += _ROUNDING * size if abs(weight) < _SMALL_SHARE * size else 0.0
            reach = max(room / abs(weight), lower[column] if weight > 0 else -upper[column])
        if weight > 0 and reach < upper[column] - FEASIBILITY:
            upper[column], changed = reach, True
        elif weight < 0 and -reach > lower[column] + FEASIBILITY:
            lower[column], changed = -reach, True
    return changed
