"""The k best structures of a diagram, after one max-plus pass.

A *walk* derives a structure from the root. At each inner node, in preorder, it takes one *step*: to
the better side of the union or, as a *detour*, to the worse. A detour loses the difference between
the two sides' best scores, and a structure falls short of the optimum by the sum of its losses.

So the structures form a tree (Lawler 1972; Eppstein 1998), in which a child has its parent's
detours and then one more, and is no better than its parent. Each listed structure keeps only its
best unlisted child in a heap, whose top is therefore the best structure that is left. Each rank
costs two walks, whether or not the diagram has product nodes.
"""

from heapq import heappop, heappush

import numpy as np

from lclr_torch.diagrams.argmax import max_plus
from lclr_torch.spaces.diagram import FIRST_PART, LEFT, LOW, RIGHT, Diagram
from lclr_torch.support.jit import announced, inlined, internal, lean, signed

Detour = tuple[float, int]  # its loss, and the number of its step
BEFORE_ALL = -1.0, -1
_PARENT, _STEP = 0, 1


@announced("the k best of a decision diagram")
def runners_up(
    diagram: Diagram, scores: np.ndarray, offsets: np.ndarray, examples: np.ndarray, h: np.ndarray
) -> np.ndarray:
    """Returns how many of the k ranks each example fills.

    Args:
        h: bool (k, parts). h[0] is an argmax, and the other rows are filled in, best first.
    """
    best, counts = np.empty(diagram.first + len(diagram.children)), np.empty_like(examples)
    for number, example in enumerate(examples):
        span = slice(offsets[example], offsets[example + 1])
        max_plus(diagram, scores[span], best, None)
        counts[number] = _list(diagram, best, h, span)
    return counts


@internal
def _list(diagram: Diagram, best: np.ndarray, h: np.ndarray, span: slice) -> int:
    """Among ties, the given argmax may come at any place in the tree, and is skipped there."""
    tree, shortfalls = np.empty((len(h) + 1, 2), np.int64), np.empty(len(h) + 1)
    detours, stack = np.empty(len(h) + 1, np.int64), np.empty(len(best), np.uint32)
    spare = np.empty(span.stop - span.start, np.bool_)
    heap, listed, filled = [(0.0, -1, -1.0, -1)], 0, 1
    while heap and filled < len(h):
        shortfalls[listed], parent, loss, step = heappop(heap)
        tree[listed, _PARENT], tree[listed, _STEP] = parent, step
        turns = (listed, BEFORE_ALL, h[filled, span]), (parent, (loss, step), spare)
        for structure, after, chosen in turns:
            if structure >= 0:
                taken = detours[: _detours(tree, structure, detours)]
                loss, step = walk(diagram, best, taken, after, stack, chosen)
                if loss < np.inf:
                    heappush(heap, (shortfalls[structure] + loss, structure, loss, step))
        if filled > listed and _are_equal(h[filled, span], h[0, span]):
            h[filled, span][:] = False
        else:
            filled += 1
        listed += 1
    return filled


@inlined
def _detours(tree: np.ndarray, structure: int, room: np.ndarray) -> int:
    """Write the steps at which a listed structure takes its detours, last first. Counts them."""
    count = 0
    while tree[structure, _PARENT] >= 0:
        room[count], structure, count = tree[structure, _STEP], tree[structure, _PARENT], count + 1
    return count


@inlined
def _are_equal(a: np.ndarray, b: np.ndarray) -> bool:
    part = 0
    while part < len(a) and a[part] == b[part]:
        part += 1
    return part == len(a)


@lean
def walk(
    diagram: Diagram,
    best: np.ndarray,
    detours: np.ndarray,
    after: Detour,
    stack: np.ndarray,
    h: np.ndarray,
) -> Detour:
    """Set the structure's parts in h. Returns its least further detour that comes after `after`."""
    children, first = diagram.children, diagram.first
    least, step, n_left = (np.inf, 0), 0, len(detours)
    stack[0], depth = diagram.root, 1
    while depth:
        node, depth = signed(stack[depth - 1]), depth - 1
        while node >= first:
            sides = children[node - first]
            lead = best[sides[LEFT]] + best[sides[RIGHT]] - best[sides[LOW]]
            joins = lead > 0
            if n_left == 0:
                if abs(lead) < least[0] and (abs(lead), step) > after:
                    least = abs(lead), step
            elif step == detours[n_left - 1]:
                joins, n_left = not joins, n_left - 1
            if joins:
                stack[depth], depth = sides[LEFT], depth + 1
            node, step = signed(sides[RIGHT if joins else LOW]), step + 1
        if node >= FIRST_PART:
            h[node - FIRST_PART] = True
    return least
