"""Graph matching: a matching of nodes, in which two edges match exactly when their ends do."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from lclr_torch.errors import LCLRError
from lclr_torch.spaces.program import Program
from lclr_torch.spaces.space import Blocks, Space
from lclr_torch.spaces.structures.edges import Edges, checked_edges
from lclr_torch.spaces.structures.graph_rows import graph_rows, mark_edges
from lclr_torch.spaces.structures.matchings import Matching, with_matches
from lclr_torch.support.checks import whole_number


@dataclass(frozen=True)
class GraphMatching(Matching):
    edges_a: Edges
    edges_b: Edges

    @property
    def blocks(self) -> Blocks:
        a, b = len(self.edges_a), len(self.edges_b)
        return super().blocks | {"edge_match": (a, b), "edge_delete_a": (a,), "edge_delete_b": (b,)}

    @cached_property
    def spec(self) -> np.ndarray:
        sizes = (self.n, self.m), (len(self.edges_a), len(self.edges_b))
        return np.array([*sizes, *self.edges_a, *self.edges_b], np.int64).ravel()

    def program(self, scores: np.ndarray, added: Program | None) -> Program:
        return graph_rows(self.spec, scores, added is not None and self._constrains_edges(added))

    def states_for_argmax(self) -> int:
        return 4_000

    def exact_rows(self) -> Program:
        return graph_rows(self.spec, np.zeros(self.space().n_parts), True)

    def complete(self, h: np.ndarray) -> None:
        mark_edges(self.spec, h)

    def _constrains_edges(self, added: Program) -> bool:
        first = self.n * self.m + self.n + self.m
        a, b = len(self.edges_a), len(self.edges_b)
        stop = first + a * b + a + b
        in_rows = ((first <= added.column) & (added.column < stop)).any()
        return bool(in_rows or added.lower[first:stop].any())


def graph_matching(
    n: int, m: int, edges_a: ArrayLike, edges_b: ArrayLike, allowed: ArrayLike | None = None
) -> Space:
    """Matchings of two directed graphs, of n and m nodes.

    Each node and each edge has one partner or is deleted. Two edges match if and only if their
    heads match and their dependents match. The blocks are `match` (n, m), `delete_a` (n,),
    `delete_b` (m,), `edge_match` (len(edges_a), len(edges_b)), `edge_delete_a` and `edge_delete_b`.

    The problem is NP-hard. A kernel solves it for two forests, and HiGHS for any other graphs.

    Args:
        edges_a: the first graph's edges, as distinct (head, dependent) pairs of node numbers.
        edges_b: the same for the second graph.
        allowed: (n, m) boolean; False forbids that match.
    """
    n, m = whole_number("n", n, 0), whole_number("m", m, 0)
    edges = _checked("edges_a", edges_a, n), _checked("edges_b", edges_b, m)
    return with_matches(GraphMatching(n, m, *edges).space(), allowed)


def _checked(name: str, edges: ArrayLike, n_nodes: int) -> Edges:
    pairs = checked_edges(name, edges, n_nodes, "head, dependent")
    if len(set(pairs)) < len(pairs):
        raise LCLRError(f"{name} has the edge {max(pairs, key=pairs.count)} more than once")
    return pairs
