"""Monotone alignment: a matching whose matches do not cross."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from lclr_torch.spaces.matchings import Matching, masked, partner_rows, shared_space
from lclr_torch.spaces.program import Program, intersect, program_from
from lclr_torch.spaces.space import Space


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


def monotone_alignment(n: int, m: int, allowed: ArrayLike | None = None) -> Space:
    """Matchings of n tokens to m tokens that keep their order.

    The blocks are `match` (n, m), `delete_a` (n,) and `delete_b` (m,). The kernel costs O(nm).

    Args:
        allowed: (n, m) boolean; False forbids that match.
    """
    return masked(shared_space(MonotoneAlignment(n, m)), allowed)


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
    rows = intersect(partners, flow, n_parts)
    # The flow implies this bound. Without it, presolve can drop the partner rows.
    rows.lower[n * m : n_parts] = -np.inf
    return rows
