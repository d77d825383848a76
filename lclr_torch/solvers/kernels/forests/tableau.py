"""A dense simplex tableau for "maximise c · w subject to A·w ≤ b and w ≥ 0" that can grow.

At some fifty rows a pivot is about a microsecond of vector arithmetic. Nothing that is proven
rests on its accuracy: it only proposes prices and points, which the search checks.
"""

from typing import NamedTuple

import numpy as np

from lclr_torch.solvers.kernels.forests.simd import VECTOR_WIDTH, add_multiple, squared_norm
from lclr_torch.support.jit import inlined, internal, lean

ROWS, COLUMNS, WORK = 0, 1, 2  # positions in Tableau.tally
OPTIMAL, STALLED = -1, -2
ATTRACTIVE = 1e-11  # the least reduced cost that is worth a pivot
_PIVOT = 1e-7
_FEASIBLE = 1e-11
_PERTURBATION = 1e-7
_GOLDEN = 0.6180339887498949


class Tableau(NamedTuple):
    """Slack columns grow down from the middle, `len(limit)`, and the other columns grow up."""

    body: np.ndarray  # (columns, rows): B⁻¹A, column by column
    reduced: np.ndarray  # (columns,) reduced costs
    label: np.ndarray  # (columns, width): what each column stands for, to the caller
    limit: np.ndarray  # (rows,) b
    level: np.ndarray  # (rows,) the value of each row's basic column
    basis: np.ndarray  # (rows,) that column
    incoming: np.ndarray  # (columns,) the row to add next; 0 for slacks
    listed: np.ndarray  # (columns,) scratch
    tally: np.ndarray  # rows, columns other than slacks, and roughly the instructions run


@internal
def new_tableau(max_rows: int, max_columns: int, label_width: int) -> Tableau:
    # An odd number of cache lines, or columns evict each other.
    rows = _padded(max_rows) | VECTOR_WIDTH
    return Tableau(
        _aligned(rows + max_columns, rows),
        np.empty(rows + max_columns),
        np.empty((rows + max_columns, label_width), np.int32),
        np.empty(rows),
        np.empty(rows),
        np.empty(rows, np.int64),
        np.empty(rows + max_columns),
        np.empty(rows + max_columns, np.uint32),
        np.zeros(3, np.int64),
    )


