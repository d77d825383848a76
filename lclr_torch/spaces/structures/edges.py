"""The edges of a graph, as users give them."""

from numpy.typing import ArrayLike

from lclr_torch.errors import LCLRError
from lclr_torch.spaces.declaring.matrices import array_of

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
