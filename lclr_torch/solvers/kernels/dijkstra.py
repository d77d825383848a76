"""The best simple path where no score is positive, by Dijkstra's algorithm with a binary heap.

A step costs what its edge and the node that it enters lose. No step gains, so the best walk visits
no node twice. The two ends are on every path, and so may have any score.
"""

from heapq import heappop, heappush

import numpy as np

from lclr_torch.solvers.kernels.interface import FlatBatch, Kernel, example_of
from lclr_torch.solvers.outcome import INFEASIBLE, PROVEN
from lclr_torch.solvers.plan import register
from lclr_torch.solvers.routing import Routing
from lclr_torch.spaces.space import Space
from lclr_torch.spaces.structures.simple_paths import SimplePath
from lclr_torch.support.jit import announced, internal


class _Dijkstra(Kernel):
    def routing(self, space: Space, solver: str) -> Routing:
        return Routing(
            "kernel",
            "SimplePath has Dijkstra's kernel; an example with a positive score goes on to a "
            "diagram if the graph is narrow, and otherwise to highs",
        )


@announced("the kernel for shortest paths")
def _solve(batch: FlatBatch, examples: np.ndarray) -> None:
    for example in examples:
        scores, h, spec = example_of(batch, example)
        n_edges, source, target = spec[1], spec[2], spec[3]
        gains = 0
        for part in range(len(scores)):
            gains += (scores[part] > 0) & (part != n_edges + source) & (part != n_edges + target)
        if not gains:
            has_ends = min(scores[n_edges + source], scores[n_edges + target]) > -np.inf
            batch.status[example] = PROVEN if has_ends and _search(spec, scores, h) else INFEASIBLE


@internal
def _search(spec: np.ndarray, scores: np.ndarray, h: np.ndarray) -> bool:
    n_nodes, n_edges, source, target = spec[0], spec[1], spec[2], spec[3]
    starts, arcs = spec[5:], spec[6 + n_nodes :]
    costs, before = np.full(n_nodes, np.inf), np.empty((n_nodes, 2), np.int64)
    costs[source], heap = 0.0, [(0.0, source)]
    while heap and heap[0][1] != target:
        cost, node = heappop(heap)
        for arc in range(starts[node], starts[node + 1] if cost == costs[node] else 0):
            head, edge = arcs[2 * arc], arcs[2 * arc + 1]
            onward = cost - scores[edge] - (scores[n_edges + head] if head != target else 0.0)
            if onward < costs[head]:
                costs[head], before[head, 0], before[head, 1] = onward, node, edge
                heappush(heap, (onward, head))
    if not heap:
        return False
    node, h[n_edges + source] = target, True
    while node != source:
        h[n_edges + node] = h[before[node, 1]] = True
        node = before[node, 0]
    return True


register(SimplePath, _Dijkstra(_solve, parts_per_job=500_000))
