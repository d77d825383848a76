"""A decision diagram: a space written as a dynamic program that derives each structure once.

Every node stands for a set of structures. Node 0 has none, node 1 has only the empty one, and the
next nodes have one part each, in flat order. Each later node is an *inner* one:

    node = low ∪ {a + b for a in left, b in right}

The two sides of the union share no structure, a and b share no part, and children come before
their parents. Usually `left` is a part, so that `right` is what may follow it and `low` is what
may be chosen instead, as in a zero-suppressed binary decision diagram.
"""

from typing import NamedTuple

import numpy as np

from lclr_torch.support.jit import compiled, inlined, signed, unsigned

FALSE, TRUE, FIRST_PART = 0, 1, 2
LOW, LEFT, RIGHT = 0, 1, 2
MOST_NODES = 50_000_000  # of any diagram; a sum over this many needs about 3 GB


class Diagram(NamedTuple):
    children: np.ndarray  # uint32 (inner nodes, 3): low, left and right
    first: int  # the number of the first inner node
    root: int


@inlined
def put(children: np.ndarray, k: int, low: int, left: int, right: int) -> None:
    children[k, LOW], children[k, LEFT], children[k, RIGHT] = low, left, right


@inlined
def sides(diagram: Diagram, node: int) -> tuple[int, int, int]:
    children, k = diagram.children, unsigned(node - diagram.first)
    return signed(children[k, LOW]), signed(children[k, LEFT]), signed(children[k, RIGHT])


@compiled
def trimmed(diagram: Diagram) -> Diagram:
    """Without the nodes that no structure uses."""
    children, first = diagram.children, diagram.first
    same = np.arange(first + len(children)).astype(np.uint32)  # a node with the same structures
    for k in range(len(children)):
        if same[children[k, LEFT]] == FALSE or same[children[k, RIGHT]] == FALSE:
            same[first + k] = same[children[k, LOW]]
    used, n_used = np.zeros(len(same), np.bool_), 0
    used[same[diagram.root]] = True
    for k in range(len(children) - 1, -1, -1):
        if used[first + k]:
            n_used += 1
            for side in range(3):
                used[same[children[k, side]]] = True
    kept, n_kept = np.empty((n_used, 3), np.uint32), 0
    for k in range(len(children)):  # `same` now takes the new numbers
        if used[first + k]:
            for side in range(3):
                kept[n_kept, side] = same[children[k, side]]
            same[first + k] = first + n_kept
            n_kept += 1
        else:
            same[first + k] = same[children[k, LOW]]
    return Diagram(kept, first, signed(same[diagram.root]))
