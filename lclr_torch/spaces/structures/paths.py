"""Paths through a graph with no cycle. Taggings and segmentations are such paths too."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from lclr_torch.errors import LCLRError
from lclr_torch.spaces.diagram import FALSE, FIRST_PART, TRUE, Diagram, put, trimmed
from lclr_torch.spaces.program import Program, program_from
from lclr_torch.spaces.space import Blocks, Space
from lclr_torch.spaces.structure import Structure, shared_space
from lclr_torch.spaces.structures.edges import Edges, checked_edges, checked_ends
from lclr_torch.support.checks import whole_number
from lclr_torch.support.html_graphs import MOST_LINKS, graph_html
from lclr_torch.support.jit import compiled


class Graph(NamedTuple):
    """Edge k, from tails[k] to heads[k], is part k."""

    n_nodes: int
    tails: np.ndarray
    heads: np.ndarray
    source: int
    target: int


class Paths(Structure):
    """The paths from a source to a target. A subclass writes `blocks` and `graph`."""

    @abstractmethod
    def graph(self) -> Graph: ...

    def exact_rows(self) -> Program:
        return self._flow

    def diagram(self, max_nodes: int) -> Diagram:
        """A node for each edge: take it and go on from its head, or take another from its tail."""
        graph = self.graph()
        # Neighbours in this order seldom depend on each other, so the processor overlaps them.
        order = np.lexsort((graph.tails, graph.heads, _heights(graph)[graph.tails]))
        return trimmed(_chained(graph, order))

    def part_order(self) -> np.ndarray:
        graph = self.graph()
        return np.lexsort((graph.tails, -_heights(graph)[graph.tails]))

    @cached_property
    def _flow(self) -> Program:
        """One unit of flow. The rows form a network matrix, so the LP is integral."""
        n_nodes, tails, heads, source, target = self.graph()
        edges, supply = np.arange(len(tails)), np.zeros(n_nodes)
        supply[source] += 1
        supply[target] -= 1
        at = np.concatenate([tails, heads]), np.tile(edges, 2)
        incidence = sparse.coo_array((np.repeat([1, -1], len(edges)), at), (n_nodes, len(edges)))
        return program_from(incidence, supply, supply)


@dataclass(frozen=True)
class Path(Paths):
    n_nodes: int
    edges: Edges
    source: int
    target: int

    @property
    def blocks(self) -> Blocks:
        return {"edge": (len(self.edges),)}

    @cached_property
    def spec(self) -> np.ndarray:
        return np.array([(self.n_nodes, 0), (self.source, self.target), *self.edges]).ravel()

    def graph(self) -> Graph:
        tails, heads = self.spec[4::2].copy(), self.spec[5::2].copy()
        return Graph(self.n_nodes, tails, heads, self.source, self.target)

    def picture(self, marked: np.ndarray, colour: str) -> str | None:
        if max(len(marked), self.n_nodes) > MOST_LINKS:
            return None
        heights = _heights(self.graph())
        points = np.stack([(heights.max() - heights) * 48.0, np.zeros(self.n_nodes)], axis=1)
        for height in np.unique(heights):
            count = np.count_nonzero(heights == height)
            points[heights == height, 1] = (np.arange(count) - (count - 1) / 2) * 36
        labels, links = list(map(str, range(self.n_nodes))), self.spec[4:].reshape(-1, 2)
        skips = (heights[links[:, 0]] - heights[links[:, 1]] > 1).any()
        return graph_html(points, labels, links, marked, colour, bend=0.3 if skips else 0.0)


def path(n_nodes: int, edges: ArrayLike, source: int, target: int) -> Space:
    """Paths from `source` to `target` in a directed graph with no cycle.

    The block is `edge` (len(edges),). The best path and the distribution cost O(edges). For a
    shortest path, negate the costs.

    Args:
        edges: (from, to) pairs of node numbers.
    """
    n_nodes = whole_number("n_nodes", n_nodes, 1)
    source, target = checked_ends(source, target, n_nodes)
    pairs = checked_edges("edges", edges, n_nodes, "from, to")
    structure = Path(n_nodes, pairs, source, target)
    if (heights := _heights(structure.graph())).min() < 0:
        raise LCLRError(
            f"path needs a graph with no cycle, and node {heights.argmin()} leads to one; "
            "simple_path takes any graph"
        )
    return shared_space(structure)


@compiled
def _heights(graph: Graph) -> np.ndarray:
    """The most edges that can follow each node, and −1 where that has no end."""
    heights, left = np.zeros(graph.n_nodes, np.int64), np.zeros(graph.n_nodes, np.int64)
    last_in, before = np.full(graph.n_nodes, -1), np.empty(len(graph.tails), np.int64)
    for edge, head in enumerate(graph.heads):
        left[graph.tails[edge]] += 1
        before[edge], last_in[head] = last_in[head], edge
    ready = [node for node in range(graph.n_nodes) if left[node] == 0]
    while ready:
        head = ready.pop()
        edge = last_in[head]
        while edge >= 0:
            tail, edge = graph.tails[edge], before[edge]
            heights[tail], left[tail] = max(heights[tail], heights[head] + 1), left[tail] - 1
            if left[tail] == 0:
                ready.append(tail)
    return np.where(left > 0, -1, heights)


@compiled
def _chained(graph: Graph, order: np.ndarray) -> Diagram:
    first, children = FIRST_PART + len(order), np.empty((len(order), 3), np.uint32)
    onward = np.full(graph.n_nodes, FALSE, np.int64)  # the paths from each node to the target
    onward[graph.target] = TRUE
    for k, edge in enumerate(order):
        put(children, k, onward[graph.tails[edge]], FIRST_PART + edge, onward[graph.heads[edge]])
        onward[graph.tails[edge]] = first + k
    return Diagram(children, first, onward[graph.source])