@internal
def _aligned(n: int, m: int) -> np.ndarray:
    """An empty matrix in which no vector straddles two cache lines."""
    flat = np.empty(n * m + VECTOR_WIDTH)
    skip = -np.int64(flat.ctypes.data // 8) % VECTOR_WIDTH
    return flat[skip : skip + n * m].reshape(n, m)


@lean
def start(t: Tableau, n_rows: int) -> None:
    """Begin with rows whose limit is 1, and no columns but their slacks."""
    t.tally[ROWS] = n_rows
    for row in range(n_rows):
        _set_slack(t, row, 1.0)


@lean
def copy_into(target: Tableau, t: Tableau) -> None:
    for k in range(len(t.tally)):
        target.tally[k] = t.tally[k]
    for row in range(t.tally[ROWS]):
        target.limit[row], target.level[row] = t.limit[row], t.level[row]
        target.basis[row] = t.basis[row]
    for column in columns(t):
        _copy_column(target, column, t, column)


@inlined
def span(t: Tableau) -> tuple[int, int]:
    """The range of the columns in use."""
    return len(t.limit) - t.tally[ROWS], len(t.limit) + t.tally[COLUMNS]


@inlined
def columns(t: Tableau) -> range:
    first, stop = span(t)
    return range(max(first, 0), stop)  # tells the compiler that no index wraps around


@inlined
def slack_of(t: Tableau, row: int) -> int:
    return len(t.limit) - 1 - row


@inlined
def add_column(t: Tableau) -> int:
    """Append a column of zeros, for `add_entry` to fill."""
    column = span(t)[1]
    t.tally[COLUMNS] += 1
    t.reduced[column] = 0.0
    _clear(t, column)
    return column


@inlined
def add_entry(t: Tableau, column: int, row: int, coefficient: float) -> None:
    """Add to A[row, column], for a column that is not basic."""
    slack = slack_of(t, row)
    add_multiple(t.body, column, coefficient, slack, _height(t))
    t.reduced[column] += coefficient * t.reduced[slack]


@lean
def add_row(t: Tableau, limit: float) -> None:
    """Append the row `incoming` · w ≤ limit."""
    new, (first, stop) = t.tally[ROWS], span(t)
    t.tally[ROWS] += 1
    for column in range(first, stop):
        for row in range(new, _height(t)):
            t.body[column, row] = 0.0
        t.body[column, new] = t.incoming[column]
    _set_slack(t, new, limit)
    for row in range(new):
        weight = t.incoming[t.basis[row]]
        if weight != 0:
            t.level[new] -= weight * t.level[row]
            for column in range(first, stop):
                t.body[column, new] -= weight * t.body[column, row]


@lean
def drop_columns(t: Tableau, keep: int) -> None:
    """Drop the columns that are no more attractive than the mean, until about `keep` are left.

    Where scores tie, all are equally attractive, and only the basis stays.
    """
    middle = len(t.limit)
    while t.tally[COLUMNS] > keep:
        stop, threshold = span(t)[1], 0.0
        for column in range(middle, stop):
            threshold += t.reduced[column] / t.tally[COLUMNS]
        for column in range(stop - 1, middle - 1, -1):
            if t.reduced[column] <= threshold and not _is_basic(t, column):
                _remove_column(t, column)
        if span(t)[1] == stop:
            return


@lean
def optimise(t: Tableau) -> int:
    """OPTIMAL, STALLED, or a row that shows the columns at hand to be infeasible."""
    mending = True
    for _ in range(20 * t.tally[ROWS] + 20):
        row = _most_infeasible(t) if mending else -1
        mending = row >= 0
        if mending:
            column = _dual_ratio_test(t, row)
            if column < 0:
                return row
        else:
            column = _steepest_column(t)
            if column < 0:
                return OPTIMAL
            row = _primal_ratio_test(t, column)
            if row < 0:
                break
        _pivot(t, row, column)
    return STALLED


@inlined
def _most_infeasible(t: Tableau) -> int:
    worst, least = -1, -_FEASIBLE
    for row in range(t.tally[ROWS]):
        if t.level[row] < least:
            worst, least = row, t.level[row]
    return worst


@inlined
def _dual_ratio_test(t: Tableau, row: int) -> int:
    best, least = -1, np.inf
    for column in columns(t):
        entry = -t.body[column, row]
        if entry > _PIVOT:
            # The constant breaks ties towards a large pivot.
            ratio = (max(-t.reduced[column], 0.0) + 1e-13) / entry
            if ratio < least:
                best, least = column, ratio
    return best


@inlined
def _steepest_column(t: Tableau) -> int:
    count = 0
    for column in columns(t):  # listed without a branch, which would be mispredicted
        t.listed[count] = column
        count += t.reduced[column] > ATTRACTIVE
    best, steepest, height = -1, 0.0, _height(t)
    for k in range(count):
        column = t.listed[k]
        slope = t.reduced[column] ** 2 / (1.0 + squared_norm(t.body, column, height))
        best = column if slope > steepest else best
        steepest = max(steepest, slope)
    return best


@inlined
def _primal_ratio_test(t: Tableau, column: int) -> int:
    best, fastest = -1, 0.0
    for row in range(t.tally[ROWS]):
        entry = t.body[column, row]
        rate = entry * (entry > _PIVOT) / (abs(t.level[row]) + 1e-15)  # of falling to zero
        best = row if rate > fastest else best
        fastest = max(fastest, rate)
    return best


@inlined
def _pivot(t: Tableau, row: int, entering: int) -> None:
    body, height = t.body, _height(t)
    inverse, gain = 1.0 / body[entering, row], t.reduced[entering]
    count = 0
    for column in columns(t):
        t.listed[count] = column
        count += (abs(body[column, row]) > 1e-13) & (column != entering)
    body[entering, row] -= 1.0  # so that one update also scales the pivot row
    for k in range(count):
        column = t.listed[k]
        factor = body[column, row] * inverse
        add_multiple(body, column, -factor, entering, height)
        t.reduced[column] -= factor * gain
    step = t.level[row] * inverse
    for other in range(t.tally[ROWS]):
        t.level[other] -= step * body[entering, other]
    _clear(t, entering)
    body[entering, row], t.reduced[entering], t.basis[row] = 1.0, 0.0, entering
    t.tally[WORK] += (count + 30) * (height + 30)


@inlined
def _clear(t: Tableau, column: int) -> None:
    for row in range(_height(t)):
        t.body[column, row] = 0.0


@inlined
def _set_slack(t: Tableau, row: int, limit: float) -> None:
    slack = slack_of(t, row)
    _clear(t, slack)
    for k in range(t.label.shape[1]):
        t.label[slack, k] = -1
    t.body[slack, row], t.reduced[slack], t.basis[row] = 1.0, 0.0, slack
    t.limit[row] = limit
    # Packing problems are very degenerate. Loosening each row by its own hair prevents cycling.
    t.level[row] = limit + _PERTURBATION * (1 + row * row * _GOLDEN % 1)


@inlined
def _is_basic(t: Tableau, column: int) -> bool:
    found = False
    for row in range(t.tally[ROWS]):
        found |= t.basis[row] == column
    return found


@inlined
def _remove_column(t: Tableau, column: int) -> None:
    t.tally[COLUMNS] -= 1
    last = span(t)[1]
    _copy_column(t, column, t, last)
    for row in range(t.tally[ROWS]):
        if t.basis[row] == last:
            t.basis[row] = column


@inlined
def _copy_column(target: Tableau, to: int, t: Tableau, column: int) -> None:
    target.reduced[to] = t.reduced[column]
    for row in range(_height(t)):
        target.body[to, row] = t.body[column, row]
    for k in range(t.label.shape[1]):
        target.label[to, k] = t.label[column, k]


@inlined
def _height(t: Tableau) -> int:
    """The rows in use, and enough rows of zeros to fill whole vectors."""
    return _padded(t.tally[ROWS])


@inlined
def _padded(rows: int) -> int:
    return (rows + VECTOR_WIDTH - 1) & -VECTOR_WIDTH
