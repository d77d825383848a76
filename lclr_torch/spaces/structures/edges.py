"""The edges of a graph, as users give them."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from lclr_torch.errors import LCLRError
from lclr_torch.spaces.declaring.matrices import array_of
from lclr_torch.support.checks import whole_number
from lclr_torch.support.jit import inlined

Edges = tuple[tuple[int, int], ...]


def checked_edges(name: str, edges: ArrayLike, n_nodes: int, ends: str) -> Edges:
    """Pairs of node numbers. `ends` says what a pair means, for the error."""
    expected = f"{name} must be ({ends}) pairs of whole numbers"
    try:
        array = array_of(name, edges)
    except LCLRError as error:
        raise LCLRError(f"{expected}, in rows of equal lengths; {error}") from error
    if array.shape in ((0,), (0, 2)):
        return ()
    if array.shape[1:] != (2,) or array.dtype.kind not in "iu":
        raise LCLRError(f"{expected}, got {array.dtype} with shape {array.shape}")
    pairs = tuple(map(tuple, array.tolist()))
    if array.min() < 0 or array.max() >= n_nodes:
        stray = next(pair for pair in pairs if min(pair) < 0 or max(pair) >= n_nodes)
        raise LCLRError(f"{name} has the edge {stray}, but the nodes are 0 to {n_nodes - 1}")
    return pairs


def checked_ends(source: int, target: int, n_nodes: int) -> tuple[int, int]:
    source, target = whole_number("source", source, 0), whole_number("target", target, 0)
    if max(source, target) >= n_nodes:
        raise LCLRError(
            f"the path is from {source} to {target}, but the nodes end at {n_nodes - 1}"
        )
    return source, target


def components_of(n_nodes: int, edges: np.ndarray) -> np.ndarray:
    """A label for each node, whatever the directions of the (edges, 2)."""
    graph = sparse.coo_array((np.ones(len(edges)), edges.T), (n_nodes, n_nodes))
    return connected_components(graph, directed=False)[1]


@inlined
def root_of(parents: np.ndarray, node: int) -> int:
    """In a union-find forest, whose path it halves on the way."""
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node
