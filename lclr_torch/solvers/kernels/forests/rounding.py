"""From a fractional point to a matching, and to the cell on which to branch."""

from typing import NamedTuple

import numpy as np

from lclr_torch.solvers.kernels.forests.gains import Forests
from lclr_torch.solvers.kernels.forests.master import clear
from lclr_torch.solvers.kernels.forests.rows import Rows, excess
from lclr_torch.support.jit import inlined, internal, lean

# A search that has found nothing yet closes branches against this value. That is sound, since it
# claims only matchings that beat it.
FLOOR = -100.0
_FRACTIONAL = 1e-3
_FEASIBLE = 1e-9


class Incumbent(NamedTuple):
    """The best matching so far, and room for the next candidate."""

    partner: np.ndarray  # (n,): each node's partner or −1
    value: np.ndarray  # (1,): its gain, or FLOOR if there is none
    candidate: np.ndarray
    taken: np.ndarray
    cells: np.ndarray


@internal
def new_incumbent(n: int, m: int) -> Incumbent:
    partner, candidate, value = np.empty(n, np.int64), np.empty(n, np.int64), np.empty(1)
    value[0] = FLOOR
    return Incumbent(partner, value, candidate, np.empty(m, np.bool_), np.empty((2 * n, m)))


@lean
def try_rounding(best: Incumbent, forests: Forests, rules: Rows, point: np.ndarray) -> None:
    """Match greedily, the fullest cells first, and keep the result if it is allowed and better."""
    candidate, taken = best.candidate, best.taken
    candidate[:], taken[:] = -1, False
    for threshold in (0.51, 0.3, 0.01):
        for i in range(len(candidate)):
            for j in range(len(taken) if candidate[i] < 0 else 0):
                if point[i, j] > threshold and not taken[j]:
                    candidate[i], taken[j] = j, True
                    break
    value = _evaluate(forests, candidate, best.cells)
    for rule in range(len(rules.limit)):
        if excess(rules, rule, best.cells) > _FEASIBLE:
            return
    if value > best.value[0]:
        best.value[0] = value
        for i, j in enumerate(candidate):
            best.partner[i] = j


@inlined
def _evaluate(forests: Forests, partner: np.ndarray, cells: np.ndarray) -> float:
    """Write a node matching, and the edge matches that follow from it. Returns their gain."""
    n, total = len(partner), 0.0
    clear(cells)
    for i, j in enumerate(partner):
        if j >= 0:
            cells[i, j] = 1.0
            total += forests.gains[i, j]
            p, q = forests.a.head[i], forests.b.head[j]
            if p >= 0 and q >= 0 and partner[p] == q:
                cells[n + i, j] = 1.0
                total += forests.gains[n + i, j]
    return total


@lean
def branching_cell(forests: Forests, point: np.ndarray) -> tuple[int, int]:
    """A fractional node match on which many edges hang, or (−1, −1) if none is fractional."""
    n, m, a, b = forests.graphs.n, forests.graphs.m, forests.a, forests.b
    cell, most = (-1, -1), 0.0
    for i in range(n):
        for j in range(m):
            x = point[i, j]
            if _FRACTIONAL < x < 1 - _FRACTIONAL:
                ours, theirs = a.order[a.first[i] : a.last[i]], b.order[b.first[j] : b.last[j]]
                edges = point[n + i, j]
                for c in ours:
                    for d in theirs:
                        edges += point[n + c, d]
                merit = (1 - x) * (edges + x * (1 + len(ours) + len(theirs)))
                if merit > most:
                    cell, most = (i, j), merit
    return cell
