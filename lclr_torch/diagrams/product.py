"""A diagram times a row: the structures of the diagram that obey the row.

Each node is split by the partial sums with which paths reach it. The least and the most that its
own structures can add are known exactly, so a sum that is sure to hold goes back to the old node.
A row that excludes one structure therefore adds only about one path of nodes.
"""

import numpy as np

from lclr_torch.diagrams.argmax import max_plus
from lclr_torch.diagrams.hashing import bucket, mixed, table_size
from lclr_torch.diagrams.partial_sums import limits_of, scale_of, windows
from lclr_torch.diagrams.reduction import FULL
from lclr_torch.spaces.diagram import (
    FALSE,
    FIRST_PART,
    LEFT,
    LOW,
    RIGHT,
    TRUE,
    Diagram,
    put,
    trimmed,
)
from lclr_torch.spaces.program import Program
from lclr_torch.support.jit import announced, internal, lean, signed, unsigned

_STEPS_PER_NODE = 20  # of the budget; every row takes a pass over the whole diagram
_FIRST_ROOM = 4096  # enough for most rows, and quick to allocate


@announced("the product of a decision diagram and rows")
def restricted(diagram: Diagram, rows: Program, max_nodes: int) -> Diagram:
    """The root is `FULL` if that takes too much, or if the diagram is not made of paths.

    The rows have no auxiliary columns.
    """
    refused = Diagram(diagram.children[:0], diagram.first, signed(FULL))
    for k in range(len(diagram.children)):
        if diagram.children[k, LEFT] >= diagram.first:
            return refused
    steps = 0
    for row in range(-1, len(rows.row_lower)):
        weights, lower, upper = _bounds_as_row(rows) if row < 0 else _dense_row(rows, row)
        product = _times_row(diagram, weights, lower, upper, min(_FIRST_ROOM, max_nodes))
        if product.root == FULL:
            product = _times_row(diagram, weights, lower, upper, max_nodes)
        diagram, steps = product, steps + len(product.children)
        is_large = len(diagram.children) > max_nodes or steps > _STEPS_PER_NODE * max_nodes
        if diagram.root == FULL or is_large:
            return refused
    return diagram


@internal
def _dense_row(rows: Program, row: int) -> tuple[np.ndarray, float, float]:
    """A weight for each node before the inner ones, and the limits, in the row's units."""
    weights, scale = np.zeros(FIRST_PART + len(rows.lower)), scale_of(rows, row)
    for entry in range(rows.start[row], rows.start[row + 1]):
        weights[FIRST_PART + rows.column[entry]] = np.rint(rows.coefficient[entry] * scale)
    lower, upper = limits_of(rows, row, scale)
    return weights, lower, upper


@internal
def _bounds_as_row(rows: Program) -> tuple[np.ndarray, float, float]:
    """The required parts less the forbidden ones sum to the number that are required."""
    weights, required = np.zeros(FIRST_PART + len(rows.lower)), 0.0
    for part in range(len(rows.lower)):
        required += rows.lower[part] > 0
        weights[FIRST_PART + part] = -1.0 if rows.upper[part] < 1 else rows.lower[part] > 0
    return weights, required, np.inf


@internal
def _times_row(
    diagram: Diagram, weights: np.ndarray, lower: float, upper: float, room: int
) -> Diagram:
    """New nodes are made parents first, so they fill their room from its end."""
    old, first = len(diagram.children), diagram.first
    window = _windows(diagram, weights, lower, upper)
    if window[diagram.root, 2] <= 0 <= window[diagram.root, 3]:
        return diagram
    children = np.empty((old + room + 1, 3), np.uint32)
    for k in range(old):
        for side in range(3):
            children[k, side] = diagram.children[k, side]
    n_arcs = 2 * room + 4
    arcs = np.empty(n_arcs), np.empty(n_arcs, np.int32), np.full(first + old, -1, np.int32)
    table = np.empty((table_size(2 * room + 2), 2), np.uint32)
    made = _split(diagram, weights, window, children, arcs, table)
    if made > room:
        return Diagram(children, first, signed(FULL))
    gap = room + 1 - made
    for k in range(old, old + made):
        for side in range(3):
            child = children[k + gap, side]
            children[k, side] = child - gap if child >= first + old else child
    root = signed(children[old + made - 1, LOW])
    return trimmed(Diagram(children[: old + made - 1], first, root))


@internal
def _windows(diagram: Diagram, weights: np.ndarray, lower: float, upper: float) -> np.ndarray:
    """(nodes, 4): the `windows` of the partial sums that reach each node."""
    n_nodes = diagram.first + len(diagram.children)
    most, negated_least, table = np.empty(n_nodes), np.empty(n_nodes), np.empty((n_nodes, 4))
    max_plus(diagram, weights[FIRST_PART:], most, None)
    max_plus(diagram, -weights[FIRST_PART:], negated_least, None)
    for node in range(TRUE, n_nodes):
        for k, bound in enumerate(windows(lower, upper, -negated_least[node], most[node])):
            table[node, k] = bound
    table[FALSE] = np.inf  # no partial sum fits
    return table


@lean
def _split(
    diagram: Diagram,
    weights: np.ndarray,
    window: np.ndarray,
    children: np.ndarray,
    arcs: tuple[np.ndarray, ...],
    table: np.ndarray,
) -> int:
    """Returns the number of new nodes, of which the first only points to the root.

    New node k has the arcs 2k and 2k + 1. Each waits, with its sum, in a list at its old target.
    """
    sums, following, waiting = arcs
    first, last, made = diagram.first, len(children) - 1, 1
    put(children, last, _target(window, arcs, signed(0), diagram.root, 0.0), TRUE, FALSE)
    for node in range(diagram.root, first - 1, -1):
        count, arc = 0, signed(waiting[node])
        while arc >= 0:
            count, arc = count + 1, signed(following[arc])
        size, arc = table_size(count), signed(waiting[node])
        table[: size if count else 0] = 0
        while arc >= 0:
            total = sums[arc]
            place = bucket(mixed(np.uint64(0), np.float64(total).view(np.uint64)), size)
            while table[place, 0] and sums[table[place, 1]] != total:
                place = unsigned((place + 1) & (size - 1))
            if not table[place, 0]:
                if made == len(children) - len(diagram.children) - 1:
                    return len(children)
                sides = diagram.children[node - first]
                low = _target(window, arcs, 2 * made, signed(sides[LOW]), total)
                more = total + weights[sides[LEFT]]
                right = _target(window, arcs, 2 * made + 1, signed(sides[RIGHT]), more)
                put(children, last - made, low, sides[LEFT], right)
                table[place, 0], table[place, 1], made = first + last - made, arc, made + 1
            children[last - arc // 2, RIGHT if arc % 2 else LOW] = table[place, 0]
            arc = signed(following[arc])
    return made


@lean
def _target(
    window: np.ndarray, arcs: tuple[np.ndarray, ...], arc: int, node: int, total: float
) -> int:
    """The old node if the row is sure to hold; else FALSE, for now if the arc is left waiting."""
    sums, following, waiting = arcs
    if window[node, 2] <= total <= window[node, 3]:
        return node
    if window[node, 0] <= total <= window[node, 1]:
        sums[arc], following[arc], waiting[node] = total, waiting[node], arc
    return FALSE
