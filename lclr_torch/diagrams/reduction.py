"""The nodes of a diagram in the making, of which no two have the same children.

So states with the same completions become one node. A union derives each structure once, however
many values of an auxiliary column allow it.
"""

from typing import NamedTuple

import numpy as np

from lclr_torch.diagrams.hashing import bucket, mixed, table_size
from lclr_torch.spaces.diagram import FALSE, LEFT, LOW, RIGHT, TRUE, Diagram, put
from lclr_torch.support.interpreter import interpreted_at_first
from lclr_torch.support.jit import compiled, inlined, internal, lean, signed, unsigned

# In place of a node: there is no room for it, or it is a union of products, which has no such form.
FULL, TANGLED = -1, -2
NODES, UNIONS = 0, 1


class Store(NamedTuple):
    children: np.ndarray
    first: int
    table: np.ndarray  # the nodes, by their children
    unions: np.ndarray  # uint32 (size, 3): two nodes, and their union
    counts: np.ndarray  # of nodes and of unions
    ranks: np.ndarray
    stack: np.ndarray  # (parts + 2, 2) pairs whose union is wanted


@internal
def new_store(ranks: np.ndarray, most_nodes: int, most_unions: int) -> Store:
    """`ranks` has a number for each node before the inner ones, which grows down any path."""
    return Store(
        np.empty((most_nodes, 3), np.uint32),
        len(ranks),
        np.zeros(table_size(most_nodes), np.uint32),
        np.zeros((table_size(most_unions), 3), np.uint32),
        np.zeros(2, np.int64),
        ranks,
        np.empty((len(ranks), 2), np.int64),
    )


@interpreted_at_first
@compiled
def by_height(diagram: Diagram) -> Diagram:
    """The nodes that the root uses, lowest first.

    Neighbours then seldom depend on each other, so the processor overlaps them in a pass.
    """
    children, first = diagram.children, diagram.first
    height, number = np.zeros(first + len(children), np.int64), np.arange(first + len(children))
    height[diagram.root] = 1  # for now, it only marks the nodes that are used
    for k in range(len(children) - 1, -1, -1):
        for side in range(3 * height[first + k]):
            height[children[k, side]] = 1
    height[:first], start = 0, np.zeros(len(children) + 2, np.int64)
    for k in range(len(children)):
        if height[first + k]:
            low, left, right = children[k, LOW], children[k, LEFT], children[k, RIGHT]
            height[first + k] = 1 + max(height[low], height[left], height[right])
            start[height[first + k] + 1] += 1
    for k in range(1, len(start)):
        start[k] += start[k - 1]
    kept = np.empty((start[-1], 3), np.uint32)
    for k in range(len(children)):
        level = height[first + k]
        if level:
            for side in range(3):
                kept[start[level], side] = number[children[k, side]]
            number[first + k] = first + start[level]
            start[level] += 1
    return Diagram(kept, first, number[diagram.root])


@inlined
def joined(store: Store, a: int, b: int) -> int:
    """The product of two nodes that share no part. A lone part goes in front of b."""
    if min(a, b) <= TRUE:
        return a * b  # FALSE is 0 and TRUE is 1
    children, k = store.children, a - store.first
    low, left, right = children[k, LOW], children[k, LEFT], children[k, RIGHT]
    if right == TRUE and low <= TRUE:
        return node_of(store, b if low == TRUE else signed(FALSE), signed(left), b)
    return node_of(store, signed(FALSE), a, b)


@inlined
def _code(a: int, b: int) -> np.uint64:
    return mixed(mixed(np.uint64(0), np.uint64(a)), np.uint64(b))


@inlined
def node_of(store: Store, low: int, left: int, right: int) -> int:
    """The one node with these children."""
    if right == FALSE:
        return low
    children, table = store.children, store.table
    place = bucket(mixed(_code(low, right), np.uint64(left)), len(table))
    while table[place]:
        k = unsigned(table[place] - store.first)
        if children[k, LOW] == low and children[k, RIGHT] == right and children[k, LEFT] == left:
            return signed(table[place])
        place = unsigned((place + 1) & (len(table) - 1))
    count = store.counts[NODES]
    if count == len(children):
        return FULL
    put(children, count, low, left, right)
    table[place], store.counts[NODES] = store.first + count, count + 1
    return store.first + count


@lean
def union(store: Store, a: int, b: int) -> int:
    """Split both nodes on the earliest part that either has, and unite the halves."""
    stack, depth, node = store.stack, 0, _known_union(store, a, b)
    if node != FULL:
        return node
    stack[0, 0], stack[0, 1] = a, b
    while depth >= 0:
        x, y = stack[depth, 0], stack[depth, 1]
        part, other = _top_part(store, x), _top_part(store, y)
        if max(part, other) >= store.first:
            return TANGLED
        part = part if store.ranks[part] <= store.ranks[other] else other
        x_low, x_right = _halves(store, x, part)
        y_low, y_right = _halves(store, y, part)
        low, right = _known_union(store, x_low, y_low), _known_union(store, x_right, y_right)
        if low == FULL or right == FULL:
            depth += 1
            stack[depth, 0], stack[depth, 1] = (x_low, y_low) if low == FULL else (x_right, y_right)
            continue
        node = node_of(store, low, part, right)
        if node == FULL or store.counts[UNIONS] == len(store.children):
            return FULL
        put(store.unions, _place_of_union(store, x, y), x, y, node)
        store.counts[UNIONS] += 1
        depth -= 1
    return node


@inlined
def _top_part(store: Store, node: int) -> int:
    return signed(store.children[node - store.first, LEFT]) if node >= store.first else TRUE


@inlined
def _halves(store: Store, node: int, part: int) -> tuple[int, int]:
    """The node's structures without the part, and what follows the part in the others."""
    if _top_part(store, node) != part:
        return node, signed(FALSE)
    k = node - store.first
    return signed(store.children[k, LOW]), signed(store.children[k, RIGHT])


@lean
def _known_union(store: Store, a: int, b: int) -> int:
    """`FULL` if it is still to be worked out."""
    if a == b or min(a, b) == FALSE:
        return max(a, b)
    node = signed(store.unions[_place_of_union(store, a, b), 2])
    return node if node else FULL


@inlined
def _place_of_union(store: Store, a: int, b: int) -> int:
    unions = store.unions
    place = bucket(_code(a, b), len(unions))
    while unions[place, 2] and (unions[place, 0] != a or unions[place, 1] != b):
        place = unsigned((place + 1) & (len(unions) - 1))
    return place
