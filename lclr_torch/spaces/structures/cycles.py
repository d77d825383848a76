"""Cycles among chosen edges, and the row that rules one out."""

from collections.abc import Sequence

import numpy as np


def cycles_of(following: np.ndarray) -> list[list[int]]:
    """Of the graph in which node k leads to following[k]. A loop is a cycle of one node."""
    reached_from, cycles = np.full(len(following), -1), []
    for start in range(len(following)):
        walk, node = [], start
        while reached_from[node] < 0:
            reached_from[node] = start
            walk.append(node)
            node = int(following[node])
        if node in walk:
            cycles.append(walk[walk.index(node) :])
    return cycles


def no_cycle_through(nodes: Sequence[int], n: int) -> tuple[np.ndarray, int]:
    """(n, n) coefficients and a bound: k nodes have at most k − 1 edges among them."""
    among = np.zeros((n, n))
    among[np.ix_(nodes, nodes)] = 1
    np.fill_diagonal(among, 0)
    return among, len(nodes) - 1
