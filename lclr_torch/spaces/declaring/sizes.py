"""How large each column's values are, which says how much rounding a row has to allow.

Bounds are a poor guide: the variable behind `abs` may have none, or a very loose one. What counts
is the value that a column needs, which an equality gives, or else the least that its rows allow.
"""

from typing import NamedTuple

import numpy as np

from lclr_torch.spaces.program import Program
from lclr_torch.spaces.rows import Columns, columns_of
from lclr_torch.support.jit import internal, lean

# Along a recurrence, ranges grow though values do not. So an equality's range is held to this many
# times its terms at one sample point, whose integer columns are spread by the golden ratio.
_MOST_GROWTH = 1e3
_GOLDEN = 0.6180339887

Values = tuple[float, float, float]  # a column's least, its most, and that at the sample point
_UNKNOWN = np.nan, np.nan, np.nan


class _Rows(NamedTuple):
    """What the columns whose range is known add to each row."""

    least: np.ndarray
    most: np.ndarray
    sample: np.ndarray
    sample_size: np.ndarray  # the sum of those terms' absolute values
    unknown: np.ndarray  # the number of its other columns


@internal
def column_sizes(program: Program) -> np.ndarray:
    """The largest absolute value of each column; an estimate unless it is a bounded integer."""
    n_rows, n_columns = len(program.row_lower), len(program.lower)
    columns, sizes = columns_of(program), np.full(n_columns, -1.0)
    sums = np.zeros((4, n_rows))
    rows = _Rows(sums[0], sums[1], sums[2], sums[3], np.zeros(n_rows, np.int64))
    for row in range(n_rows):
        rows.unknown[row] = program.start[row + 1] - program.start[row]
    for column in range(n_columns):
        lower, upper = program.lower[column], program.upper[column]
        if program.integral[column] and upper - lower < np.inf:
            sample = lower + (upper - lower) * ((column + 1) * _GOLDEN % 1)
            _settle(program, columns, rows, sizes, column, (lower, upper, sample))
    while _derive(program, columns, rows, sizes) or _guess(program, columns, rows, sizes):
        pass
    _fill_in(program, rows, sizes)
    return sizes


@lean
def _fill_in(program: Program, rows: _Rows, sizes: np.ndarray) -> None:
    """A continuous column that needs no value but 0 gets a size that outweighs no row's others."""
    least = 1.0
    for row in range(len(program.row_lower)):
        for entry in range(program.start[row], program.start[row + 1]):
            column, rest = program.column[entry], _rest(program, rows, row)
            if sizes[column] <= 0 and not program.integral[column] and rest > 0:
                least = min(least, rest / abs(program.coefficient[entry]))
    for column, size in enumerate(sizes):
        if size <= 0:
            sizes[column] = 1.0 if program.integral[column] else least


@lean
def _rest(program: Program, rows: _Rows, row: int) -> float:
    """The size of what is known of a row. A bound counts only if 0 does not meet it."""
    return max(-rows.least[row], rows.most[row], program.row_lower[row], -program.row_upper[row])


@lean
def _derive(program: Program, columns: Columns, rows: _Rows, sizes: np.ndarray) -> bool:
    """Settle the columns that can be, forwards and then backwards. True if there were any."""
    settled = False
    for step in range(2 * len(sizes)):
        column = min(step, 2 * len(sizes) - 1 - step)
        if sizes[column] < 0:
            values = _needed(program, columns, rows, column)
            if np.isfinite(values[1]):
                _settle(program, columns, rows, sizes, column, values)
                settled = True
    return settled


@lean
def _needed(program: Program, columns: Columns, rows: _Rows, column: int) -> Values:
    """What the column's rows force."""
    least = most = sample = program.lower[column]
    waits = program.integral[column]
    for entry in range(columns.start[column], columns.start[column + 1]):
        row, weight = columns.row[entry], columns.coefficient[entry]
        side = program.row_lower[row] if weight > 0 else program.row_upper[row]
        if not np.isfinite(side):
            continue
        ends = (side - rows.least[row]) / weight, (side - rows.most[row]) / weight
        at_sample = (side - rows.sample[row]) / weight
        if rows.unknown[row] == 1 and program.row_lower[row] == program.row_upper[row]:
            cap = _MOST_GROWTH * (abs(side) + rows.sample_size[row]) / abs(weight) or np.inf
            return max(min(ends), -cap), min(max(ends), cap), at_sample
        waits |= rows.unknown[row] > 1
        least, most = max(least, min(ends)), max(most, max(ends))
        sample = max(sample, at_sample)
    return _UNKNOWN if waits else (least, most, sample)


@internal
def _guess(program: Program, columns: Columns, rows: _Rows, sizes: np.ndarray) -> bool:
    """Let each column make up for the largest term of any of its rows. True if there was one.

    In a second round, those terms include the first round's guesses.
    """
    terms, guesses = np.empty(len(rows.least)), np.zeros(len(sizes))
    for _ in range(2):
        for row in range(len(terms)):
            terms[row] = _rest(program, rows, row)
            for entry in range(program.start[row], program.start[row + 1]):
                term = abs(program.coefficient[entry]) * guesses[program.column[entry]]
                terms[row] = max(terms[row], term)
        for column, size in enumerate(sizes):
            for entry in range(columns.start[column], columns.start[column + 1] if size < 0 else 0):
                needed = terms[columns.row[entry]] / abs(columns.coefficient[entry])
                guesses[column] = max(guesses[column], needed)
    settled = False
    for column, guess in enumerate(guesses):
        if 0 < guess < np.inf:
            _settle(program, columns, rows, sizes, column, (-guess, guess, guess))
            settled = True
    return settled


@lean
def _settle(
    program: Program, columns: Columns, rows: _Rows, sizes: np.ndarray, column: int, values: Values
) -> None:
    lower, upper = program.lower[column], program.upper[column]
    least, most = min(max(values[0], lower), upper), min(max(values[1], lower), upper)
    sizes[column] = max(abs(least), abs(most))
    for entry in range(columns.start[column], columns.start[column + 1]):
        row, weight = columns.row[entry], columns.coefficient[entry]
        rows.least[row] += min(weight * least, weight * most)
        rows.most[row] += max(weight * least, weight * most)
        rows.sample[row] += weight * values[2]
        rows.sample_size[row] += abs(weight * values[2])
        rows.unknown[row] -= 1
