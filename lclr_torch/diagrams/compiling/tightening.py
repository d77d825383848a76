"""The same structures from narrower columns and fewer rows.

A diagram needs finite bounds on its integer columns. Clues, such as those of a puzzle, also fix
many other columns, and so narrow it.
"""

import numpy as np

from lclr_torch.spaces.program import FEASIBILITY, Program
from lclr_torch.spaces.rows import (
    Columns,
    activity,
    columns_of,
    compressed,
    propagate,
    with_copied_bounds,
)
from lclr_torch.support.interpreter import interpreted_at_first
from lclr_torch.support.jit import compiled, lean

_ROUNDS = 16
_MANY = 3  # terms of a maximum; with fewer, a state can as well keep them all


@interpreted_at_first
@compiled
def tightened(program: Program, n_parts: int) -> tuple[Program, Columns, np.ndarray, bool]:
    """With no entry of a fixed column; then the rows that are kept, and whether all may hold."""
    program = with_copied_bounds(program)
    lower, upper = program.lower, program.upper
    for part in range(n_parts):
        lower[part], upper[part] = max(lower[part], 0.0), min(upper[part], 1.0)
    for _ in range(_ROUNDS):
        if (lower > upper).any() or not propagate(program, lower, upper):
            break
    may_break, may_hold = np.empty(len(program.row_lower), np.bool_), (lower <= upper).all()
    for row in range(len(may_break)):
        least, most = activity(program, row)
        floor, ceiling = program.row_lower[row] - FEASIBILITY, program.row_upper[row] + FEASIBILITY
        may_hold &= least <= ceiling and most >= floor
        may_break[row] = least < floor or most > ceiling
    rows = compressed(program, may_break, lower >= upper)
    program = Program(*rows[:7], program.integral.copy())
    columns = columns_of(program)
    for column in range(n_parts, len(lower)):
        if columns.start[column] == columns.start[column + 1]:
            lower[column] = upper[column] = 0.0  # it bears on nothing
        elif not program.integral[column] and _is_maximum(program, columns, column):
            program.integral[column], upper[column] = True, lower[column] + 1
    return program, columns, np.nonzero(may_break)[0], bool(may_hold)


@lean
def _is_maximum(program: Program, columns: Columns, column: int) -> bool:
    """Whether the least value that a continuous column needs is always its bound or one more.

    That holds for the maximum of some 0/1 terms. As an integer it can precede them, and a state
    then need not remember each term.
    """
    lower, terms = program.lower[column], 0
    for entry in range(columns.start[column], columns.start[column + 1]):
        row, size = columns.row[entry], abs(columns.coefficient[entry])
        sign = np.sign(columns.coefficient[entry])
        needed = program.row_lower[row] if sign > 0 else -program.row_upper[row]
        if needed == -np.inf:
            continue
        for other in range(program.start[row], program.start[row + 1]):
            number, weight = program.column[other], sign * program.coefficient[other]
            if number != column:
                if not program.integral[number] or weight % size != 0:
                    return False
                needed -= min(weight * program.lower[number], weight * program.upper[number])
        if needed % size != 0 or needed > size * (lower + 1):
            return False
        terms += 1
    return terms >= _MANY and lower % 1 == 0 and program.upper[column] >= lower + 1
