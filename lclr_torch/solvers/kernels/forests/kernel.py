"""From an example's flat scores to the search, and back."""

import numpy as np

from lclr_torch.solvers.engine import Refusal
from lclr_torch.solvers.kernels.assignment import mark_matching
from lclr_torch.solvers.kernels.forests.gains import new_forest, new_forests
from lclr_torch.solvers.kernels.forests.rounding import FLOOR, new_incumbent
from lclr_torch.solvers.kernels.forests.rows import rules_of
from lclr_torch.solvers.kernels.forests.search import prove
from lclr_torch.solvers.kernels.interface import FlatBatch, Kernel, example_of
from lclr_torch.solvers.outcome import FOUND, PROVEN
from lclr_torch.solvers.plan import register
from lclr_torch.solvers.routing import Routing
from lclr_torch.solvers.tolerance import dwarfs, shortfall
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.spaces.program import Program, unconstrained
from lclr_torch.spaces.space import Space
from lclr_torch.spaces.structures.graph_rows import graphs_of, mark_edges
from lclr_torch.spaces.structures.graphs import GraphMatching
from lclr_torch.support.jit import announced, compiled

# The budget counts work, not time, so that the answer does not depend on the machine's load.
_WORK_PER_SECOND = 1e9
_WORK_PER_NODE_SQUARED = 2e6  # a few seconds for a pair of sentences
_NO_ROWS = unconstrained(0)


@announced("the kernel for matching trees", takes="up to a minute")
def _solve(batch: FlatBatch, examples: np.ndarray, added: Program) -> None:
    for example in examples:
        scores, h, spec = example_of(batch, example)
        if not _are_forests(spec):
            continue
        graphs = graphs_of(spec)
        n, m = graphs.n, graphs.m
        forests, best = new_forests(graphs, scores), new_incumbent(n, m)
        if not forests.unit < np.inf:
            continue
        work = min(_WORK_PER_NODE_SQUARED * (n + m + 1) ** 2, _WORK_PER_SECOND * batch.seconds)
        closed = prove(forests, rules_of(forests, scores, added), best, work, batch.stop)
        if best.value[0] > FLOOR:
            mark_matching(h, best.partner, m)
            mark_edges(spec, h)
            drowned = dwarfs(forests.largest, shortfall(scores, h))
            batch.status[example] = PROVEN if closed and not drowned else FOUND


@compiled
def _are_forests(spec: np.ndarray) -> bool:
    graphs = graphs_of(spec)
    a, b = new_forest(graphs.n, graphs.edges_a), new_forest(graphs.m, graphs.edges_b)
    return len(a.order) == graphs.n and len(b.order) == graphs.m


class _Search(Kernel):
    """It takes the added rows too, and so gets an example that has any alone."""

    ignores_rows = False

    def run(self, batch: FlatBatch, spaces: SpaceBatch, examples: np.ndarray) -> None:
        self.solve(batch, examples, spaces[examples[0]].added or _NO_ROWS)

    def jobs(self, spaces: SpaceBatch, examples: np.ndarray) -> list[np.ndarray]:
        has_rows = spaces.has_rows[examples]
        return [*super().jobs(spaces, examples[~has_rows]), *examples[has_rows, None]]

    def is_brief(self, spaces: SpaceBatch) -> bool:
        return False

    def routing(self, space: Space, solver: str) -> Routing | Refusal:
        if not _are_forests(space.spec):
            return "the kernel for graphs takes only forests"
        return super().routing(space, solver)


register(GraphMatching, _Search(_solve, parts_per_job=5_000))
