"""Monotone alignment by dynamic programming, in O(n · m · longest_a · longest_b).

Let best[i, j] be the top score for aligning a[:i] with b[:j]. Since matches do not cross, either
one of the last two tokens is deleted, or they end a match of p tokens with q tokens:

    best[i, j] = max(best[i−1, j] + delete_a[i−1],
                     best[i, j−1] + delete_b[j−1],
                     max over q and p of best[i−p, j−q] + match[i−p, j−q, p−1, q−1])

So best[n, m] is the optimum, and it is −inf exactly when no alignment is allowed. A tie goes to the
first of these, and to the least q and then p. Single tokens are segments of length 1.
"""

import numpy as np

from lclr_torch.solvers.kernels.interface import FlatBatch, Kernel
from lclr_torch.solvers.outcome import PROVEN
from lclr_torch.solvers.plan import register
from lclr_torch.spaces.structures.alignments import MonotoneAlignment
from lclr_torch.spaces.structures.segment_alignments import SegmentAlignment
from lclr_torch.support.jit import announced, inlined

Shape = tuple[int, int, int, int]  # n, m, longest_a and longest_b


@announced("the kernel for monotone alignment")
def _align_tokens(batch: FlatBatch, examples: np.ndarray) -> None:
    """With lengths that are constants, the loops over them are compiled away."""
    best = np.empty(_most_cells(batch, examples))
    for example in examples:
        spec = batch.specs[batch.spec_starts[example] :]
        _align(batch, example, (spec[0], spec[1], 1, 1), best)


@announced("the kernel for segment alignment")
def _align_segments(batch: FlatBatch, examples: np.ndarray) -> None:
    best = np.empty(_most_cells(batch, examples))
    for example in examples:
        spec = batch.specs[batch.spec_starts[example] :]
        _align(batch, example, (spec[0], spec[1], spec[2], spec[3]), best)


@inlined
def _most_cells(batch: FlatBatch, examples: np.ndarray) -> int:
    """The grid has at most one more cell than its example has parts."""
    most = 0
    for example in examples:
        most = max(most, batch.offsets[example + 1] - batch.offsets[example])
    return most + 1


@inlined
def _align(batch: FlatBatch, example: int, shape: Shape, best: np.ndarray) -> None:
    """Fill in the grid, and walk back from its corner."""
    start, (n, m, _, _) = batch.offsets[example], shape
    scores = batch.scores[start:]
    best[0] = 0.0
    for j in range(1, m + 1):
        best[j] = _last_step(best, scores, shape, 0, j)[0]
    for i in range(1, n + 1):
        best[i * (m + 1)] = _last_step(best, scores, shape, i, 0)[0]
        for j in range(1, m + 1):
            best[np.uint64(i * (m + 1) + j)] = _last_step(best, scores, shape, i, j)[0]
    if np.isfinite(best[n * (m + 1) + m]):
        i, j = n, m
        while i or j:
            _, part, i, j = _last_step(best, scores, shape, i, j)
            batch.h[start + part] = True
        batch.status[example] = PROVEN


@inlined
def _last_step(
    best: np.ndarray, scores: np.ndarray, shape: Shape, i: int, j: int
) -> tuple[float, int, int, int]:
    """best[i, j], the last part on the way there, and the i and j before that part."""
    n, m, longest_a, longest_b = shape
    cell, matched, match = i * (m + 1) + j, -np.inf, (0, 0, 0)
    for q in range(1, min(j, longest_b) + 1):
        for p in range(1, min(i, longest_a) + 1):
            part = (((i - p) * m + j - q) * longest_a + p - 1) * longest_b + q - 1
            value = best[np.uint64(cell - p * (m + 1) - q)] + scores[np.uint64(part)]
            if value > matched:
                matched, match = value, (part, i - p, j - q)
    delete_a = n * m * longest_a * longest_b + i - 1
    delete_b = n * m * longest_a * longest_b + n + j - 1
    above = best[np.uint64(cell - m - 1)] + scores[np.uint64(delete_a)] if i else -np.inf
    left = best[np.uint64(cell - 1)] + scores[np.uint64(delete_b)] if j else -np.inf
    top = max(max(matched, above), left)  # the cell before this one is ready last
    if above == top:
        return top, delete_a, i - 1, j
    if left == top:
        return top, delete_b, i, j - 1
    return (top, *match)


register(MonotoneAlignment, Kernel(_align_tokens, parts_per_job=200_000))
register(SegmentAlignment, Kernel(_align_segments, parts_per_job=200_000))
