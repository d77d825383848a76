"""The partition function of monotone alignment, and its marginals, in O(nm).

The edit grid has a path for every order of the deletions between two matches. To count each
alignment once, a deletion from a may not follow a deletion from b. Let total[i, j] sum exp(score)
over the alignments of a[:i] with b[:j], and ready[i, j] over those that do not end by deleting b:

    ready[i, j] = total[i−1, j−1] · match[i−1, j−1] + ready[i−1, j] · delete_a[i−1]
    total[i, j] = ready[i, j] + total[i, j−1] · delete_b[j−1]

The tables hold logarithms. One unit of probability then flows back from total[n, m], dividing at
each sum in proportion to its addends, and what passes through a part is that part's marginal.
"""

from math import exp

import numpy as np

from lclr_torch.errors import UnsupportedError
from lclr_torch.solvers.kernels.interface import pair_blocks
from lclr_torch.spaces.alignments import MonotoneAlignment
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.spaces.jit import inlined, kernel
from lclr_torch.spaces.space import Space

NO_SUM = (
    "model=sum adds up all of an example's structures, which is tractable for a monotone alignment "
    "with no added constraint, and not for {}. model=linear takes the best one, on any space"
)

Blocks = tuple[np.ndarray, ...]


def check_summable(space: Space) -> None:
    if not isinstance(space.structure, MonotoneAlignment) or space.added is not None:
        raise UnsupportedError(NO_SUM.format(space))


def log_partition(
    spaces: SpaceBatch, scores: np.ndarray, *, marginals: bool
) -> tuple[np.ndarray, np.ndarray]:
    """log Σ_h exp(scores · h) of each example and, if asked for, each part's P(h = 1), flat."""
    for space in spaces.distinct:
        check_summable(space)
    if spaces.allowed is not None:
        scores = np.where(spaces.allowed, scores, -np.inf)
    shares = np.zeros(len(scores) if marginals else 0)
    return _sum_all(scores, spaces.offsets, spaces.layouts["match"].shapes, shares), shares


@kernel("the sum over monotone alignments")
def _sum_all(
    scores: np.ndarray, offsets: np.ndarray, shapes: np.ndarray, marginals: np.ndarray
) -> np.ndarray:
    log_z = np.empty(len(shapes))
    for example in range(len(shapes)):
        start, n, m = offsets[example], shapes[example, 0], shapes[example, 1]
        own = pair_blocks(scores, start, n, m)
        ready, total = np.empty((n + 1, m + 1)), np.empty((n + 1, m + 1))
        _fill(ready, total, own)
        log_z[example] = total[n, m]
        if len(marginals) and np.isfinite(total[n, m]):
            flows = np.zeros((2, n + 1, m + 1))
            _flow_back(ready, total, own, flows, pair_blocks(marginals, start, n, m))
    return log_z


@inlined
def _fill(ready: np.ndarray, total: np.ndarray, scores: Blocks) -> None:
    match, delete_a, delete_b = scores
    for i in range(len(delete_a) + 1):
        total[i, 0] = ready[i, 0] = ready[i - 1, 0] + delete_a[i - 1] if i else 0.0
        for j in range(1, len(delete_b) + 1):
            ready[i, j] = -np.inf
            if i:
                matched = total[i - 1, j - 1] + match[i - 1, j - 1]
                ready[i, j] = np.logaddexp(matched, ready[i - 1, j] + delete_a[i - 1])
            total[i, j] = np.logaddexp(ready[i, j], total[i, j - 1] + delete_b[j - 1])


@inlined
def _flow_back(
    ready: np.ndarray, total: np.ndarray, scores: Blocks, flows: np.ndarray, marginals: Blocks
) -> None:
    match, delete_a, delete_b = scores
    matched, deleted_a, deleted_b = marginals
    into_ready, into_total = flows[0], flows[1]
    into_total[-1, -1] = 1.0
    for i in range(len(delete_a), -1, -1):
        for j in range(len(delete_b), -1, -1):
            flow = into_total[i, j]
            if flow > 0:
                into_ready[i, j] += flow * exp(ready[i, j] - total[i, j])
                if j:
                    share = flow * exp(total[i, j - 1] + delete_b[j - 1] - total[i, j])
                    deleted_b[j - 1] += share
                    into_total[i, j - 1] += share
            flow = into_ready[i, j]
            if i and flow > 0:
                share = flow * exp(ready[i - 1, j] + delete_a[i - 1] - ready[i, j])
                deleted_a[i - 1] += share
                into_ready[i - 1, j] += share
                if j:
                    share = flow * exp(total[i - 1, j - 1] + match[i - 1, j - 1] - ready[i, j])
                    matched[i - 1, j - 1] = share
                    into_total[i - 1, j - 1] += share
