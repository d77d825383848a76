"""Monotone alignment of segments by dynamic programming, in O(n · m · longest_a · longest_b).

Let best[i, j] be the top score for aligning a[:i] with b[:j]. Since matches do not cross, either
one of the last two tokens is deleted, or they end a match of p tokens with q tokens:

    best[i, j] = max(best[i−1, j] + delete_a[i−1],
                     best[i, j−1] + delete_b[j−1],
                     max over q and p of best[i−p, j−q] + match[i−p, j−q, p−1, q−1])

So best[n, m] is the optimum. A tie goes to the first of these, and to the least q and then p.
"""

import numpy as np

from lclr_torch.solvers.kernels.interface import PROVEN, Kernel, Problems, register
from lclr_torch.spaces.structures.segment_alignments import SegmentAlignment
from lclr_torch.support.jit import inlined, kernel


@kernel("the kernel for segment alignment")
def _solve(problems: Problems, examples: np.ndarray) -> None:
    best, last_part, previous = np.empty(0), np.empty(0, np.int64), np.empty(0, np.int64)
    for example in examples:
        start, spec = problems.offsets[example], problems.specs[problems.spec_starts[example] :]
        cells = (spec[0] + 1) * (spec[1] + 1)
        if len(best) < cells:
            best, last_part = np.empty(cells), np.empty(cells, np.int64)
            previous = np.empty(cells, np.int64)
        _fill(problems.scores[start:], spec, best, last_part, previous)
        cell = cells - 1
        if np.isfinite(best[cell]):
            while cell:
                problems.h[start + last_part[cell]] = True
                cell = previous[cell]
            problems.status[example] = PROVEN


@inlined
def _fill(
    scores: np.ndarray,
    spec: np.ndarray,
    best: np.ndarray,
    last_part: np.ndarray,
    previous: np.ndarray,
) -> None:
    """Cell (i, j) is number i · (m + 1) + j. Each gets its last part and the cell before that."""
    n, m, longest_a, longest_b = spec[0], spec[1], spec[2], spec[3]
    delete_a = n * m * longest_a * longest_b
    for i in range(n + 1):
        for j in range(m + 1):
            cell = i * (m + 1) + j
            top, part, before = (-np.inf if cell else 0.0), 0, 0
            if i:
                part, before = delete_a + i - 1, cell - m - 1
                top = best[before] + scores[part]
            value = best[cell - 1] + scores[delete_a + n + j - 1] if j else -np.inf
            if value > top:
                top, part, before = value, delete_a + n + j - 1, cell - 1
            for q in range(1, min(j, longest_b) + 1):
                for p in range(1, min(i, longest_a) + 1):
                    match = (((i - p) * m + j - q) * longest_a + p - 1) * longest_b + q - 1
                    value = best[cell - p * (m + 1) - q] + scores[match]
                    if value > top:
                        top, part, before = value, match, cell - p * (m + 1) - q
            best[cell], last_part[cell], previous[cell] = top, part, before


register(SegmentAlignment, Kernel(_solve, parts_per_job=200_000))
