"""Bipartite matching by shortest augmenting paths (the Hungarian method), in O(n²m).

Matching i to j gains match[i, j] − delete_a[i] − delete_b[j] over deleting both. The method keeps a
profit ≥ 0 for each row and a price ≥ 0 for each column, with profit[i] + price[j] ≥ gain[i, j]
everywhere, equality on matches, and zero for whatever is unmatched. Their total bounds every
matching from above and equals the value of the one found, which is therefore optimal.
"""

from typing import NamedTuple

import numpy as np

from lclr_torch.solvers.kernels.interface import FlatBatch, Kernel, example_of
from lclr_torch.solvers.outcome import FOUND, PROVEN
from lclr_torch.solvers.plan import register
from lclr_torch.solvers.tolerance import dwarfs, largest_size, shortfall
from lclr_torch.spaces.structures.matchings import Matching
from lclr_torch.support.jit import announced, inlined, internal, lean


class Assignment(NamedTuple):
    """Room for the Hungarian method, which any problem that is no larger can reuse."""

    gains: np.ndarray  # (rows, columns), the input
    partner: np.ndarray  # each row's column or −1, the output
    owner: np.ndarray  # each column's row or −1
    profit: np.ndarray
    price: np.ndarray
    distance: np.ndarray
    via: np.ndarray
    reached: np.ndarray


@announced("the kernel for matching")
def _solve(batch: FlatBatch, examples: np.ndarray) -> None:
    for example in examples:
        scores, h, spec = example_of(batch, example)
        n, m = spec[0], spec[1]
        room = new_assignment(n, m)
        _write_net_gains(room.gains, scores)
        assign(room, n, m)
        mark_matching(h, room.partner, m)
        # A huge deletion score swallows the match scores that it is subtracted from.
        gap = shortfall(scores, h)
        if gap < np.inf:
            drowned = dwarfs(largest_size(scores[n * m :]), gap)
            batch.status[example] = FOUND if drowned else PROVEN


@lean
def _write_net_gains(gains: np.ndarray, scores: np.ndarray) -> None:
    """What each match gains over deleting both of its ends.

    A finite penalty stands in for a forbidden deletion. Any value relaxes the problem, so an
    optimum that makes no forbidden deletion is the true one.
    """
    (n, m), largest = gains.shape, 0.0
    for score in scores:
        largest = max(largest, score)
    penalty = -100.0 * (largest if largest > 0 else 1.0)
    delete_a, delete_b = scores[n * m : n * m + n], scores[n * m + n :]
    for i, a in enumerate(delete_a):
        for j, b in enumerate(delete_b):
            saved = (a if a > -np.inf else penalty) + (b if b > -np.inf else penalty)
            gains[i, j] = scores[i * m + j] - saved


@lean
def mark_matching(h: np.ndarray, partner: np.ndarray, m: int) -> None:
    """Write `match` and the deletions, given each row's column or −1."""
    n = len(partner)
    h[: n * m] = False
    h[n * m : n * m + n + m] = True
    for i, j in enumerate(partner):
        if j >= 0:
            h[i * m + j] = True
            h[n * m + i] = h[n * m + n + j] = False


@internal
def new_assignment(n: int, m: int) -> Assignment:
    partner, owner, via = np.empty(n, np.int64), np.empty(m, np.int64), np.empty(m, np.int64)
    profit, price, distance = np.empty(n), np.empty(m), np.empty(m)
    reached = np.empty(m, np.bool_)
    return Assignment(np.empty((n, m)), partner, owner, profit, price, distance, via, reached)


@lean
def assign(room: Assignment, n: int, m: int) -> None:
    """Set `room.partner` to a best matching under the leading (n, m) corner of `room.gains`."""
    _, partner, owner, profit, price, distance, via, reached = room
    for j in range(m):
        owner[j], price[j] = -1, 0.0
    for new in range(n):
        partner[new], profit[new] = -1, 0.0
        length, deleted, end = _shortest_path(room, new, m)
        profit[new] = -length
        for j in range(m):
            if reached[j]:
                price[j] += length - distance[j]
                profit[owner[j]] -= length - distance[j]
        if end < 0:
            end, partner[deleted] = partner[deleted], -1
        while end >= 0:
            row = owner[end] = via[end]
            end, partner[row] = partner[row], end


@inlined
def _shortest_path(room: Assignment, new: int, m: int) -> tuple[float, int, int]:
    """Dijkstra from a new row. A path ends at a free column or, if that is −1, by deleting a row.

    Returns the length, that row and that column.
    """
    gains, _, owner, profit, price, distance, via, reached = room
    for j in range(m):
        distance[j], reached[j] = np.inf, False
    row, depth, length, deleted = new, 0.0, np.inf, new
    while True:
        base = depth + profit[row]
        if base < length:
            length, deleted = base, row
        nearest, depth = -1, length
        for j in range(m):
            if reached[j]:
                continue
            if base + price[j] - gains[row, j] < distance[j]:
                distance[j], via[j] = base + price[j] - gains[row, j], row
            if distance[j] < depth:
                nearest, depth = j, distance[j]
        if nearest < 0 or owner[nearest] < 0:
            return depth, deleted, nearest
        reached[nearest], row = True, owner[nearest]


register(Matching, Kernel(_solve, parts_per_job=50_000))
