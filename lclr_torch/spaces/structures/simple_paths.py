"""Paths that visit no node twice, in any graph."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from lclr_torch.spaces.automata.frontiers import frontier_diagram
from lclr_torch.spaces.batch import offsets_of
from lclr_torch.spaces.diagram import Diagram
from lclr_torch.spaces.flows import DynamicProgram
from lclr_torch.spaces.program import Program, program_from
from lclr_torch.spaces.space import Blocks, Cut, Space
from lclr_torch.spaces.structure import shared_space
from lclr_torch.spaces.structures.edges import Edges, checked_edges, checked_ends, components_of
from lclr_torch.support.checks import true_or_false, whole_number
from lclr_torch.support.html_graphs import laid_out_html

_USED, _UNTOUCHED = "used", "untouched"


@dataclass(frozen=True)
class SimplePath(DynamicProgram):
    """An *arc* is an edge in a direction that it may be taken in."""

    n_nodes: int
    edges: Edges
    source: int
    target: int
    directed: bool

    @property
    def blocks(self) -> Blocks:
        return {"edge": (len(self.edges),), "node": (self.n_nodes,)}

    @cached_property
    def spec(self) -> np.ndarray:
        """Five numbers, where each node's arcs start, and then the head and the edge of each."""
        arcs = self._arcs[np.argsort(self._arcs[:, 0], kind="stable")]
        starts = offsets_of(np.bincount(arcs[:, 0], minlength=self.n_nodes))
        sizes = self.n_nodes, len(self.edges), self.source, self.target, self.directed
        return np.concatenate([sizes, starts, arcs[:, 1:].ravel()])

    def diagram(self, max_nodes: int) -> Diagram | None:
        """The path becomes a cycle, through an imagined edge from the target to the source.

        A node has a port to enter it and one to leave it, which are the same unless the graph is
        directed. A state maps each open end of a piece of that cycle to its other end, and marks
        the ports that are used.
        """
        first, last = self.source, self._entry(self.target)
        start: dict[int, int | str] = {self._entry(self.source): _USED, self.target: _USED}
        if self.source != self.target:
            start |= {first: last, last: first}
        return frontier_diagram(
            *(self.n_nodes, self._ends, frozenset(start.items()), self._take, self._visit),
            has_node_parts=True,
            max_nodes=max_nodes,
        )

    def program(self, scores: np.ndarray, added: Program | None) -> Program:
        return self._degrees

    def lazy_cuts(self, h: dict[str, np.ndarray]) -> list[Cut]:
        """Beside the path there may be cycles. A path has fewer edges than nodes within any one."""
        labels = components_of(self.n_nodes, self._ends[h["edge"] > 0])
        cuts: list[Cut] = []
        for label in np.setdiff1d(labels[h["node"] > 0], labels[self.source]):
            is_in = labels == label
            all_but_one = is_in & (np.arange(self.n_nodes) != is_in.argmax())
            cuts.append(({"edge": is_in[self._ends].all(axis=1), "node": -1 * all_but_one}, 0))
        return cuts

    def exclusion_row(self, h: np.ndarray) -> np.ndarray:
        return h.astype(int)

    def picture(self, marked: np.ndarray, colour: str) -> str | None:
        edges, nodes = np.split(marked, [len(self.edges)])
        return laid_out_html(
            self.n_nodes, self._ends, edges, colour, directed=self.directed, filled=nodes
        )

    @cached_property
    def _ends(self) -> np.ndarray:
        return np.array(self.edges, np.int64).reshape(-1, 2)

    @cached_property
    def _arcs(self) -> np.ndarray:
        """(arcs, 3) the tail, the head and the edge, for those that some path might take."""
        arcs = np.column_stack([self._ends, np.arange(len(self.edges))])
        arcs = arcs if self.directed else np.concatenate([arcs, arcs[:, [1, 0, 2]]])
        tails, heads = arcs[:, 0], arcs[:, 1]
        return arcs[(tails != heads) & (tails != self.target) & (heads != self.source)]

    @cached_property
    def _degrees(self) -> Program:
        """Each arc is an auxiliary variable. A chosen node has one that enters, one that leaves."""
        n_edges, n_nodes, count = len(self.edges), self.n_nodes, len(self._arcs)

        def sums(groups: np.ndarray, size: int) -> sparse.coo_array:
            return sparse.coo_array((-np.ones(count), (groups, np.arange(count))), (size, count))

        edge, node, (tails, heads, edges) = *map(sparse.eye_array, (n_edges, n_nodes)), self._arcs.T
        rows = [
            [edge, None, sums(edges, n_edges)],
            [None, node, sums(heads, n_nodes)],
            [None, node, sums(tails, n_nodes)],
        ]
        totals = np.zeros(n_edges + 2 * n_nodes)
        totals[[n_edges + self.source, n_edges + n_nodes + self.target]] = 1
        return program_from(sparse.block_array(rows), totals, totals)

    def _entry(self, node: int) -> int:
        """The port by which a node is entered. It is left by the port of its own number."""
        return ~node if self.directed else node

    def _take(self, state: Any, tail: int, head: int) -> frozenset | None:
        mates, entry = dict(state), self._entry(head)
        is_closed = all(mate == _USED for mate in mates.values())
        a, b = mates.get(tail, self._entry(tail)), mates.get(entry, head)
        if is_closed or tail == head or _USED in (a, b):
            return None
        mates[tail] = mates[entry] = _USED
        if a != entry:
            mates[a], mates[b] = b, a
        elif any(mate != _USED for mate in mates.values()):  # it would close a smaller cycle
            return None
        return frozenset(mates.items())

    def _visit(self, state: Any, node: int, is_chosen: bool) -> frozenset | None:
        mates = dict(state)
        marks = {mates.pop(port, _UNTOUCHED) for port in {node, self._entry(node)}}
        return frozenset(mates.items()) if marks == {_USED if is_chosen else _UNTOUCHED} else None


def simple_path(
    n_nodes: int, edges: ArrayLike, source: int, target: int, directed: bool = False
) -> Space:
    """Paths from `source` to `target` that visit no node twice, in a graph that may have cycles.

    The blocks are `edge` (len(edges),) and `node` (n_nodes,), which includes both ends. If no score
    is positive, the best path is Dijkstra's. So for a shortest path, negate the costs. Otherwise
    the problem is NP-hard. There is a distribution if the graph is small or narrow, as a grid of up
    to about 8 × 8 nodes with four neighbours is.

    Args:
        edges: pairs of node numbers. Unless the graph is directed, list each in one direction.
    """
    n_nodes = whole_number("n_nodes", n_nodes, 1)
    pairs, ends = checked_edges("edges", edges, n_nodes, "from, to"), (source, target, n_nodes)
    directed = true_or_false("directed", directed)
    return shared_space(SimplePath(n_nodes, pairs, *checked_ends(*ends), directed))
