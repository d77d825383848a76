"""The elimination tree of an order, which shows where the columns that are left fall apart.

Each row lies on one path down from a root. So once a column and its ancestors have their values,
the subtrees of its children share no row, and can be compiled apart.
"""

from typing import NamedTuple

import numpy as np

from lclr_torch.spaces.program import Program
from lclr_torch.spaces.rows import Columns
from lclr_torch.support.interpreter import interpreted_at_first
from lclr_torch.support.jit import compiled, inlined, internal


class Tree(NamedTuple):
    """A *place* is a column's number in preorder. The largest child comes first.

    One more place, after the last, is the parent of all roots.
    """

    column: np.ndarray  # (places,)
    parent: np.ndarray  # (places,)
    end: np.ndarray  # (places + 1,) a subtree has the places from its root's up to this one


def extents(program: Program, tree: Tree) -> tuple[np.ndarray, np.ndarray]:
    """The first and the last place of each row."""
    places, starts = np.argsort(tree.column)[program.column], program.start[:-1]
    return np.minimum.reduceat(places, starts), np.maximum.reduceat(places, starts)


def open_rows(program: Program, tree: Tree, place: int) -> np.ndarray:
    """Those that start at a place or above it, and end in its subtree."""
    first, last = extents(program, tree)
    return np.flatnonzero((first <= place) & (place <= last) & (last < tree.end[place]))


def ranks_of(tree: Tree) -> np.ndarray:
    """Numbers that put each place before its descendants, and after its later siblings'."""
    places = np.arange(len(tree.column))
    return places + (len(places) - tree.end[:-1]) * len(places)


def depth_first(tree: Tree) -> np.ndarray:
    """The columns with each place's largest child last, so that few rows wait for it."""
    return tree.column[np.argsort(ranks_of(tree))]


@interpreted_at_first
@compiled
def tree_of(program: Program, columns: Columns, order: np.ndarray) -> tuple[Tree, int]:
    """The tree, and its *span*: the number of open rows, summed over the places."""
    count = len(order)
    parent, ancestor = np.full(count + 1, count), np.full(count + 1, count)
    first, last = np.full(len(program.row_lower), count), np.full(len(program.row_lower), count)
    for step in range(count - 1, -1, -1):
        for row in columns.row[columns.start[order[step]] : columns.start[order[step] + 1]]:
            if first[row] == count:
                last[row] = step
            else:
                _adopt(parent, ancestor, first[row], step)
            first[row] = step
    depth, span = np.zeros(count + 1, np.int64), 0
    for step in range(count):
        depth[step] = depth[parent[step]] + 1
    for row in range(len(first)):
        span += depth[last[row]] - depth[first[row]]
    return _in_preorder(order, parent), span


@inlined
def _adopt(parent: np.ndarray, ancestor: np.ndarray, node: int, root: int) -> None:
    """Put a node's tree under a new root. `ancestor` has shortcuts towards the roots."""
    while node != root:
        above, ancestor[node] = ancestor[node], root
        if above == len(ancestor) - 1:
            parent[node] = above = root
        node = above


@internal
def _in_preorder(order: np.ndarray, parent: np.ndarray) -> Tree:
    count = len(order)
    size, largest = np.full(count + 1, 1), np.full(count + 1, -1)
    for step in range(count - 1, -1, -1):
        above = parent[step]
        size[above] += size[step]
        if largest[above] < 0 or size[step] > size[largest[above]]:
            largest[above] = step
    tree = Tree(np.empty(count, np.int64), np.empty(count, np.int64), np.full(count + 1, count))
    place, stop = np.full(count + 1, count), np.full(count + 1, count)
    for step in range(count):  # smaller children fill their parent's places from the end
        above = parent[step]
        if step == largest[above]:
            here = place[above] + 1 if above < count else 0
        else:
            here = stop[above] = stop[above] - size[step]
        place[step], stop[step] = here, here + size[step]
        tree.column[here], tree.parent[here], tree.end[here] = order[step], place[above], stop[step]
    return tree
