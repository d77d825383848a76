"""Orders of the columns that follow the rows, and not the way in which they were numbered.

A row is *open* between its first column and its last. A sweep always continues the open row that
is nearest to its end. It keeps together the columns of a *choice*, a row that allows only one or
a few of them, and it passes along a flow in the flow's direction.

A continuous column can have its place once it is *determined*: an equality gives its value, or
every row that bounds it from below has no other column left. In the second case its least feasible
value suits all later rows best.
"""

from heapq import heappop, heappush
from typing import NamedTuple

import numpy as np

from lclr_torch.spaces.program import Program
from lclr_torch.spaces.rows import Columns
from lclr_torch.support.interpreter import interpreted_at_first
from lclr_torch.support.jit import compiled, inlined, internal, lean, signed

_LOOKAHEAD = 32  # entries of a row, so that a long one does not take quadratic time
_TIMES = 2**32  # a row waits in a heap as its distance from its end times this, plus the time


class _Front(NamedTuple):
    """An order in the making."""

    order: np.ndarray
    length: np.ndarray  # (1,) of the order so far
    placed: np.ndarray  # bool (columns,)
    left: np.ndarray  # (rows,) the columns that are still to come
    free: np.ndarray  # (rows, 2) the integer ones among them, by the sign of their coefficient
    first_eager: int  # from this column on, an integer one follows as soon as it is last in a row


@interpreted_at_first
@compiled
def in_turn(
    program: Program, columns: Columns, preferred: np.ndarray, first_eager: int
) -> np.ndarray:
    """The integer columns as preferred. It is short if a continuous one is never determined."""
    front = _started(program, columns, first_eager)
    for column in preferred:
        if program.integral[column] and not front.placed[column]:
            _place(program, columns, front, signed(column))
    return front.order[: front.length[0]]


@interpreted_at_first
@compiled
def swept(
    program: Program,
    columns: Columns,
    preferred: np.ndarray,
    seeds: np.ndarray,
    n_parts: int,
    most: float,
) -> tuple[np.ndarray, np.ndarray]:
    """An order, and for each column its choice, or −1.

    Args:
        preferred: all the columns, in the order that settles ties.
        seeds: all the columns, in the order in which to start from them.
        most: how many columns a row may allow, and still count as a choice.
    """
    front, n_rows = _started(program, columns, n_parts), len(program.row_lower)
    members, passed = _by_row(program, columns, preferred), program.start.astype(np.int64)
    choices, distances = np.full(len(preferred), -1), np.zeros(n_rows, np.int64)
    is_flow, waiting = np.empty(n_rows, np.bool_), np.empty(len(program.column) + 1, np.int64)
    for row in range(n_rows):
        has_both_signs = front.free[row, 0] > 0 and front.free[row, 1] > 0
        is_flow[row] = has_both_signs and program.row_lower[row] == program.row_upper[row]
    heap, time, choice, seed = [signed(0) for _ in range(0)], 0, signed(-1), 0
    while seed < len(seeds):
        if choice < 0 or front.left[choice] == 0:
            while heap and front.free[waiting[heap[0] % _TIMES]].sum() == 0:
                heappop(heap)
            if heap:
                row = waiting[heap[0] % _TIMES]
                column = _next_of(program, columns, front, members, passed, row)
            elif front.placed[seeds[seed]] or not program.integral[seeds[seed]]:
                seed += 1
                continue
            else:
                column = signed(seeds[seed])
            choice = _choice_of(program, columns, front, column, most)
        if choice >= 0:
            column = _next_of(program, columns, front, members, passed, choice)
        choices[column], before = choice, front.length[0]
        _place(program, columns, front, column)
        for placed in front.order[before : front.length[0]]:
            for row in columns.row[columns.start[placed] : columns.start[placed + 1]]:
                negative, positive = front.free[row, 0], front.free[row, 1]
                is_due = is_flow[row] and min(negative, positive) == 0  # all that enters is known
                distance = 1 if is_due else negative + positive
                if distance != distances[row]:
                    heappush(heap, distance * _TIMES + time)
                    distances[row], waiting[time], time = distance, row, time + 1
    return front.order[: front.length[0]], choices


