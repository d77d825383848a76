"""The rows that join the LP only once its solution breaks them."""

import numpy as np

from lclr_torch.solvers.kernels.forests.gains import Forests
from lclr_torch.solvers.kernels.forests.master import Master, admit_row, has_room
from lclr_torch.solvers.kernels.forests.rows import Rows, begin, excess, put
from lclr_torch.solvers.kernels.forests.tableau import ROWS
from lclr_torch.support.jit import inlined, lean, unsigned

_BROKEN = 1e-4  # well above what the tableau's perturbation can account for
_RULES_AT_ONCE = 16


@lean
def add_broken_rules(master: Master, rules: Rows, point: np.ndarray) -> None:
    """A few at a time, since mending some of many rules tends to mend the others."""
    stop = master.lp.tally[ROWS] + _RULES_AT_ONCE
    for rule, limit in enumerate(rules.limit):
        row, first, last = master.lp.tally[ROWS], rules.start[rule], rules.start[rule + 1]
        if row < stop and excess(rules, rule, point) > _BROKEN and has_room(master, last - first):
            begin(master.rows, row, limit)
            for entry in range(first, last):
                put(master.rows, row, rules.i[entry], rules.j[entry], rules.weight[entry])
            admit_row(master)


@lean
def add_broken_ifs(master: Master, forests: Forests, point: np.ndarray) -> None:
    """Two edges match if their ends do: no fragment starts right under a match of its heads.

    With x for node matches and z for edge matches, x[i, j] − z[i, j] says that a fragment starts
    at (i, j). For a match (p, q), one child i of p, and j over the children of q, the row is
    x[p, q] + Σ (x[i, j] − z[i, j]) ≤ 1; and likewise for one child of q.
    """
    a, b = forests.a, forests.b
    for p in a.parents:
        for q in b.parents:
            if point[p, q] > _BROKEN:
                ours, theirs = a.order[a.first[p] : a.last[p]], b.order[b.first[q] : b.last[q]]
                for k in range(len(ours)):
                    _add_if_broken(master, point, p, q, ours[k : k + 1], theirs)
                for k in range(len(theirs) if len(ours) > 1 else 0):
                    _add_if_broken(master, point, p, q, ours, theirs[k : k + 1])


@inlined
def _add_if_broken(
    master: Master, point: np.ndarray, p: int, q: int, ours: np.ndarray, theirs: np.ndarray
) -> None:
    n, total = len(point) // 2, point[p, q]
    for i in ours:
        for j in theirs:
            total += point[i, j] - point[n + i, j]
    if total > 1 + _BROKEN and has_room(master, 1 + 2 * len(ours) * len(theirs)):
        row = master.lp.tally[ROWS]
        begin(master.rows, row, 1.0)
        put(master.rows, row, p, q, 1.0)
        for i in ours:
            for j in theirs:
                put(master.rows, row, i, j, 1.0)
                put(master.rows, row, unsigned(n + i), j, -1.0)
        admit_row(master)
