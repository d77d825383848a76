"""The diagram of some subgraphs of a graph, by frontier-based search (Kawahara et al., 2017).

The edges are decided one at a time, and each node is visited after its last edge. A state remembers
only the *frontier*: the nodes that have some edges decided, and have not been visited.
"""

from collections.abc import Callable, Hashable

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from lclr_torch.spaces.automata.layers import NO_PART, Layers
from lclr_torch.spaces.diagram import Diagram

_NODES_PER_STATE = 4  # of the budget, since a state takes microseconds in Python
_HOPELESS = 2  # times the budget, if the remaining positions were as wide as this one


def frontier_diagram(
    n_nodes: int,
    edges: np.ndarray,
    start: Hashable,
    take: Callable[[Hashable, int, int], Hashable | None],
    visit: Callable[[Hashable, int, bool], Hashable | None],
    *,
    has_node_parts: bool,
    max_nodes: int,
) -> Diagram | None:
    """None if the search is too wide. The parts are the edges, and then perhaps the nodes.

    Args:
        edges: (edges, 2)
        take: the state after choosing the edge between two nodes, or None if that is forbidden.
        visit: the state after a node, which is chosen or not, has left the frontier; or None.
    """
    items, widths = _schedule(n_nodes, edges)
    ends, n_edges, listed = edges.tolist(), len(edges), items.tolist()

    def step(state: Hashable, position: int, is_chosen: int) -> Hashable | None:
        if (item := listed[position]) >= n_edges:
            return visit(state, item - n_edges, bool(is_chosen))
        return take(state, *ends[item]) if is_chosen else state

    layers, room = Layers(2, start, step), max_nodes // _NODES_PER_STATE
    for n, width in enumerate(widths, 1):
        as_wide = np.count_nonzero(widths[n:] >= width)
        if not layers.explore(n, room) or len(layers.states[n]) * as_wide > _HOPELESS * room:
            return None
    parts = np.stack([np.full(len(items), NO_PART), items], axis=1)
    accepted = np.ones(len(layers.states[-1]), bool)
    return layers.diagram(parts, accepted, n_edges + n_nodes * has_node_parts)


def _schedule(n_nodes: int, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The edges and the nodes, which are numbered after them, in turn; and the frontier's sizes."""
    graph = sparse.csr_array((np.ones(len(edges)), edges.T), (n_nodes, n_nodes))
    by_breadth = csgraph.reverse_cuthill_mckee(graph)
    by_depth = csgraph.depth_first_order(graph, by_breadth[-1], directed=False)[0]
    by_depth = np.append(by_depth, np.setdiff1d(by_breadth, by_depth))
    schedules = (_in_order(order, edges) for order in (np.arange(n_nodes), by_breadth, by_depth))
    return min(schedules, key=lambda schedule: np.logaddexp.reduce(schedule[1] * 1.0))


def _in_order(nodes: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each node brings its edges to the nodes before it."""
    ranks = np.sort(np.argsort(nodes)[edges], axis=1)
    times = np.argsort(np.lexsort(ranks.T))
    first, last = np.full(len(nodes), len(edges)), np.full(len(nodes), -1)
    np.minimum.at(first, edges, times[:, None])
    np.maximum.at(last, edges, times[:, None])
    items = np.argsort(np.append(times, last), kind="stable")
    entered = np.searchsorted(
        np.sort(np.minimum(first, last)), np.append(times, last)[items], "right"
    )
    return items, entered - np.cumsum(items >= len(edges))
