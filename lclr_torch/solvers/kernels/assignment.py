"""Bipartite matching by shortest augmenting paths (the Hungarian method), in O(n²m).

Matching i to j gains match[i, j] − delete_a[i] − delete_b[j] over deleting both. The method keeps a
profit ≥ 0 for each row and a price ≥ 0 for each column, with profit[i] + price[j] ≥ gain[i, j]
everywhere, equality on matches, and zero for whatever is unmatched. Their total bounds every
matching from above and equals the value of the one found, which is therefore optimal.
"""

import numpy as np
from numba import njit

from lclr_torch.solvers.kernels.interface import Kernel, Problems, pair_blocks
from lclr_torch.solvers.tolerance import dwarfs, shortfall


@njit(cache=True, nogil=True)
def _solve(problems: Problems, examples: np.ndarray) -> None:
    for example in examples:
        start, stop = problems.offsets[example], problems.offsets[example + 1]
        spec = problems.spec_starts[example]
        n, m = problems.specs[spec], problems.specs[spec + 1]
        scores, h = problems.scores[start:stop], problems.h[start:stop]
        penalty = forbidden_penalty(scores)
        partner, _ = assign(net_gains(pair_blocks(scores, 0, n, m), penalty))
        mark_matching(pair_blocks(h, 0, n, m), partner)
        # A huge deletion score swallows the match scores that it is subtracted from.
        gap = shortfall(scores, h)
        problems.proven[example] = gap < np.inf and not dwarfs(scores[n * m :], gap)


@njit(cache=True, nogil=True)
def forbidden_penalty(scores: np.ndarray) -> float:
    """A finite stand-in for a forbidden deletion.

    Any value relaxes the problem, so an optimum that makes no forbidden deletion is the true one.
    """
    largest = 0.0
    for score in scores:
        largest = max(largest, score)
    return -100.0 * (largest if largest > 0 else 1.0)


@njit(cache=True, nogil=True)
def net_gains(blocks: tuple[np.ndarray, ...], penalty: float) -> np.ndarray:
    """What each match gains over deleting both of its ends."""
    match, delete_a, delete_b = blocks
    gains = np.empty(match.shape)
    for i, a in enumerate(delete_a):
        for j, b in enumerate(delete_b):
            saved = (a if a > -np.inf else penalty) + (b if b > -np.inf else penalty)
            gains[i, j] = match[i, j] - saved
    return gains


@njit(cache=True, nogil=True)
def mark_matching(h: tuple[np.ndarray, ...], partner: np.ndarray) -> None:
    """Write the matching in which row i has the column partner[i], or −1, into clear blocks."""
    matched, deleted_a, deleted_b = h
    deleted_b[:] = True
    for i, j in enumerate(partner):
        deleted_a[i] = j < 0
        if j >= 0:
            matched[i, j], deleted_b[j] = True, False


@njit(cache=True, nogil=True)
def assign(gains: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's column in a best matching (−1 for none), and the columns' prices."""
    n, m = gains.shape
    partner, owner = np.full(n, -1), np.full(m, -1)
    profit, price = np.zeros(n), np.zeros(m)
    distance, via, reached = np.empty(m), np.empty(m, np.int64), np.empty(m, np.bool_)
    for new in range(n):
        # Dijkstra from the new row. A path ends at a free column, or by deleting a row on it.
        distance[:], reached[:] = np.inf, False
        row, depth = new, 0.0
        length, deleted, end = np.inf, new, -1
        while True:
            if depth + profit[row] < length:
                length, deleted = depth + profit[row], row
            nearest = _relax(gains, row, depth + profit[row], price, distance, via, reached)
            if nearest < 0 or distance[nearest] >= length:
                break
            if owner[nearest] < 0:
                length, end = distance[nearest], nearest
                break
            reached[nearest] = True
            row, depth = owner[nearest], distance[nearest]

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
    return partner, price


@njit(cache=True, nogil=True, inline="always")
def _relax(
    gains: np.ndarray,
    row: int,
    base: float,
    price: np.ndarray,
    distance: np.ndarray,
    via: np.ndarray,
    reached: np.ndarray,
) -> int:
    """Try `row` as the way to each column not yet reached; return the nearest of them, or −1."""
    nearest, least = -1, np.inf
    for j in range(len(price)):
        if reached[j]:
            continue
        through_row = base + price[j] - gains[row, j]
        if through_row < distance[j]:
            distance[j], via[j] = through_row, row
        if distance[j] < least:
            nearest, least = j, distance[j]
    return nearest


KERNEL = Kernel(_solve, parts_per_job=50_000)