@internal
def _started(program: Program, columns: Columns, first_eager: int) -> _Front:
    """Columns in no row lead."""
    n_columns, n_rows = len(program.lower), len(program.row_lower)
    order, count = np.empty(n_columns, np.int64), np.zeros(1, np.int64)
    left, free = np.zeros(n_rows, np.int64), np.zeros((n_rows, 2), np.int64)
    front = _Front(order, count, np.zeros(n_columns, np.bool_), left, free, first_eager)
    for column in range(n_columns):
        _count(program, columns, front, column, signed(1))
    for column in range(n_columns):
        is_alone = columns.start[column] == columns.start[column + 1]
        if not front.placed[column] and (
            is_alone or _is_determined(program, columns, left, column)
        ):
            _place(program, columns, front, column)
    return front


@inlined
def _count(program: Program, columns: Columns, front: _Front, column: int, change: int) -> None:
    for entry in range(columns.start[column], columns.start[column + 1]):
        row, sign = columns.row[entry], signed(columns.coefficient[entry] > 0)
        front.left[row] += change
        front.free[row, sign] += change * program.integral[column]


@lean
def _place(program: Program, columns: Columns, front: _Front, column: int) -> None:
    """Add a column to the order, and then the auxiliary ones that follow from it."""
    order, done = front.order, front.length[0]
    order[done], front.placed[column], count = column, True, done + 1
    while done < count:
        column, done = order[done], done + 1
        _count(program, columns, front, column, signed(-1))
        for row in columns.row[columns.start[column] : columns.start[column + 1]]:
            for entry in range(program.start[row], program.start[row + 1]):
                if front.left[row] != 1:
                    break
                last = signed(program.column[entry])
                if not front.placed[last] and (
                    (program.integral[last] and last >= front.first_eager)
                    or _is_determined(program, columns, front.left, last)
                ):
                    order[count], front.placed[last], count = last, True, count + 1
    front.length[0] = count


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


@internal
def _by_row(program: Program, columns: Columns, preferred: np.ndarray) -> np.ndarray:
    """As `program.column`, but with each row's columns in the preferred order."""
    members, end = np.empty(len(program.column), np.int64), program.start.astype(np.int64)
    for column in preferred:
        for row in columns.row[columns.start[column] : columns.start[column + 1]]:
            members[end[row]] = column
            end[row] += 1
    return members


@lean
def _next_of(
    program: Program,
    columns: Columns,
    front: _Front,
    members: np.ndarray,
    passed: np.ndarray,
    row: int,
) -> int:
    """Of a row's next integer columns, the one that opens the fewest rows. Parts come first."""
    while front.placed[members[passed[row]]] or not program.integral[members[passed[row]]]:
        passed[row] += 1
    best, fewest = signed(-1), np.inf
    for column in members[passed[row] : min(passed[row] + _LOOKAHEAD, program.start[row + 1])]:
        if program.integral[column] and not front.placed[column]:
            opened = _opened_by(program, columns, front, column)
            opened += 2 * len(front.left) * (column >= front.first_eager)
            if opened < fewest:
                best, fewest = column, opened
    return best


@inlined
def _opened_by(program: Program, columns: Columns, front: _Front, column: int) -> float:
    """The rows that a column would open, less those that it would close."""
    opened = 0.0
    for row in columns.row[columns.start[column] : columns.start[column + 1]]:
        opened += front.left[row] == program.start[row + 1] - program.start[row]
        opened -= front.left[row] == 1
    return opened


@lean
def _choice_of(program: Program, columns: Columns, front: _Front, column: int, most: float) -> int:
    """Of the column's choices that are not yet open, the one that opens the fewest rows; or −1."""
    best, fewest = signed(-1), np.inf
    for row in columns.row[columns.start[column] : columns.start[column + 1]]:
        members = program.column[program.start[row] : program.start[row + 1]]
        if front.left[row] == len(members) and _is_choice(program, row, most):
            opened = 0.0
            for member in members:
                opened += _opened_by(program, columns, front, signed(member))
            if opened < fewest:
                best, fewest = row, opened
    return best


@inlined
def _is_choice(program: Program, row: int, most: float) -> bool:
    """A pair that merely exclude each other does not count."""
    start, stop = program.start[row], program.start[row + 1]
    sign = 1.0 if program.coefficient[start] > 0 else -1.0
    limit = program.row_upper[row] if sign > 0 else -program.row_lower[row]
    for entry in range(start, stop):
        column = program.column[entry]
        is_binary = program.lower[column] == 0 and program.upper[column] == 1
        if not (is_binary and program.integral[column]):
            return False
        if not (most + 1) * sign * program.coefficient[entry] > max(limit, 0.0):
            return False
    return stop - start > 2 or program.row_lower[row] == program.row_upper[row]
