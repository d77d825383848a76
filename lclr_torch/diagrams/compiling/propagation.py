"""Unit propagation: the values that rows of whole numbers force on their 0/1 columns.

It only spares the search dead ends and states with no choice, so it may stop at any point. Each
side of a row has a *slack*: how much the columns that are still free may yet use up. A column that
weighs more than the slack must take its other value.
"""

from typing import NamedTuple

import numpy as np

from lclr_torch.diagrams.partial_sums import limits_of, scale_of
from lclr_torch.spaces.program import Program
from lclr_torch.spaces.rows import Columns, activity
from lclr_torch.support.jit import inlined, internal, signed, unsigned

FREE, OTHER = -1, 2  # in place of a value; the second is for a column that is not 0/1
_LARGEST = 2  # in `Trail.rows`, after the slacks of the upper side and the lower
_EXACT = 2.0**52


class Trail(NamedTuple):
    value: np.ndarray  # int8 (columns,)
    fixed: np.ndarray  # the columns that have a value, in the order in which they got it
    length: np.ndarray  # (1,) how many those are
    rows: np.ndarray  # (rows, 3): the two slacks, and the largest coefficient


@internal
def new_trail(program: Program) -> Trail:
    value, rows = np.empty(len(program.lower), np.int8), np.zeros((len(program.row_lower), 3))
    for column in range(len(value)):
        is_binary = program.lower[column] == 0 and program.upper[column] == 1
        value[column] = FREE if is_binary and program.integral[column] else OTHER
    for row in range(len(rows)):
        (least, most), (lower, upper) = activity(program, row), limits_of(program, row, 1.0)
        is_exact = scale_of(program, row) == 1 and max(most, -least) < _EXACT
        rows[row, 0], rows[row, 1] = (upper - least, most - lower) if is_exact else (np.inf, np.inf)
        for weight in program.coefficient[program.start[row] : program.start[row + 1]]:
            rows[row, _LARGEST] = max(rows[row, _LARGEST], abs(weight))
    return Trail(value, np.empty(len(value), np.int64), np.zeros(1, np.int64), rows)


@inlined
def propagated(
    program: Program, columns: Columns, trail: Trail, column: int, value: int, reach: int
) -> tuple[bool, int]:
    """Fix a free column and follow up to `reach` others. Returns if the rows hold, and the work."""
    done, work = trail.length[0], signed(0)
    stop = done + reach
    _fix(columns, trail, column, value)
    while done < min(trail.length[0], stop):
        column, done = trail.fixed[done], done + 1
        work += columns.start[column + 1] - columns.start[column]
        for entry in range(unsigned(columns.start[column]), unsigned(columns.start[column + 1])):
            row, side = unsigned(columns.row[entry]), _side(columns, trail, column, entry)
            slack = trail.rows[row, side]
            if slack < 0:
                return False, work
            if slack < trail.rows[row, _LARGEST]:
                work += (program.start[row + 1] - program.start[row]) // 2
                for other in range(unsigned(program.start[row]), unsigned(program.start[row + 1])):
                    forced, weight = unsigned(program.column[other]), program.coefficient[other]
                    if trail.value[forced] == FREE and abs(weight) > slack:
                        _fix(columns, trail, signed(forced), signed((weight > 0) == side))
    return True, work


@inlined
def undo(columns: Columns, trail: Trail, count: int) -> None:
    """Free all but the first `count` of the fixed columns."""
    for step in range(count, trail.length[0]):
        _use_slack(columns, trail, trail.fixed[step], -1.0)
        trail.value[trail.fixed[step]] = FREE
    trail.length[0] = count


@inlined
def _fix(columns: Columns, trail: Trail, column: int, value: int) -> None:
    trail.value[column], trail.fixed[trail.length[0]] = value, column
    trail.length[0] += 1
    _use_slack(columns, trail, column, 1.0)


@inlined
def _use_slack(columns: Columns, trail: Trail, column: int, sign: float) -> None:
    for entry in range(unsigned(columns.start[column]), unsigned(columns.start[column + 1])):
        side = _side(columns, trail, column, entry)
        trail.rows[unsigned(columns.row[entry]), side] -= sign * abs(columns.coefficient[entry])


@inlined
def _side(columns: Columns, trail: Trail, column: int, entry: int) -> int:
    """The side of an entry's row whose slack the column's value uses."""
    return unsigned((columns.coefficient[entry] > 0) != trail.value[column])
