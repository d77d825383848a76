"""Bounds that follow from the rows, and the program that is left once fixed columns are gone.

A diagram needs finite bounds on its integer columns. Clues, such as those of a puzzle, also fix
many other columns, and so narrow it.
"""

import numpy as np

from lclr_torch.spaces.program import FEASIBILITY, Program
from lclr_torch.support.jit import inlined, internal, lean

_ROUNDS = 16
_SMALL_SHARE = 0.01  # of a row's terms; a bound on such a column suffers from their rounding
_ROUNDING = 1e-14


@internal
def tightened(program: Program, n_parts: int) -> tuple[Program, bool]:
    """The same points, with no entry of a fixed column; and False if there are plainly none."""
    lower, upper = program.lower.copy(), program.upper.copy()
    for part in range(n_parts):
        lower[part], upper[part] = max(lower[part], 0.0), min(upper[part], 1.0)
    for _ in range(_ROUNDS):
        changed = False
        for row in range(len(program.row_lower)):
            changed |= _propagate(program, row, 1.0, program.row_upper[row], lower, upper)
            changed |= _propagate(program, row, -1.0, -program.row_lower[row], lower, upper)
        for column in range(len(lower)):
            if lower[column] > upper[column]:
                return program, False
        if not changed:
            break
    return _without_fixed(program, lower, upper)


@inlined
def _least(weight: float, lower: float, upper: float) -> float:
    return weight * (lower if weight > 0 else upper)


@lean
def _propagate(
    program: Program, row: int, sign: float, limit: float, lower: np.ndarray, upper: np.ndarray
) -> bool:
    """Bound each column of sign · row ≤ limit by the least that the others can add."""
    if not np.isfinite(limit):
        return False
    least, size, unbounded, changed = 0.0, abs(limit), 0, False
    for entry in range(program.start[row], program.start[row + 1]):
        column = program.column[entry]
        term = _least(sign * program.coefficient[entry], lower[column], upper[column])
        unbounded += term == -np.inf
        least += term if term > -np.inf else 0.0
        size += abs(term) if term > -np.inf else 0.0
    for entry in range(program.start[row], program.start[row + 1]):
        column, weight = program.column[entry], sign * program.coefficient[entry]
        term = _least(weight, lower[column], upper[column])
        if unbounded > (term == -np.inf) or lower[column] >= upper[column]:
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


@internal
def _without_fixed(program: Program, lower: np.ndarray, upper: np.ndarray) -> tuple[Program, bool]:
    start, column = np.zeros_like(program.start), np.empty_like(program.column)
    coefficient = np.empty_like(program.coefficient)
    row_lower, row_upper = np.empty_like(program.row_lower), np.empty_like(program.row_upper)
    rows, feasible = 0, True
    for row in range(len(row_lower)):
        constant, least, most, end = 0.0, 0.0, 0.0, np.int64(start[rows])
        for entry in range(program.start[row], program.start[row + 1]):
            own, weight = program.column[entry], program.coefficient[entry]
            if lower[own] >= upper[own]:
                constant += weight * lower[own]
            else:
                least += _least(weight, lower[own], upper[own])
                most -= _least(-weight, lower[own], upper[own])
                column[end], coefficient[end], end = own, weight, end + 1
        floor, ceiling = program.row_lower[row] - constant, program.row_upper[row] - constant
        feasible &= least <= ceiling + FEASIBILITY and most >= floor - FEASIBILITY
        if least < floor - FEASIBILITY or most > ceiling + FEASIBILITY:
            row_lower[rows], row_upper[rows], rows = floor, ceiling, rows + 1
            start[rows] = end
    matrix = start[: rows + 1], column[: start[rows]], coefficient[: start[rows]]
    left = Program(*matrix, row_lower[:rows], row_upper[:rows], lower, upper, program.integral)
    return left, feasible
