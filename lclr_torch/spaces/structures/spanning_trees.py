"""Spanning trees of an undirected graph."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lclr_torch.spaces.automata.frontiers import frontier_diagram
from lclr_torch.spaces.diagram import Diagram
from lclr_torch.spaces.flows import DynamicProgram
from lclr_torch.spaces.program import Program, program_from
from lclr_torch.spaces.space import Blocks, Cut, Space
from lclr_torch.spaces.structure import shared_space
from lclr_torch.spaces.structures.edges import Edges, checked_edges, components_of
from lclr_torch.support.checks import whole_number
from lclr_torch.support.html_graphs import laid_out_html


@dataclass(frozen=True)
class SpanningTree(DynamicProgram):
    n_nodes: int
    edges: Edges

    @property
    def blocks(self) -> Blocks:
        return {"edge": (len(self.edges),)}

    @cached_property
    def spec(self) -> np.ndarray:
        return np.array([(self.n_nodes, len(self.edges)), *self.edges], np.int64).ravel()

    @property
    def ends(self) -> np.ndarray:
        return self.spec[2:].reshape(-1, 2)

    def diagram(self, max_nodes: int) -> Diagram | None:
        """A state is the number of nodes that are left, and the frontier's trees of several."""
        start = self.n_nodes, frozenset[frozenset[int]]()
        return frontier_diagram(
            self.n_nodes, self.ends, start, _take, _visit, has_node_parts=False, max_nodes=max_nodes
        )

    def program(self, scores: np.ndarray, added: Program | None) -> Program:
        count, is_loop = self.n_nodes - 1, self.ends[:, 0] == self.ends[:, 1]
        return program_from(np.ones((1, len(self.edges))), count, count, upper=~is_loop)

    def lazy_cuts(self, h: dict[str, np.ndarray]) -> list[Cut]:
        """k nodes have at most k − 1 edges among them, and some edge to the other nodes."""
        labels = components_of(self.n_nodes, self.ends[h["edge"] > 0])
        cuts: list[Cut] = []
        for label, size in enumerate(np.bincount(labels) if labels.any() else ()):
            inside = (labels[self.ends] == label).sum(axis=1)
            cuts += [({"edge": inside == 2}, size - 1), ({"edge": -1 * (inside == 1)}, -1)]
        return cuts

    def exclusion_row(self, h: np.ndarray) -> np.ndarray:
        return h.astype(int)

    def picture(self, marked: np.ndarray, colour: str) -> str | None:
        return laid_out_html(self.n_nodes, self.ends, marked, colour, directed=False)


def spanning_tree(n_nodes: int, edges: ArrayLike) -> Space:
    """The trees that connect all the nodes of an undirected graph.

    The block is `edge` (len(edges),). The best tree costs O(edges · log edges), and the
    distribution O(n_nodes³), for up to 2,000 nodes. For a lightest tree, negate the weights.

    Args:
        edges: pairs of node numbers, each edge in one direction. A repeated pair is another edge.
    """
    n_nodes = whole_number("n_nodes", n_nodes, 1)
    return shared_space(SpanningTree(n_nodes, checked_edges("edges", edges, n_nodes, "end, end")))


def _tree_of(node: int, trees: frozenset) -> frozenset:
    return next((tree for tree in trees if node in tree), frozenset([node]))


def _take(state: Any, a: int, b: int) -> tuple | None:
    left, trees = state
    of_a, of_b = _tree_of(a, trees), _tree_of(b, trees)
    return None if of_a == of_b else (left, trees - {of_a, of_b} | {of_a | of_b})


def _visit(state: Any, node: int, is_chosen: bool) -> tuple | None:
    """Only the last node may take its whole tree out of the frontier."""
    left, trees = state
    tree = _tree_of(node, trees)
    if is_chosen or (len(tree) == 1 and left > 1):
        return None
    return left - 1, trees - {tree} | ({tree - {node}} if len(tree) > 2 else set())
