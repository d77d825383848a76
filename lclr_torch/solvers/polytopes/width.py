"""Whether a graph is so near to a tree that rows of its shape have a small diagram."""

from collections import defaultdict
from heapq import heapify, heappop, heappush

import numpy as np

_NODES = 8  # of a small diagram, for each vertex and edge
_ROUNDS = 16  # of cutting off leaves


def is_narrow(n_vertices: int, tails: np.ndarray, heads: np.ndarray) -> bool:
    """Remove a vertex with the fewest neighbours, join those to each other, and repeat.

    One with d neighbours costs a diagram about d · 2^d nodes. This stops as soon as they are too
    many, so it costs far less than a compile that fails.
    """
    budget, density = _NODES * (n_vertices + len(tails)), len(tails) // max(2 * n_vertices, 1)
    if n_vertices * _nodes(density) > budget:  # too dense for any order
        return False
    neighbours = defaultdict(set)
    for tail, head in _without_leaves(np.array([tails, heads])).T.tolist():
        neighbours[tail].add(head)
        neighbours[head].add(tail)
    heapify(queue := [(len(near), vertex) for vertex, near in neighbours.items()])
    while queue:
        degree, vertex = heappop(queue)
        if vertex not in neighbours or degree != len(neighbours[vertex]):
            continue
        if (budget := budget - _nodes(degree)) < 0:
            return False
        for other in (near := neighbours.pop(vertex)):
            neighbours[other] |= near
            neighbours[other] -= {vertex, other}
            heappush(queue, (len(neighbours[other]), other))
    return True


def _without_leaves(edges: np.ndarray) -> np.ndarray:
    """The bulk of the work on a hierarchy, which arrays do faster."""
    for _ in range(_ROUNDS):
        if (is_inner := (np.bincount(edges.ravel())[edges] > 1).all(axis=0)).all():
            break
        edges = edges[:, is_inner]
    return edges


def _nodes(degree: int) -> int:
    return degree * 2**degree
