"""The best fragment under every node match, by dynamic programming in about O(nm).

Let g be the gains less the prices of the rows. The best fragment that matches i to j at its top is

    best[i, j] = g[i, j] + the best matching of the children c of i to the children d of j,
                           where c and d together earn best[c, d] + g[n + c, d].

Going up the forest, each node's price is raised by its profit, max(0, max over j of best[i, j]).
After that no fragment gains anything, so the raised prices bound every matching.

Most matchings of children are settled by letting each take its favourite. The Hungarian method runs
only when two want the same.
"""

from typing import NamedTuple

import numpy as np

from lclr_torch.solvers.kernels.assignment import Assignment, assign, new_assignment
from lclr_torch.solvers.kernels.forests.gains import Forest
from lclr_torch.support.jit import inlined, internal, lean, signed, unsigned


class Favourites(NamedTuple):
    """Scratch for the children of one node i, with an entry for each j that i may match."""

    most: np.ndarray  # what the child at hand earns with its favourite
    total: np.ndarray  # the sum of that over the children
    wanted: np.ndarray  # a bit for each favourite, modulo 64: a false clash only costs time
    clash: np.ndarray  # the bits that were wanted twice
    listed: np.ndarray


class Pricing(NamedTuple):
    table: np.ndarray  # (2n, m): g on entry; `price` turns its first n rows into `best`
    choice: np.ndarray  # (n, m): the partner of c, or −1, if the head of c matches j
    top: np.ndarray  # (n,): the j that makes each node's profit, or −1
    profit: np.ndarray
    favourites: Favourites
    siblings: Assignment


@internal
def new_pricing(n: int, m: int) -> Pricing:
    wanted, clash = np.empty(m, np.int64), np.empty(m, np.int64)
    favourites = Favourites(np.zeros(m), np.empty(m), wanted, clash, np.empty(n + m, np.uint32))
    choice, top = np.empty((n, m), np.int64), np.empty(n, np.int64)
    return Pricing(np.empty((2 * n, m)), choice, top, np.empty(n), favourites, new_assignment(m, n))


@lean
def price(pricing: Pricing, a: Forest, b: Forest) -> None:
    table, m = pricing.table, len(b.order)
    for position in range(len(a.order) - 1, -1, -1):
        i = a.order[position]
        if a.first[i] < a.last[i]:
            _add_children(pricing, a, b, i)
        top, profit = -1, 0.0
        for j in range(m):
            if table[i, j] > profit:
                top, profit = j, table[i, j]
        pricing.top[i], pricing.profit[i] = top, profit


@lean
def trace(pricing: Pricing, a: Forest, b: Forest, top: int, cells: np.ndarray) -> None:
    """Write the best fragment from `top` down: for each row of the table, its column or −1."""
    n = len(a.order)
    for k in range(2 * n):
        cells[k] = -1
    cells[top] = pricing.top[top]
    for i in a.order:
        j = cells[i]
        if j >= 0 and b.first[j] < b.last[j]:
            for k in range(a.first[i], a.last[i]):
                c = a.order[k]
                cells[c] = cells[n + c] = pricing.choice[c, j]


@inlined
def _add_children(pricing: Pricing, a: Forest, b: Forest, i: int) -> None:
    table, n = pricing.table, len(a.order)
    most, total, wanted, clash, _ = pricing.favourites
    for j in b.parents:
        total[j], wanted[j], clash[j] = 0.0, 0, 0
    for k in range(a.first[i], a.last[i]):
        c = a.order[k]
        _pick_favourites(pricing, b, c)
        for j in b.parents:
            bit = signed(most[j] > 0) << (pricing.choice[c, j] & 63)
            clash[j] |= wanted[j] & bit
            wanted[j] |= bit
            total[j] += most[j]
            most[j] = 0.0
    for j in b.parents:
        # A match that loses even by this overestimate, with or without its edge, is never used.
        if (clash[j] != 0) & (table[i, j] + total[j] + max(table[n + i, j], 0.0) > 0):
            total[j] = _match_children(
                pricing, a.order[a.first[i] : a.last[i]], b.order[b.first[j] : b.last[j]], j
            )
        table[i, j] += total[j]


@inlined
def _pick_favourites(pricing: Pricing, b: Forest, c: int) -> None:
    """For each j, the child of j with which c earns the most, if it earns anything."""
    most, listed, count = pricing.favourites.most, pricing.favourites.listed, 0
    for d in range(len(b.order)):
        pricing.choice[c, d] = -1
    for d in range(len(b.order)):  # listed without a branch, which would be mispredicted
        listed[count] = d
        count += _earned(pricing, c, d) > 0
    for k in range(count):
        d = listed[k]
        j, earned = unsigned(b.head[d]), _earned(pricing, c, d)
        choice = pricing.choice[c, j]
        pricing.choice[c, j] = choice + (d - choice) * (earned > most[j])
        most[j] = max(most[j], earned)


@lean
def _match_children(pricing: Pricing, ours: np.ndarray, theirs: np.ndarray, j: int) -> float:
    siblings, listed, count = pricing.siblings, pricing.favourites.listed, signed(0)
    for c in ours:
        listed[count] = c
        count += pricing.choice[c, j] >= 0
        pricing.choice[c, j] = -1
    total = 0.0
    for row in range(len(theirs)):
        for column in range(count):
            siblings.gains[row, column] = _earned(pricing, listed[column], theirs[row])
    assign(siblings, len(theirs), count)
    for row in range(len(theirs)):
        column = siblings.partner[row]
        if column >= 0:
            pricing.choice[listed[column], j] = theirs[row]
            total += siblings.gains[row, column]
    return total


@inlined
def _earned(pricing: Pricing, c: int, d: int) -> float:
    """What matching c to d adds to a fragment that matches their heads."""
    edge = unsigned(len(pricing.top) + c)
    return pricing.table[c, d] - pricing.profit[c] + pricing.table[edge, d]
