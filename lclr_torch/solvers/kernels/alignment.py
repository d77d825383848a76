"""Monotone alignment by dynamic programming, in O(nm).

Let best[i, j] be the top score for aligning a[:i] with b[:j]. Since matches do not cross, the last
tokens either match each other or one of them is deleted:

    best[i, j] = max(best[i−1, j−1] + match[i−1, j−1],
                     best[i−1, j] + delete_a[i−1],
                     best[i, j−1] + delete_b[j−1])

So best[n, m] is the optimum, and it is −inf exactly when no alignment is allowed.
"""

import numpy as np

from lclr_torch.solvers.kernels.interface import PROVEN, Kernel, Problems, pair_blocks, register
from lclr_torch.spaces.structures.alignments import MonotoneAlignment
from lclr_torch.support.jit import inlined, kernel


@kernel("the kernel for monotone alignment")
def _solve(problems: Problems, examples: np.ndarray) -> None:
    table = np.empty(1024)
    for example in examples:
        start, spec = problems.offsets[example], problems.spec_starts[example]
        n, m = problems.specs[spec], problems.specs[spec + 1]
        if len(table) < (n + 1) * (m + 1):
            table = np.empty((n + 1) * (m + 1))
        best = table[: (n + 1) * (m + 1)].reshape(n + 1, m + 1)
        match, delete_a, delete_b = pair_blocks(problems.scores, start, n, m)
        _fill(best, match, delete_a, delete_b)
        if np.isfinite(best[n, m]):
            _trace(best, delete_a, delete_b, pair_blocks(problems.h, start, n, m))
            problems.status[example] = PROVEN


@inlined
def _fill(best: np.ndarray, match: np.ndarray, delete_a: np.ndarray, delete_b: np.ndarray) -> None:
    best[0, 0] = 0.0
    for j in range(len(delete_b)):
        best[0, j + 1] = best[0, j] + delete_b[j]
    for i in range(len(delete_a)):
        left = best[i + 1, 0] = best[i, 0] + delete_a[i]
        for j in range(len(delete_b)):
            from_above = max(best[i, j] + match[i, j], best[i, j + 1] + delete_a[i])
            left = best[i + 1, j + 1] = max(from_above, left + delete_b[j])


@inlined
def _trace(
    best: np.ndarray, delete_a: np.ndarray, delete_b: np.ndarray, h: tuple[np.ndarray, ...]
) -> None:
    """Walk back from the corner. A tie goes to the deletion."""
    matched, deleted_a, deleted_b = h
    i, j = len(delete_a), len(delete_b)
    while i > 0 or j > 0:
        if i > 0 and best[i, j] == best[i - 1, j] + delete_a[i - 1]:
            i -= 1
            deleted_a[i] = True
        elif j > 0 and best[i, j] == best[i, j - 1] + delete_b[j - 1]:
            j -= 1
            deleted_b[j] = True
        else:
            i, j = i - 1, j - 1
            matched[i, j] = True


register(MonotoneAlignment, Kernel(_solve, parts_per_job=200_000))
