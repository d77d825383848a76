"""Monotone alignment: a matching whose matches do not cross."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from lclr_torch.spaces.diagram import FIRST_PART, TRUE, Diagram, put, trimmed
from lclr_torch.spaces.program import Program, intersect, program_from
from lclr_torch.spaces.space import Space
from lclr_torch.spaces.structure import shared_space
from lclr_torch.spaces.structures.matchings import Matching, partner_rows, with_matches
from lclr_torch.support.checks import whole_number
from lclr_torch.support.jit import compiled, signed


@dataclass(frozen=True)
class MonotoneAlignment(Matching):
    def program(self, scores: np.ndarray, added: Program | None) -> Program:
        rows = _flow_rows(self.n, self.m)
        if added is not None:
            return rows
        # No rule needs a match that gains nothing over deleting its two ends.
        n, cells = self.n, self.n * self.m
        deleted = np.add.outer(scores[cells : cells + n], scores[cells + n :])
        upper = rows.upper.copy()
        upper[:cells] = scores[:cells] > deleted.ravel()
        return rows._replace(upper=upper)

    def exact_rows(self) -> Program:
        flow = _flow_rows(self.n, self.m)
        return flow._replace(integral=np.ones_like(flow.integral))

    def diagram(self, max_nodes: int) -> Diagram:
        return trimmed(edit_grid(self.n, self.m, 1, 1))


def monotone_alignment(n: int, m: int, allowed: ArrayLike | None = None) -> Space:
    """Matchings of n tokens to m tokens that keep their order.

    The blocks are `match` (n, m), `delete_a` (n,) and `delete_b` (m,). The kernel costs O(nm).

    Args:
        allowed: (n, m) boolean; False forbids that match.
    """
    n, m = whole_number("n", n, 0), whole_number("m", m, 0)
    return with_matches(shared_space(MonotoneAlignment(n, m)), allowed)


@compiled
def edit_grid(n: int, m: int, longest_a: int, longest_b: int) -> Diagram:
    """The diagram of alignments whose matches are segments up to these lengths.

    The grid has a path for every order of the deletions between two matches. To derive each
    alignment once, a deletion from a may not follow a deletion from b. Let total[i, j] be the
    alignments of a[:i] with b[:j], and ready[i, j] those that do not end by deleting from b.
    With a term for each two lengths p and q:

        ready[i, j] = match[i−p, j−q, p−1, q−1] · total[i−p, j−q]  ∪  delete_a[i−1] · ready[i−1, j]
        total[i, j] = ready[i, j]  ∪  delete_b[j−1] · total[i, j−1]
    """
    delete_a = FIRST_PART + n * m * longest_a * longest_b
    delete_b, first = delete_a + n, delete_a + n + m
    children, k = np.empty((first + 2 * n * m, 3), np.uint32), 0
    ready, total = np.zeros((n + 1, m + 1), np.uint32), np.zeros((n + 1, m + 1), np.uint32)
    ready[0, 0] = TRUE
    for i in range(n + 1):
        for j in range(m + 1):
            for p in range(1, min(i, longest_a) + 1):
                for q in range(1, min(j, longest_b) + 1):
                    match = (((i - p) * m + j - q) * longest_a + p - 1) * longest_b + q - 1
                    put(children, k, ready[i, j], FIRST_PART + match, total[i - p, j - q])
                    ready[i, j], k = first + k, k + 1
            if i:
                put(children, k, ready[i, j], delete_a + i - 1, ready[i - 1, j])
                ready[i, j], k = first + k, k + 1
            total[i, j] = ready[i, j]
            if j:
                put(children, k, ready[i, j], delete_b + j - 1, total[i, j - 1])
                total[i, j], k = first + k, k + 1
    return Diagram(children[:k], first, signed(total[n, m]))


@lru_cache(maxsize=512)
def _flow_rows(n: int, m: int) -> Program:
    """One unit of flow through the edit grid, whose diagonal arcs are the matches.

    The rows form a network matrix, so the LP is integral. A node may pass on less than it gets:
    then "match nothing" is a feasible vertex, and the simplex method needs no first phase.
    """
    partners = partner_rows(n, m)
    if n < 2 or m < 2:
        return partners
    n_parts = len(partners.lower)
    node = np.arange(n * m).reshape(n, m)
    step_from = np.concatenate([node[:-1].ravel(), node[:, :-1].ravel()])
    step_to = np.concatenate([node[1:].ravel(), node[:, 1:].ravel()])
    steps = n_parts + np.arange(len(step_from))

    def incidence(nodes: list[np.ndarray], arcs: list[np.ndarray]) -> sparse.coo_array:
        at = np.concatenate(nodes), np.concatenate(arcs)
        return sparse.coo_array((np.ones(len(at[0])), at), (n * m, n_parts + len(steps)))

    leaving = incidence([node.ravel(), step_from], [node.ravel(), steps])
    entering = incidence([node[1:, 1:].ravel(), step_to], [node[:-1, :-1].ravel(), steps])
    supply = node.ravel() == 0
    is_part = np.arange(n_parts + len(steps)) < n_parts
    flow = program_from(leaving - entering, -np.inf, supply, integral=is_part)
    rows = intersect([partners, flow], n_parts)
    # The flow implies this bound. Without it, presolve can drop the partner rows.
    rows.lower[n * m : n_parts] = -np.inf
    return rows
