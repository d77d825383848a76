"""From an example's flat scores to the search, and back."""

import numpy as np

from lclr_torch.solvers.kernels.assignment import mark_matching
from lclr_torch.solvers.kernels.forests.problem import new_forest, new_problem
from lclr_torch.solvers.kernels.forests.rounding import FLOOR, new_incumbent
from lclr_torch.solvers.kernels.forests.rows import rules_of
from lclr_torch.solvers.kernels.forests.search import prove
from lclr_torch.solvers.kernels.interface import FOUND, PROVEN, Kernel, Problems, register
from lclr_torch.solvers.tolerance import dwarfs, shortfall
from lclr_torch.spaces.program import Program
from lclr_torch.spaces.structures.graph_rows import graphs_of, mark_edges
from lclr_torch.spaces.structures.graphs import GraphMatching
from lclr_torch.support.jit import kernel

# The budget counts work, not time, so that the answer does not depend on the machine's load.
_WORK_PER_SECOND = 1e9
_WORK_PER_NODE_SQUARED = 2e6  # a few seconds for a pair of sentences


@kernel("the kernel for matching trees", takes="up to a minute")
def _solve(problems: Problems, examples: np.ndarray, added: Program) -> None:
    for example in examples:
        start, stop = problems.offsets[example], problems.offsets[example + 1]
        scores, h = problems.scores[start:stop], problems.h[start:stop]
        spec = problems.specs[problems.spec_starts[example] :]
        graphs = graphs_of(spec)
        n, m = graphs.n, graphs.m
        a, b = new_forest(n, graphs.edges_a), new_forest(m, graphs.edges_b)
        if len(a.order) < n or len(b.order) < m:
            continue
        problem, best = new_problem(graphs, a, b, scores), new_incumbent(n, m)
        if not problem.unit < np.inf:
            continue
        work = min(_WORK_PER_NODE_SQUARED * (n + m + 1) ** 2, _WORK_PER_SECOND * problems.seconds)
        closed = prove(problem, rules_of(problem, scores, added), best, work, problems.stop)
        if best.value[0] > FLOOR:
            mark_matching(h, best.partner, m)
            mark_edges(spec, h)
            drowned = dwarfs(problem.largest, shortfall(scores, h))
            problems.status[example] = PROVEN if closed and not drowned else FOUND


register(GraphMatching, Kernel(_solve, parts_per_job=5_000, searches=True))
