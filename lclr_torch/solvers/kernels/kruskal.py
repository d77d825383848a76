"""The best spanning tree, by Kruskal's algorithm: take each edge, best first, that closes no cycle.

Forests are a matroid, so this greedy choice is optimal.
"""

import numpy as np

from lclr_torch.solvers.kernels.interface import FlatBatch, Kernel, example_of
from lclr_torch.solvers.outcome import INFEASIBLE, PROVEN
from lclr_torch.solvers.plan import register
from lclr_torch.spaces.structures.edges import root_of
from lclr_torch.spaces.structures.spanning_trees import SpanningTree
from lclr_torch.support.jit import announced


@announced("the kernel for spanning trees")
def _solve(batch: FlatBatch, examples: np.ndarray) -> None:
    for example in examples:
        scores, h, spec = example_of(batch, example)
        parents, missing = np.arange(spec[0]), spec[0] - 1
        for edge in np.argsort(-scores, kind="mergesort"):
            a, b = root_of(parents, spec[2 + 2 * edge]), root_of(parents, spec[3 + 2 * edge])
            if a != b and scores[edge] > -np.inf:
                parents[a], h[edge], missing = b, True, missing - 1
        batch.status[example] = INFEASIBLE if missing else PROVEN


register(SpanningTree, Kernel(_solve, parts_per_job=200_000))
