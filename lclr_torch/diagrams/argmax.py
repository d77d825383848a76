"""The best structure of a diagram, by the max-plus pass

    best[node] = max(best[low], best[left] + best[right])

which is optimal because every structure of a node comes from one of these two sides. A tie goes to
`low`. Examples that share a diagram take the pass together, one in each lane of a vector.
"""

from collections.abc import Callable
from threading import Event

import numpy as np

from lclr_torch.diagrams.cache import diagram_of, groups_of
from lclr_torch.solvers.kernels.interface import INFEASIBLE, PROVEN
from lclr_torch.solvers.workers import run_jobs
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.spaces.diagram import FALSE, FIRST_PART, LEFT, LOW, RIGHT, TRUE, Diagram
from lclr_torch.spaces.space import Space
from lclr_torch.support.jit import inlined, kernel, unsigned
from lclr_torch.support.simd import VECTOR_WIDTH, max_plus

_EXAMPLES_PER_JOB = 512
_FEWEST_IN_LANES = 3
_MOST_NODES_IN_LANES = 2_000_000  # of 64 bytes each


def run_diagrams(
    spaces: SpaceBatch,
    scores: np.ndarray,
    h: np.ndarray,
    status: np.ndarray,
    *,
    workers: int,
    waiting: Callable[[], None],
) -> None:
    """Fill in h and `status` for the unproven examples whose space has a small diagram."""

    def run(job: tuple[Space, np.ndarray], _: Event | None = None) -> None:
        if isinstance(diagram := diagram_of(job[0]), Diagram):
            best_structures(diagram, scores, spaces.offsets, job[1], h, status)

    jobs = [
        (space, examples[start : start + _EXAMPLES_PER_JOB])
        for space, examples in groups_of(spaces, (status < PROVEN).nonzero()[0])
        for start in range(0, len(examples), _EXAMPLES_PER_JOB)
    ]
    if min(workers, len(jobs)) > 1:
        run_jobs(run, jobs, workers, waiting)
        return
    for job in jobs:
        waiting()
        run(job)


@kernel("the argmax of a decision diagram")
def best_structures(
    diagram: Diagram,
    scores: np.ndarray,
    offsets: np.ndarray,
    examples: np.ndarray,
    h: np.ndarray,
    status: np.ndarray,
) -> None:
    children, first = diagram.children, diagram.first
    n_nodes, n_parts = first + len(children), first - FIRST_PART
    in_lanes = len(examples) >= _FEWEST_IN_LANES and n_nodes <= _MOST_NODES_IN_LANES
    lanes = VECTOR_WIDTH if in_lanes else 1
    best, stack = np.empty((n_nodes, lanes)), np.empty(n_parts + 1, np.uint32)
    best[FALSE], best[TRUE] = -np.inf, 0.0
    for start in range(0, len(examples), lanes):
        for lane in range(lanes):  # spare lanes repeat the last example
            own = scores[offsets[examples[min(start + lane, len(examples) - 1)]] :]
            for part in range(unsigned(n_parts)):
                best[unsigned(FIRST_PART + part), unsigned(lane)] = own[part]
        if in_lanes:
            for row in range(unsigned(len(children))):
                low, left, right = children[row, LOW], children[row, LEFT], children[row, RIGHT]
                max_plus(best, first + row, low, left, right)
        else:
            _fill_best(diagram, best.reshape(n_nodes))
        for lane, example in enumerate(examples[start : start + lanes]):
            own_h = h[offsets[example] : offsets[example + 1]]
            own_h[:] = False
            status[example] = PROVEN if best[diagram.root, lane] > -np.inf else INFEASIBLE
            if status[example] == PROVEN:
                _trace(diagram, best, unsigned(lane), stack, own_h)


@inlined
def _fill_best(diagram: Diagram, best: np.ndarray) -> None:
    """The pass for one example, whose scores are in place."""
    children, inner = diagram.children, best[diagram.first :]
    for row in range(unsigned(len(children))):
        joined = best[children[row, LEFT]] + best[children[row, RIGHT]]
        inner[row] = max(best[children[row, LOW]], joined)


@inlined
def _trace(diagram: Diagram, best: np.ndarray, lane: int, stack: np.ndarray, h: np.ndarray) -> None:
    children, first = diagram.children, unsigned(diagram.first)
    stack[0], depth = diagram.root, 1
    while depth:
        node, depth = stack[depth - 1], depth - 1
        while node >= first:
            row = unsigned(node - first)
            if best[node, lane] == best[children[row, LOW], lane]:
                node = children[row, LOW]
                continue
            left, node = children[row, LEFT], children[row, RIGHT]
            if left >= first:
                stack[depth], depth = left, depth + 1
            elif left >= FIRST_PART:
                h[unsigned(left - FIRST_PART)] = True
