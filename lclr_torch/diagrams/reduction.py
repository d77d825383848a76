"""From layers of states to a reduced diagram over the parts alone, bottom-up.

States with the same completions become one node. A state in an auxiliary column's layer becomes
the union of its children, so a structure that several values allow is still derived once.
"""

from typing import NamedTuple

import numpy as np

from lclr_torch.diagrams.hashing import bucket, mixed, table_size
from lclr_torch.diagrams.states import Layers
from lclr_torch.spaces.diagram import FALSE, FIRST_PART, LEFT, LOW, RIGHT, TRUE, Diagram, put
from lclr_torch.support.jit import inlined, internal, lean, signed, unsigned

FULL = -1  # in place of a node, when there is no room for it
_NODES, _UNIONS = 0, 1


class _Store(NamedTuple):
    children: np.ndarray
    first: int
    table: np.ndarray  # the nodes, by their children
    unions: np.ndarray  # uint32 (size, 3): two nodes, and their union
    counts: np.ndarray  # of nodes and of unions
    layer: np.ndarray  # of each part's node; that of TRUE is past the last
    stack: np.ndarray  # (layers + 1, 2) pairs whose union is wanted


@internal
def reduced(layers: Layers, order: np.ndarray, n_parts: int, room: int) -> Diagram:
    """The root is `FULL` if the nodes, or the unions, are more than `room`."""
    first, has_auxiliaries = FIRST_PART + n_parts, len(order) > n_parts
    store = _Store(
        np.empty((room, 3), np.uint32),
        first,
        np.zeros(table_size(room), np.uint32),
        np.zeros((table_size(room if has_auxiliaries else 0), 3), np.uint32),
        np.zeros(2, np.int64),
        np.full(first, len(order), np.int64),
        np.empty((len(order) + 1, 2), np.int64),
    )
    root = _reduce(layers, order, store, np.zeros(layers.starts[-1], np.uint32))
    return Diagram(store.children[: store.counts[_NODES]], first, root)


@lean
def _reduce(layers: Layers, order: np.ndarray, store: _Store, nodes: np.ndarray) -> int:
    """A state's arcs are adjacent, and that for 1 follows that for 0."""
    arcs, stop = layers.arcs, len(layers.arcs)
    nodes[layers.starts[-2] :] = TRUE
    for layer in range(len(order) - 1, -1, -1):
        part, start = FIRST_PART + order[layer], stop
        while start and arcs[start - 1, 0] >= layers.starts[layer]:
            start -= 1
        if part < store.first:
            store.layer[part] = layer
        for arc in range(start, stop):
            so_far, node = signed(nodes[arcs[arc, 0]]), signed(nodes[arcs[arc, 1]])
            if part >= store.first:
                node = _union(store, so_far, node)
            elif arcs[arc, 2]:
                node = _node(store, so_far, part, node)
            if node == FULL:
                return FULL
            nodes[arcs[arc, 0]] = node
        stop = start
    return signed(nodes[0])


@inlined
def _code(a: int, b: int) -> np.uint64:
    return mixed(mixed(np.uint64(0), np.uint64(a)), np.uint64(b))


@inlined
def _node(store: _Store, low: int, part: int, right: int) -> int:
    """The one node with these children."""
    if right == FALSE:
        return low
    children, table = store.children, store.table
    place = bucket(mixed(_code(low, right), np.uint64(part)), len(table))
    while table[place]:
        k = unsigned(table[place] - store.first)
        if children[k, LOW] == low and children[k, RIGHT] == right and children[k, LEFT] == part:
            return signed(table[place])
        place = unsigned((place + 1) & (len(table) - 1))
    count = store.counts[_NODES]
    if count == len(children):
        return FULL
    put(children, count, low, part, right)
    table[place], store.counts[_NODES] = store.first + count, count + 1
    return store.first + count


@lean
def _union(store: _Store, a: int, b: int) -> int:
    """Split both nodes on the earliest part that either has, and unite the halves."""
    stack, depth, node = store.stack, 0, _known_union(store, a, b)
    if node != FULL:
        return node
    stack[0, 0], stack[0, 1] = a, b
    while depth >= 0:
        x, y = stack[depth, 0], stack[depth, 1]
        part, other = _top_part(store, x), _top_part(store, y)
        part = part if store.layer[part] <= store.layer[other] else other
        x_low, x_right = _halves(store, x, part)
        y_low, y_right = _halves(store, y, part)
        low, right = _known_union(store, x_low, y_low), _known_union(store, x_right, y_right)
        if low == FULL or right == FULL:
            depth += 1
            stack[depth, 0], stack[depth, 1] = (x_low, y_low) if low == FULL else (x_right, y_right)
            continue
        node = _node(store, low, part, right)
        if node == FULL or store.counts[_UNIONS] == len(store.children):
            return FULL
        put(store.unions, _place_of_union(store, x, y), x, y, node)
        store.counts[_UNIONS] += 1
        depth -= 1
    return node


@inlined
def _top_part(store: _Store, node: int) -> int:
    return signed(store.children[node - store.first, LEFT]) if node >= store.first else TRUE


@inlined
def _halves(store: _Store, node: int, part: int) -> tuple[int, int]:
    """The node's structures without the part, and what follows the part in the others."""
    if _top_part(store, node) != part:
        return node, signed(FALSE)
    k = node - store.first
    return signed(store.children[k, LOW]), signed(store.children[k, RIGHT])


@lean
def _known_union(store: _Store, a: int, b: int) -> int:
    """`FULL` if it is still to be worked out."""
    if a == b or min(a, b) == FALSE:
        return max(a, b)
    node = signed(store.unions[_place_of_union(store, a, b), 2])
    return node if node else FULL


@inlined
def _place_of_union(store: _Store, a: int, b: int) -> int:
    unions = store.unions
    place = bucket(_code(a, b), len(unions))
    while unions[place, 2] and (unions[place, 0] != a or unions[place, 1] != b):
        place = unsigned((place + 1) & (len(unions) - 1))
    return place
