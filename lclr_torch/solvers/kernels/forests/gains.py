"""Two forests and their net gains: one example as the rest of this package sees it.

In a forest an edge is named by its dependent. So all choices fit one (2n, m) table of *cells*:
cell [i, j] matches the node i to j, and cell [n + i, j] matches the edge into i to the edge into j.
Deletions are substituted out.
"""

from typing import NamedTuple

import numpy as np

from lclr_torch.solvers.tolerance import largest_size
from lclr_torch.spaces.structures.graph_rows import DEPENDENT, HEAD, Graphs
from lclr_torch.support.jit import inlined, internal, lean, signed


class Forest(NamedTuple):
    head: np.ndarray  # −1 for a root
    edge: np.ndarray  # the number of the edge into each node, or −1
    first: np.ndarray  # the children of i are order[first[i] : last[i]]
    last: np.ndarray
    order: np.ndarray  # breadth first; short of some nodes if the graph is not a forest
    parents: np.ndarray  # the nodes that have children


class Forests(NamedTuple):
    graphs: Graphs
    a: Forest
    b: Forest
    gains: np.ndarray  # (2n, m), in units of `unit`; −inf forbids
    unit: float
    largest: float  # the size of the largest number that a useful gain may have been summed from
    has_losing_edges: bool


@internal
def new_forests(graphs: Graphs, scores: np.ndarray) -> Forests:
    n, m = graphs.n, graphs.m
    a, b = new_forest(n, graphs.edges_a), new_forest(m, graphs.edges_b)
    gains = np.empty((2 * n, m))
    has_losing_edges = _write_gains(gains, graphs, a, b, scores)
    unit = _unit(gains)
    for i in range(len(gains)):
        for j in range(m):
            gains[i, j] /= unit
    deletions_a, deletions_b = scores[n * m : graphs.edge_match], scores[graphs.edge_delete_a :]
    largest = max(unit, largest_size(deletions_a), largest_size(deletions_b))
    return Forests(graphs, a, b, gains, unit, largest, has_losing_edges)


@internal
def new_forest(n: int, edges: np.ndarray) -> Forest:
    head, edge = np.empty(n, np.int64), np.empty(n, np.int64)
    first, last = np.empty(n, np.uint32), np.empty(n, np.uint32)
    order, parents = np.empty(n, np.uint32), np.empty(n, np.uint32)
    head[:] = edge[:] = -1
    for e in range(len(edges)):
        if head[edges[e, DEPENDENT]] >= 0:
            return Forest(head, edge, first, last, order[:0], parents[:0])
        head[edges[e, DEPENDENT]], edge[edges[e, DEPENDENT]] = edges[e, HEAD], e
    visited, n_parents, count = 0, 0, _enqueue_children(order, signed(0), head, signed(-1))
    while visited < count:
        node = parents[n_parents] = signed(order[visited])
        first[node] = count
        last[node] = count = _enqueue_children(order, count, head, node)
        visited, n_parents = visited + 1, n_parents + (first[node] < count)
    return Forest(head, edge, first, last, order[:count], parents[:n_parents])


@lean
def _enqueue_children(order: np.ndarray, count: int, head: np.ndarray, parent: int) -> int:
    for node in range(len(head)):
        if head[node] == parent:
            order[count] = node
            count += 1
    return count


@lean
def _write_gains(
    gains: np.ndarray, graphs: Graphs, a: Forest, b: Forest, scores: np.ndarray
) -> bool:
    """Returns whether some edge match that the node matches could force gains nothing."""
    n, m, has_losing_edges = graphs.n, graphs.m, False
    for i in range(n):
        for j in range(m):
            gains[i, j] = _net(scores, i * m + j, n * m + i, n * m + n + j)
    for i, e in enumerate(a.edge):
        for j, f in enumerate(b.edge):
            gains[n + i, j] = -np.inf
            if e >= 0 and f >= 0 and min(gains[i, j], gains[a.head[i], b.head[j]]) > -np.inf:
                pair = graphs.edge_match + e * len(graphs.edges_b) + f
                deletions = graphs.edge_delete_a + e, graphs.edge_delete_b + f
                gains[n + i, j] = _net(scores, pair, *deletions)
                has_losing_edges |= gains[n + i, j] <= 0
    return has_losing_edges


@inlined
def _net(scores: np.ndarray, match: int, delete_a: int, delete_b: int) -> float:
    """A forbidden deletion scores nothing here: a row keeps it out."""
    a, b = scores[delete_a], scores[delete_b]
    return scores[match] - ((a if a > -np.inf else 0.0) + (b if b > -np.inf else 0.0))


@lean
def _unit(gains: np.ndarray) -> float:
    """The size of the best gain other than zero. A huge loss, as from a mask, does not count."""
    best = -np.inf
    for i in range(len(gains)):
        for gain in gains[i]:
            best = max(best, gain if gain != 0 else -np.inf)
    return abs(best) if best > -np.inf else 1.0
