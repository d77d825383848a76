"""The LP over fragments: at most one on each of the n + m nodes, and further rows over cells."""

from typing import NamedTuple

import numpy as np

from lclr_torch.solvers.kernels.forests import tableau
from lclr_torch.solvers.kernels.forests.gains import Forests
from lclr_torch.solvers.kernels.forests.pricing import Pricing, price, trace
from lclr_torch.solvers.kernels.forests.rows import Rows, begin, coefficient, new_rows, put
from lclr_torch.solvers.kernels.forests.tableau import ATTRACTIVE, COLUMNS, ROWS, WORK, Tableau
from lclr_torch.support.jit import inlined, internal, lean

_FAR = 1e4  # how far to follow a ray of prices along which the fragments at hand are infeasible
_ROUNDING = 1e-14  # a margin for what floating point loses when huge prices cancel
_NEGLIGIBLE = 1e-5  # a level this low comes from the tableau's perturbation


class Master(NamedTuple):
    """One branch of the search. A column's label is its fragment, as `trace` writes it."""

    lp: Tableau
    gains: np.ndarray  # those of the forests, with −inf where the branch forbids a cell
    rows: Rows  # numbered as in `lp`. Shared: a branch keeps its ancestors' and overwrites the rest


@internal
def new_root(forests: Forests, rules: Rows) -> Master:
    n, m = forests.graphs.n, forests.graphs.m
    lp = tableau.new_tableau(3 * (n + m) + 64, 4 * (n + m), 2 * n)
    tableau.start(lp, n + m)
    rows = new_rows(len(lp.limit), len(rules.weight) + 2 * (n + m) * len(lp.limit))
    return Master(lp, forests.gains.copy(), rows)


@internal
def new_like(master: Master) -> Master:
    max_rows, (width, labels) = len(master.lp.limit), master.lp.label.shape
    lp = tableau.new_tableau(max_rows, width - max_rows, labels)
    return Master(lp, np.empty(master.gains.shape), master.rows)


@inlined
def has_room(master: Master, n_entries: int) -> bool:
    """Whether one more row fits."""
    row, rows = master.lp.tally[ROWS], master.rows
    return row < len(rows.limit) and rows.start[row] + n_entries <= len(rows.weight)


@lean
def admit_row(master: Master) -> None:
    """Add to the LP the row that has just been written after its last."""
    lp, row = master.lp, master.lp.tally[ROWS]
    for column in tableau.columns(lp):
        is_slack = column < len(lp.limit)
        lp.incoming[column] = 0.0 if is_slack else coefficient(master.rows, row, lp.label[column])
    tableau.add_row(lp, master.rows.limit[row])


@lean
def split(master: Master, child: Master, i: int, j: int) -> None:
    """Make `child` a copy of `master` in which i matches j."""
    tableau.copy_into(child.lp, master.lp)
    n, m = len(master.gains) // 2, master.gains.shape[1]
    for k in range(2 * n):
        for column in range(m):
            is_rival = k < n and (k == i) != (column == j)
            child.gains[k, column] = -np.inf if is_rival else master.gains[k, column]
    _bound_cell(child, i, j, -1.0, -1.0)


@lean
def forbid(master: Master, i: int, j: int) -> None:
    master.gains[i, j] = -np.inf
    _bound_cell(master, i, j, 1.0, 0.0)


@inlined
def _bound_cell(master: Master, i: int, j: int, weight: float, limit: float) -> None:
    row = master.lp.tally[ROWS]
    begin(master.rows, row, limit)
    put(master.rows, row, i, j, weight)
    admit_row(master)


@lean
def read_prices(lp: Tableau, ray: int, prices: np.ndarray) -> None:
    """The LP's duals, moved along the row `ray` unless that is negative. None is below zero."""
    for row in range(lp.tally[ROWS]):
        slack = tableau.slack_of(lp, row)
        shift = _FAR * lp.body[slack, ray] if ray >= 0 else 0.0
        prices[row] = max(shift - lp.reduced[slack], 0.0)


@lean
def upper_bound(master: Master, forests: Forests, pricing: Pricing, prices: np.ndarray) -> float:
    """Price the fragments, and raise the `prices` of a's nodes until they bound the branch."""
    lp, gains, rows = master
    n, m, table = forests.graphs.n, forests.graphs.m, pricing.table
    prices_b = prices[n:]
    for i in range(n):
        node, edge, price_a = table[i], table[n + i], prices[i]
        for j in range(m):
            node[j] = gains[i, j] - price_a - prices_b[j]
        for j in range(m):
            edge[j] = gains[n + i, j]
    for row in range(n + m, lp.tally[ROWS]):
        if prices[row] > 0:
            for entry in range(rows.start[row], rows.start[row + 1]):
                table[rows.i[entry], rows.j[entry]] -= prices[row] * rows.weight[entry]
    price(pricing, forests.a, forests.b)
    lp.tally[WORK] += 80 * n * m + 4 * rows.start[lp.tally[ROWS]]

    bound = 0.0
    for row in range(lp.tally[ROWS]):
        prices[row] += pricing.profit[row] if row < n else 0.0
        bound += prices[row] * (lp.limit[row] + _ROUNDING)
    return bound


@lean
def add_fragments(master: Master, forests: Forests, pricing: Pricing, unattractive: bool) -> bool:
    """Add each node's profitable fragment, if the LP wants it or `unattractive` ones are welcome.

    Returns whether any was added.
    """
    lp = master.lp
    tableau.drop_columns(lp, len(forests.a.order) + len(forests.b.order) + lp.tally[ROWS])
    before = lp.tally[COLUMNS]
    for top, profit in enumerate(pricing.profit):
        if profit > ATTRACTIVE and tableau.span(lp)[1] < len(lp.reduced):
            column = tableau.add_column(lp)
            trace(pricing, forests.a, forests.b, top, lp.label[column])
            _fill_column(master, forests, column)
            if lp.reduced[column] <= ATTRACTIVE and not unattractive:
                lp.tally[COLUMNS] -= 1
    return lp.tally[COLUMNS] > before


@inlined
def _fill_column(master: Master, forests: Forests, column: int) -> None:
    lp, gains, rows = master
    n, m, cells = forests.graphs.n, forests.graphs.m, lp.label[column]
    for i in range(n):
        j = cells[i]
        if j >= 0:
            lp.reduced[column] += gains[i, j] + (gains[n + i, j] if cells[n + i] >= 0 else 0.0)
            tableau.add_entry(lp, column, i, 1.0)
            tableau.add_entry(lp, column, n + j, 1.0)
    for row in range(n + m, lp.tally[ROWS]):
        weight = coefficient(rows, row, cells)
        if weight != 0:
            tableau.add_entry(lp, column, row, weight)


@lean
def read_point(lp: Tableau, point: np.ndarray) -> None:
    """Write the LP's solution as a (2n, m) table of cells."""
    clear(point)
    for row in range(lp.tally[ROWS]):
        if lp.level[row] > _NEGLIGIBLE:
            for i, j in enumerate(lp.label[lp.basis[row]]):
                if j >= 0:
                    point[i, j] += lp.level[row]


@inlined
def clear(point: np.ndarray) -> None:
    for i in range(point.shape[0]):
        for j in range(point.shape[1]):
            point[i, j] = 0.0
