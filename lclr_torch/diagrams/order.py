"""The order of a diagram's layers, which decides its width.

A row is *open* between its first column and its last. A continuous column can have a layer once it
is *determined*: an equality gives its value, or every row that bounds it from below has no other
column left. In the second case its least feasible value suits all later rows best.
"""

import numpy as np

from lclr_torch.spaces.program import Program
from lclr_torch.spaces.rows import Columns
from lclr_torch.support.jit import inlined, internal, lean

DECLARED, GREEDY, PARTS_FIRST = range(3)
_MOST_OPEN = 2_000  # rows; past this the greedy search would be slow, and the diagram hopeless
_LOOKAHEAD = 32  # entries of a row, so that a long one does not take quadratic time
_COUNTS_FROM = 4  # a row adds to the estimate from this one of its columns on


@internal
def ordered(program: Program, columns: Columns, parts: np.ndarray, way: int) -> np.ndarray:
    """The parts as given or, greedily, always a column of the open row that is nearest to its end.

    Columns in no row lead. An auxiliary one follows as soon as it is the last of some row, unless
    the parts come first. The order is short if some continuous column is never determined.
    """
    n_columns, n_rows = len(program.lower), len(program.row_lower)
    order, placed, count = np.empty(n_columns, np.int64), np.zeros(n_columns, np.bool_), 0
    left, free = np.zeros(n_rows, np.int64), np.zeros(n_rows, np.int64)  # all, and the integers
    for column in range(n_columns):
        for row in columns.row[columns.start[column] : columns.start[column + 1]]:
            left[row] += 1
            free[row] += program.integral[column]
        if columns.start[column] == columns.start[column + 1]:
            order[count], placed[column], count = column, True, count + 1
    done, declared = count, 0
    for column in range(n_columns):
        if not placed[column] and _is_determined(program, columns, left, column):
            order[count], placed[column], count = column, True, count + 1
    open_rows, n_open = np.empty(n_rows, np.int64), 0
    passed = np.zeros(n_rows, np.int64)  # how many of a row's first entries offer no choice
    while True:
        while done < count:
            column, done = order[done], done + 1
            for row in columns.row[columns.start[column] : columns.start[column + 1]]:
                if not _is_open(program, left, row):
                    open_rows[n_open], n_open = row, n_open + 1
                left[row] -= 1
                free[row] -= program.integral[column]
            for row in columns.row[columns.start[column] : columns.start[column + 1]]:
                if left[row] == 1:
                    for last in program.column[program.start[row] : program.start[row + 1]]:
                        if last < len(parts) or placed[last]:
                            continue
                        if (program.integral[last] and way != PARTS_FIRST) or _is_determined(
                            program, columns, left, last
                        ):
                            order[count], placed[last], count = last, True, count + 1
        nearest, kept = -1, 0
        for row in open_rows[: n_open if way == GREEDY and n_open <= _MOST_OPEN else 0]:
            if free[row]:
                open_rows[kept], kept = row, kept + 1
                if nearest < 0 or free[row] < free[nearest]:
                    nearest = row
        while declared < n_columns:
            column = parts[declared] if declared < len(parts) else declared
            if program.integral[column] and not placed[column]:
                break
            declared += 1
        if declared == n_columns:
            return order[:count]
        if nearest >= 0:
            column = _opens_fewest(program, columns, left, placed, passed, nearest)
        order[count], placed[column], count, n_open = column, True, count + 1, kept


@inlined
def _is_open(program: Program, left: np.ndarray, row: int) -> bool:
    return left[row] < program.start[row + 1] - program.start[row]


@lean
def _is_determined(program: Program, columns: Columns, left: np.ndarray, column: int) -> bool:
    if program.integral[column]:
        return False
    has_least, waits = program.lower[column] > -np.inf, False
    for entry in range(columns.start[column], columns.start[column + 1]):
        row = columns.row[entry]
        if left[row] == 1 and program.row_lower[row] == program.row_upper[row]:
            return True
        side = program.row_lower if columns.coefficient[entry] > 0 else program.row_upper
        if np.isfinite(side[row]):
            has_least, waits = True, waits or left[row] > 1
    return has_least and not waits


@lean
def _opens_fewest(
    program: Program,
    columns: Columns,
    left: np.ndarray,
    placed: np.ndarray,
    passed: np.ndarray,
    row: int,
) -> int:
    """Of a row's next integer columns, the one that opens the fewest rows, net."""
    of_row = program.column[program.start[row] : program.start[row + 1]]
    while placed[of_row[passed[row]]] or not program.integral[of_row[passed[row]]]:
        passed[row] += 1
    best, fewest = -1, len(left) + 1
    for column in of_row[passed[row] : passed[row] + _LOOKAHEAD]:
        if program.integral[column] and not placed[column]:
            opened = 0
            for other in columns.row[columns.start[column] : columns.start[column + 1]]:
                opened += (not _is_open(program, left, other)) - (left[other] == 1)
            if opened < fewest:
                best, fewest = column, opened
    return best


@internal
def forecast(program: Program, columns: Columns, order: np.ndarray) -> tuple[int, float]:
    """The number of open rows summed over the layers, and a cheap estimate of the states.

    k open rows that share no column can usually be in 2^k states together. Rows with both signs
    are left out: they pass on a flow or an implication, and seldom vary independently.
    """
    n_rows = len(program.row_lower)
    seen, counted = np.zeros(n_rows, np.int64), np.zeros(n_rows, np.bool_)
    claimed = np.zeros(len(order), np.bool_)  # by a counted row that is open
    n_open, n_counted, span, states = 0, 0, 0, 0.0
    for column in order:
        for row in columns.row[columns.start[column] : columns.start[column + 1]]:
            entries = range(program.start[row], program.start[row + 1])
            seen[row] += 1
            n_open += (seen[row] == 1) - (seen[row] == len(entries))
            if seen[row] == _COUNTS_FROM and _is_independent(program, claimed, row):
                counted[row], n_counted = True, n_counted + 1
            if counted[row] and (seen[row] == _COUNTS_FROM or seen[row] == len(entries)):
                for entry in entries:
                    claimed[program.column[entry]] = seen[row] < len(entries)
                n_counted -= seen[row] == len(entries)
        span, states = span + n_open, states + 2.0**n_counted
    return span, states


@inlined
def _is_independent(program: Program, claimed: np.ndarray, row: int) -> bool:
    first = program.coefficient[program.start[row]]
    for entry in range(program.start[row], program.start[row + 1]):
        if claimed[program.column[entry]] or program.coefficient[entry] * first < 0:
            return False
    return True
