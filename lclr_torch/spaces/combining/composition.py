"""The diagram of the structures that lie in two diagrams, which may share some parts.

In a *chain*, every `left` is a part, so a derivation lists its parts one after another. If two
chains list the parts that they share in one order, they can be walked together, as transducers are
composed. The first chain moves until it takes a shared part or ends, and the second then catches
up. So each pair of derivations that agree is found once.

A state (x, y, back) joins the first choice of the node x with the node y, and the later choices of
x with the node `back`.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from lclr_torch.spaces.diagram import FALSE, FIRST_PART, TRUE, Diagram, sides, trimmed
from lclr_torch.support.jit import announced, inlined, internal, signed

State = tuple[int, int, int]


def relabelled(diagram: Diagram, places: np.ndarray, n_parts: int, skipped: int = 0) -> Diagram:
    """Over a larger space, in which its parts lie at `places`, and after `skipped` inner nodes."""
    first = FIRST_PART + n_parts
    inner = first + skipped + np.arange(len(diagram.children))
    number = np.concatenate([[FALSE, TRUE], FIRST_PART + places, inner]).astype(np.uint32)
    return Diagram(number[diagram.children], first, int(number[diagram.root]))


def with_free_parts(diagram: Diagram, parts: np.ndarray) -> Diagram:
    """Each of these parts may be added to any structure, or not."""
    nodes = np.append(diagram.root, diagram.first + len(diagram.children) + np.arange(len(parts)))
    choices = np.stack([nodes[:-1], FIRST_PART + parts, nodes[:-1]], axis=1)
    return _with_nodes(diagram, choices)


def composed(a: Diagram, b: Diagram, is_shared: np.ndarray, max_nodes: int) -> Diagram | None:
    """Both are over the same space. None if it is too large, or they cannot be walked together."""
    if not is_shared.any():
        b = relabelled(b, np.arange(len(is_shared)), len(is_shared), len(a.children))
        return _with_nodes(a, np.concatenate([b.children, [(FALSE, a.root, b.root)]]))
    is_shared = np.append([False] * FIRST_PART, is_shared)
    if not (_is_chain(a) and _is_chain(b) and _have_one_order(a, b, is_shared)):
        return None
    if (walked := _walked(a, b, is_shared, max_nodes)) is None:
        return None
    children, states, root = walked
    order = np.lexsort((states[:, 1], states[:, 0]))  # children come first
    number = np.append(np.arange(a.first), a.first + np.argsort(order)).astype(np.uint32)
    return trimmed(Diagram(number[children[order]], a.first, int(number[root])))


def _with_nodes(diagram: Diagram, more: np.ndarray) -> Diagram:
    """The last of them is the root."""
    children = np.concatenate([diagram.children, more.astype(np.uint32)])
    root = diagram.first + len(children) - 1 if len(more) else diagram.root
    return trimmed(Diagram(children, diagram.first, root))


def _is_chain(diagram: Diagram) -> bool:
    are_parts = (diagram.children >= FIRST_PART) & (diagram.children < diagram.first)
    return not FIRST_PART <= diagram.root < diagram.first and (are_parts == (0, 1, 0)).all()


def _have_one_order(a: Diagram, b: Diagram, is_shared: np.ndarray) -> bool:
    """Whether the graph of both has no cycle, when each shared part lies on the way to `right`."""
    n_parts = a.first - FIRST_PART
    later = relabelled(b, np.arange(n_parts), n_parts, len(a.children))
    low, left, right = np.concatenate([a.children, later.children]).T
    nodes, through = a.first + np.arange(len(low)), is_shared[left]
    tails = np.concatenate([nodes, np.where(through, left, nodes), nodes[through]])
    heads, size = np.concatenate([low, right, left[through]]), a.first + len(low)
    graph = sparse.coo_array((np.ones(len(tails)), (tails, heads)), (size, size))
    return connected_components(graph, connection="strong")[0] == size


@announced("the intersection of two decision diagrams")
def _walked(a: Diagram, b: Diagram, is_shared: np.ndarray, max_nodes: int) -> tuple | None:
    """The children of a node for each state, in the order of discovery; the states; the root."""
    state = signed(a.root), signed(b.root), signed(b.root)
    states, numbers, children = [state][:0], {state: signed(0)}, [state][:0]
    numbers.clear()
    root = _node(a, b, is_shared, states, numbers, state)
    while len(children) < len(states) <= max_nodes:
        x, y, back = states[len(children)]
        (x_low, part, x_right), (y_low, other, y_right) = _sides(a, x), _sides(b, y)
        if x != TRUE and not is_shared[part]:
            low, right = (x_low, y, y), (x_right, y, y)
        elif part == other:
            low, right = (x, y_low, back), (x_right, y_right, y_right)
        else:
            low, part, right = (x, y_low, back), other, (x, y_right, signed(FALSE))
        of_low = _node(a, b, is_shared, states, numbers, low)
        children.append((of_low, part, _node(a, b, is_shared, states, numbers, right)))
    if len(states) > max_nodes:
        return None
    # numba makes no array of an empty list.
    return np.array([state] + children)[1:], np.array([state] + states)[1:], root  # noqa: RUF005


@internal
def _node(
    a: Diagram, b: Diagram, is_shared: np.ndarray, states: list, numbers: dict, state: State
) -> int:
    """That of a state, once the choices that cannot agree are passed over."""
    x, y, back = state
    while x != FALSE and max(y, back) != FALSE:
        (x_low, part, _), (y_low, other, _) = _sides(a, x), _sides(b, y)
        if x == y == TRUE:
            return signed(TRUE)
        is_private = (x != TRUE and not is_shared[part]) or (y > TRUE and not is_shared[other])
        if is_private or (y > TRUE and part == other):
            if (x, y, back) not in numbers:
                numbers[x, y, back] = a.first + len(states)
                states.append((x, y, back))
            return numbers[x, y, back]
        x, y = (x, y_low) if y > TRUE else (x_low, back)
    return signed(FALSE)


@inlined
def _sides(diagram: Diagram, node: int) -> State:
    """The end of a chain has no choice."""
    return sides(diagram, node) if node > TRUE else (signed(FALSE), signed(FALSE), signed(FALSE))
