"""Bipartite matching by shortest augmenting paths (the Hungarian method), in O(n²m).

Matching i to j gains match[i, j] − delete_a[i] − delete_b[j] over deleting both. The method keeps a
profit ≥ 0 for each row and a price ≥ 0 for each column, with profit[i] + price[j] ≥ gain[i, j]
everywhere, equality on matches, and zero for whatever is unmatched. Their total bounds every
matching from above and equals the value of the one found, which is therefore optimal.

A row or column that may not be deleted is in every matching, so its profit or price may be
negative. The rows are added first. Such a column that is then still free is added in the same way,
with rows and columns swapped. If there is no path to add one by, there is no matching.
"""

from typing import NamedTuple

import numpy as np

from lclr_torch.solvers.kernels.interface import FlatBatch, Kernel, example_of
from lclr_torch.solvers.outcome import FOUND, INFEASIBLE, PROVEN
from lclr_torch.solvers.plan import register
from lclr_torch.solvers.tolerance import dwarfs, largest_size, shortfall
from lclr_torch.spaces.structures.matchings import Matching
from lclr_torch.support.jit import announced, inlined, internal, lean


class Assignment(NamedTuple):
    """Room for the Hungarian method, which any problem that is no larger can reuse."""

    gains: np.ndarray  # (rows, columns), the input
    is_required: np.ndarray  # whether each row must be matched; at first none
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
        batch.status[example] = best_matching(scores, h, spec[0], spec[1])


@internal
def best_matching(scores: np.ndarray, h: np.ndarray, n: int, m: int) -> int:
    """Write h, and return its status. Both arrays have the blocks of `Matching`."""
    room = new_assignment(n, m)
    _write_net_gains(room, scores)
    if not (assign(room, n, m) and _add_columns(room, scores[n * m + n :])):
        return INFEASIBLE
    mark_matching(h, room.partner, m)
    # A huge deletion score swallows the match scores that it is subtracted from.
    size = largest_size(scores[n * m :])
    return FOUND if size > 0 and dwarfs(size, shortfall(scores, h)) else PROVEN


@lean
def _write_net_gains(room: Assignment, scores: np.ndarray) -> None:
    """What each match gains over deleting both of its ends, as far as they may be deleted."""
    n, m = room.gains.shape
    delete_a, delete_b = scores[n * m : n * m + n], scores[n * m + n :]
    for i, a in enumerate(delete_a):
        room.is_required[i] = a == -np.inf
        for j, b in enumerate(delete_b):
            saved = (a if a > -np.inf else 0.0) + (b if b > -np.inf else 0.0)
            room.gains[i, j] = scores[i * m + j] - saved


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
    gains, is_required, reached = np.empty((n, m)), np.zeros(n, np.bool_), np.empty(m, np.bool_)
    return Assignment(gains, is_required, partner, owner, profit, price, distance, via, reached)


@lean
def assign(room: Assignment, n: int, m: int) -> bool:
    """Set `room.partner` to a best matching under the leading (n, m) corner of `room.gains`.

    False if none has all the required rows.
    """
    for j in range(m):
        room.owner[j], room.price[j] = -1, 0.0
    for new in range(n):  # noqa: SIM110  (numba has no generator expressions)
        if not _add_row(room, new, m):
            return False
    return True


@internal
def _add_columns(room: Assignment, deletions: np.ndarray) -> bool:
    """Match the free columns that may not be deleted. False if that is impossible."""
    (n, m), missing = room.gains.shape, 0
    for j in range(m):
        missing += deletions[j] == -np.inf and room.owner[j] < 0
    if not missing:
        return True
    gains, is_required, _, _, _, _, distance, via, reached = new_assignment(m, n)
    for j in range(m):
        is_required[j] = deletions[j] == -np.inf
        for i in range(n):
            gains[j, i] = room.gains[i, j]
    solution = room.owner, room.partner, room.price, room.profit
    swapped = Assignment(gains, is_required, *solution, distance, via, reached)
    for j in range(m):
        if is_required[j] and room.owner[j] < 0 and not _add_row(swapped, j, n):
            return False
    return True


@lean
def _add_row(room: Assignment, new: int, m: int) -> bool:
    """Augment along the shortest path from a new row. False if there is none."""
    _, _, partner, owner, profit, price, distance, via, reached = room
    partner[new], profit[new] = -1, 0.0
    length, deleted, end = _shortest_path(room, new, m)
    if length == np.inf:
        return False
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
    return True


@inlined
def _shortest_path(room: Assignment, new: int, m: int) -> tuple[float, int, int]:
    """Dijkstra from a new row. A path ends at a free column or, if that is −1, by deleting a row.

    Returns the length, that row and that column.
    """
    gains, is_required, _, owner, profit, price, distance, via, reached = room
    for j in range(m):
        distance[j], reached[j] = np.inf, False
    row, depth, length, deleted = new, 0.0, np.inf, new
    while True:
        base = depth + profit[row]
        if base < length and not is_required[row]:
            length, deleted = base, row
        nearest, depth = -1, length
        for j in range(m):
            if reached[j]:
                continue
            if base + price[j] - gains[row, j] < distance[j]:
                distance[j], via[j] = base + price[j] - gains[row, j], row
            # While no deletion can end the search, a free column must win ties and end it.
            if distance[j] < depth or (distance[j] == depth < length == np.inf and owner[j] < 0):
                nearest, depth = j, distance[j]
        if nearest < 0 or owner[nearest] < 0:
            return depth, deleted, nearest
        reached[nearest], row = True, owner[nearest]


register(Matching, Kernel(_solve, parts_per_job=50_000))
