"""A diagram times rows: the structures of the diagram that obey them.

For one row, let v[a, b] be the structures of the node v whose sums lie from a to b. The least and
the most that they can sum to are known exactly, so a range that holds both is the old node itself.
A row therefore splits only the nodes where it is still in doubt. Otherwise

    v[a, b] = low[a, b]  ∪  left[a − least, b − most] × right  ∪  left[s, s] × right[a − s, b − s]

where least and most are those of `right`. The second term has the sums of `left` that suit all of
`right`, and the third is repeated for each other sum s that `left` can reach. The terms share no
structure, so each is still derived once. Where `left` is a part, just one of them is left.

A *soft* row keeps the other structures too, and adds its part `broken` to each. That happens at the
first node where the row is sure to fail, so that nothing has to remember it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lclr_torch.diagrams.argmax import max_plus
from lclr_torch.diagrams.hashing import bucket, mixed, table_size
from lclr_torch.diagrams.partial_sums import limits_of, scale_of
from lclr_torch.diagrams.reduction import FULL
from lclr_torch.spaces.diagram import (
    FALSE,
    FIRST_PART,
    LEFT,
    LOW,
    RIGHT,
    TRUE,
    Diagram,
    sides,
    trimmed,
)
from lclr_torch.spaces.program import Program, intersect
from lclr_torch.support.jit import (
    announced,
    compiled,
    inlined,
    internal,
    lean,
    signed,
    unsigned,
)

_STEPS_PER_NODE = 20  # of the budget; every row takes a pass over the whole diagram
_FIRST_ROOM = 4096  # beside a few times the old nodes; enough for most rows, and quick to allocate
_MORE_ROOM = 32  # times as much, for each further try
_TRIAL = 32  # one in this many nodes of the budget are made before a forecast counts
_HOPELESS = 8  # times the budget; a forecast is rough
_DOUBLING = 1.5  # a row that grows a diagram this much is not local
_NONE = -1
_SLOT, _NEXT = 0, 1
_MADE, _STEPS, _FREE, _USED, _BROKEN = range(5)
_HARD, _SOFT = 0, 1  # the kinds of request

Side = tuple[int, float, float, int]  # a node, a range, and the kind


class _Sums(NamedTuple):
    """What the structures of each node can sum to."""

    least: np.ndarray
    most: np.ndarray
    spans: np.ndarray  # (nodes, 2): where a node's sums start and stop in `listed`
    listed: np.ndarray  # (sums, 2): each as a range of one


class _Queue(NamedTuple):
    """Requests for v[a, b]. Each waits in a list at v, and names the slot that gets the answer."""

    ranges: np.ndarray  # (requests, 2)
    links: np.ndarray  # (requests, 2): the slot, and the next request of the list
    waiting: np.ndarray  # (nodes, 2): the first request of each kind
    slots: np.ndarray  # the children of the new nodes, parents first, and at last the root
    # Of new nodes and of steps; the first free request, and the first unused; the node of `broken`.
    counts: np.ndarray


def restricted(
    diagram: Diagram, rows: Program, max_nodes: int, broken: Sequence[int] = ()
) -> Diagram:
    """The root is `FULL` if that takes too much. The rows have no auxiliary columns.

    Args:
        broken: if the rows are soft, the part of each. Their bounds must forbid these parts.
    """
    rows, refused = in_whole_units(rows), Diagram(diagram.children[:0], diagram.first, FULL)
    lengths, sizes, steps = np.diff(rows.start), [len(diagram.children)], 0
    for row, part in enumerate([_NONE] * (len(lengths) - len(broken)) + list(broken)):
        per_row = diagram.first + sizes[-1]
        is_long = steps + (len(lengths) - row) * per_row > _STEPS_PER_NODE * max_nodes
        if is_long or _keeps_doubling(sizes, lengths, max_nodes):
            return refused
        diagram, steps = times_row(diagram, rows, row, max_nodes, part), steps + per_row
        if diagram.root == FULL:
            return refused
        sizes.append(len(diagram.children))
    return diagram


def _keeps_doubling(sizes: list[int], lengths: np.ndarray, max_nodes: int) -> bool:
    """Whether the later rows that are about as long as the last would overrun the budget.

    Each is taken to grow the diagram as the last two did, and less if their growth was falling.
    """
    if len(sizes) < 3 or sizes[-1] * _TRIAL <= max_nodes:
        return False
    earlier, last = np.diff(np.log(sizes[-3:]))
    if min(earlier, last) < np.log(_DOUBLING):
        return False
    alike = np.count_nonzero(2 * lengths[len(sizes) - 1 :] >= lengths[len(sizes) - 2])
    growths = min(earlier, last) - max(earlier - last, 0) * np.arange(1, alike + 1)
    return growths.clip(0).sum() > np.log(2 * max_nodes / sizes[-1])


def in_whole_units(rows: Program) -> Program:
    """With whole coefficients and limits, and a first row for any bounds on the parts."""
    required, forbidden = rows.lower > 0, rows.upper < 1
    if required.any() or forbidden.any():
        weights = np.where(forbidden, -1, required)[None]
        rows = intersect([rows.with_rows(weights, required.sum(), np.inf), rows], len(required))
    return _scaled(rows)


@compiled
def _scaled(rows: Program) -> Program:
    coefficient = np.empty_like(rows.coefficient)
    lower, upper = np.empty_like(rows.row_lower), np.empty_like(rows.row_upper)
    for row in range(len(lower)):
        scale = scale_of(rows, row)
        lower[row], upper[row] = limits_of(rows, row, scale)
        for entry in range(rows.start[row], rows.start[row + 1]):
            coefficient[entry] = np.rint(rows.coefficient[entry] * scale)
    return Program(rows.start, rows.column, coefficient, lower, upper, *rows[5:])


@announced("the product of a decision diagram and a row")
def times_row(diagram: Diagram, rows: Program, row: int, max_nodes: int, broken: int) -> Diagram:
    """As `restricted`, for one row of `in_whole_units`. `broken` is −1 if the row is hard."""
    lower, upper = rows.row_lower[row], rows.row_upper[row]
    least, most = _extremes(diagram, rows, row, -1.0), _extremes(diagram, rows, row, 1.0)
    if lower <= least[diagram.root] and most[diagram.root] <= upper:
        return diagram
    # A sum that is further from a node's least or most than these surely holds, or surely fails.
    above = (upper if upper < np.inf else lower) - least[diagram.root]
    below = most[diagram.root] - (lower if lower > -np.inf else upper)
    room = min(_FIRST_ROOM + 4 * len(diagram.children), max_nodes)
    refused = Diagram(diagram.children, diagram.first, signed(FULL))
    while True:
        table = np.empty(table_size(4 * room + 2), np.uint32)
        sums = _Sums(least, most, np.empty((len(most), 2), np.int64), np.empty((room, 2)))
        queue, kind = _new_queue(len(most), room), signed(_HARD if broken == _NONE else _SOFT)
        queue.counts[_BROKEN] = FIRST_PART + broken
        _request(sums, queue, (diagram.root, lower, upper, kind), 3 * room)
        fits = _list_sums(diagram, sums, table, above, below)
        if fits and _split(diagram, sums, queue, table, max_nodes):
            product = trimmed(_joined(diagram, queue))
            return product if len(product.children) <= max_nodes else refused
        if room == max_nodes:
            return refused
        room = min(_MORE_ROOM * room, max_nodes)


@internal
def _extremes(diagram: Diagram, rows: Program, row: int, sign: float) -> np.ndarray:
    """The most that each node can sum to or, with a sign of −1, the least."""
    extremes, weights = np.empty(diagram.first + len(diagram.children)), np.zeros(diagram.first)
    for entry in range(rows.start[row], rows.start[row + 1]):
        weights[rows.column[entry]] = sign * rows.coefficient[entry]
    max_plus(diagram, weights, extremes, None)
    for node in range(len(extremes)):
        extremes[node] *= sign
    return extremes


@internal
def _list_sums(
    diagram: Diagram, sums: _Sums, table: np.ndarray, above: float, below: float
) -> bool:
    """List them bottom-up, for the nodes that need it. False if they are too many."""
    least, most, spans, listed = sums
    is_needed, count, steps = _needing_sums(diagram, sums), 0, 0
    for node in range(len(is_needed)):
        if not is_needed[node]:
            continue
        spans[node, 0] = count
        if least[node] < most[node]:
            low, left, right = sides(diagram, node)
            n_sums = _count(sums, low) + _count(sums, left) * _count(sums, right)
            steps += n_sums
            if steps > _STEPS_PER_NODE * len(listed):
                return False
            window = most[node] - below, least[node] + above
            seen = table[: table_size(min(n_sums, len(listed)))]
            seen[:] = 0
            count = _list_more(sums, seen, count, low, 0.0, window)
            for place in range(spans[left, 0], spans[left, 1]):
                count = _list_more(sums, seen, count, right, listed[place, 0], window)
        elif node != FALSE and count < len(listed):
            listed[count, 0], listed[count, 1], count = least[node], least[node], count + 1
        if count == len(listed):
            return False
        spans[node, 1] = count
    return True


@internal
def _needing_sums(diagram: Diagram, sums: _Sums) -> np.ndarray:
    """The left sides of products in which both sides vary, and what their sums come from."""
    is_needed = np.zeros(len(sums.most), np.bool_)
    for node in range(diagram.root, diagram.first - 1, -1):
        low, left, right = sides(diagram, node)
        if is_needed[node] and _varies(sums, node):
            is_needed[low] = is_needed[left] = is_needed[right] = True
        elif left >= diagram.first and _varies(sums, left) and _varies(sums, right):
            is_needed[left] = True
    return is_needed


@lean
def _list_more(
    sums: _Sums, seen: np.ndarray, count: int, node: int, shift: float, window: tuple[float, float]
) -> int:
    """Append the node's sums plus `shift` that are new and in the window. Returns the new count."""
    listed = sums.listed
    for other in range(sums.spans[node, 0], sums.spans[node, 1]):
        total = listed[other, 0] + shift
        if window[0] <= total <= window[1] and count < len(listed):
            place = _place(seen, listed, total, total)
            if not seen[place]:
                listed[count, 0] = listed[count, 1] = total
                seen[place], count = count + 1, count + 1
    return count


@internal
def _new_queue(n_nodes: int, room: int) -> _Queue:
    """A new node makes two requests, and those of one old node are freed only together."""
    size, counts = 4 * room + 4, np.zeros(5, np.int64)
    counts[_FREE], waiting = _NONE, np.full((n_nodes, 2), _NONE, np.int32)
    slots = np.empty(3 * room + 1, np.uint32)
    return _Queue(np.empty((size, 2)), np.empty((size, 2), np.int32), waiting, slots, counts)


@lean
def _split(diagram: Diagram, sums: _Sums, queue: _Queue, table: np.ndarray, max_nodes: int) -> bool:
    """Answer the requests, parents first. False if the room runs out, or surely would."""
    n_left = 0  # of the nodes that can be split
    for node in range(diagram.first, diagram.root + 1):
        n_left += _varies(sums, node)
    made_before, left_before = 0, n_left
    last = TRUE if queue.counts[_BROKEN] >= FIRST_PART else diagram.first
    for node in range(diagram.root, last - 1, -1):
        for kind in range(2):
            is_asked = queue.waiting[node, kind] != _NONE
            if is_asked and not _answer_all(diagram, sums, queue, table, node, kind):
                return False
        n_left, made = n_left - _varies(sums, node), queue.counts[_MADE]
        if made > 2 * made_before:
            forecast = n_left * (made - made_before) / max(left_before - n_left, 1)
            if made * _TRIAL > max_nodes and forecast > _HOPELESS * max_nodes:
                return False
            made_before, left_before = made, n_left
    return True


@inlined
def _answer_all(
    diagram: Diagram, sums: _Sums, queue: _Queue, table: np.ndarray, node: int, kind: int
) -> bool:
    """Requests for one range share their answer. False if the room runs out."""
    ranges, links, waiting, slots, counts = queue
    last, count = signed(waiting[node, kind]), 1
    while links[last, _NEXT] != _NONE:
        last, count = signed(links[last, _NEXT]), count + 1
    answered, request = table[: table_size(count)], signed(waiting[node, kind])
    answered[:] = 0
    while request != _NONE:
        a, b, slot = ranges[request, 0], ranges[request, 1], signed(links[request, _SLOT])
        place = _place(answered, ranges, a, b)
        if answered[place]:
            slots[slot] = slots[links[answered[place] - 1, _SLOT]]
        else:
            if a > b:
                low = signed(FALSE)
                rest = _add_term(sums, queue, _whole(counts[_BROKEN]), _whole(node), slot)
            else:
                low, left, right = sides(diagram, node)
                rest = _add_terms(sums, queue, left, (right, a, b, kind), slot)
            if rest == _NONE:
                return False
            _request(sums, queue, (low, a, b, kind), rest)
            answered[place] = 0 if rest == slot else request + 1
        request = signed(links[request, _NEXT])
    links[last, _NEXT], counts[_FREE] = counts[_FREE], waiting[node, kind]
    return True


@inlined
def _add_terms(sums: _Sums, queue: _Queue, left: int, asked: Side, slot: int) -> int:
    """Put (left × right)[a, b] into the slot. Returns the slot for the rest of the union."""
    (right, a, b, kind), hard = asked, signed(_HARD)
    if not _varies(sums, left):
        s = sums.least[left]
        return _add_term(sums, queue, _whole(left), (right, a - s, b - s, kind), slot)
    floor, ceiling = a - sums.least[right], b - sums.most[right]
    if not _varies(sums, right):
        return _add_term(sums, queue, (left, floor, ceiling, kind), _whole(right), slot)
    slot = _add_term(sums, queue, (left, floor, ceiling, hard), _whole(right), slot)
    lowest, highest = a - sums.most[right], b - sums.least[right]  # that may still hold
    if kind == _SOFT:
        failing = right, np.inf, -np.inf, kind
        slot = _add_term(sums, queue, (left, -np.inf, lowest - 1, hard), failing, slot)
        slot = _add_term(sums, queue, (left, highest + 1, np.inf, hard), failing, slot)
    queue.counts[_STEPS] += _count(sums, left)
    if queue.counts[_STEPS] > _STEPS_PER_NODE * len(sums.listed):
        return _NONE
    for place in range(sums.spans[left, 0], sums.spans[left, 1]):
        s = sums.listed[place, 0]
        if lowest <= s <= highest and not floor <= s <= ceiling:
            slot = _add_term(sums, queue, (left, s, s, hard), (right, a - s, b - s, kind), slot)
    return slot


@inlined
def _whole(node: int) -> Side:
    return node, -np.inf, np.inf, signed(_HARD)


@inlined
def _add_term(sums: _Sums, queue: _Queue, left: Side, right: Side, slot: int) -> int:
    """`_NONE` stands for a slot when there is no room."""
    if slot == _NONE or _is_empty(sums, left) or _is_empty(sums, right):
        return slot
    made = queue.counts[_MADE]
    if 3 * made == len(queue.slots) - 1:
        return _NONE
    queue.slots[slot], queue.counts[_MADE] = len(queue.waiting) + made, made + 1
    _request(sums, queue, left, 3 * made + LEFT)
    _request(sums, queue, right, 3 * made + RIGHT)
    return 3 * made + LOW


@inlined
def _request(sums: _Sums, queue: _Queue, side: Side, slot: int) -> None:
    """Ask for node[a, b]. The range is cut to what the node can reach, so that equal ones merge."""
    (ranges, links, waiting, slots, counts), (node, a, b, kind) = queue, side
    a, b = max(a, sums.least[node]), min(b, sums.most[node])
    if _is_empty(sums, side):
        slots[slot] = FALSE
    elif a == sums.least[node] and b == sums.most[node]:
        slots[slot] = node
    else:
        request = counts[_FREE]
        if request == _NONE:
            request, counts[_USED] = counts[_USED], counts[_USED] + 1
        else:
            counts[_FREE] = links[request, _NEXT]
        ranges[request, 0], ranges[request, 1] = (a, b) if a <= b else (np.inf, -np.inf)
        links[request, _SLOT], links[request, _NEXT] = slot, waiting[node, kind]
        waiting[node, kind] = request


@internal
def _joined(diagram: Diagram, queue: _Queue) -> Diagram:
    """The old nodes, and then the new ones in reverse, so that children come first."""
    n_old, made = len(diagram.children), queue.counts[_MADE]
    children, first_new = np.empty((n_old + made, 3), np.uint32), len(queue.waiting)
    mirror = 2 * first_new + made - 1
    for k in range(n_old):
        for side in range(3):
            children[k, side] = diagram.children[k, side]
    for k in range(made):
        for side in range(3):
            child = signed(queue.slots[3 * k + side])
            children[n_old + made - 1 - k, side] = child if child < first_new else mirror - child
    root = signed(queue.slots[-1])
    return Diagram(children, diagram.first, root if root < first_new else mirror - root)


@inlined
def _varies(sums: _Sums, node: int) -> bool:
    return sums.least[unsigned(node)] < sums.most[unsigned(node)]


@inlined
def _is_empty(sums: _Sums, side: Side) -> bool:
    node, a, b, kind = side
    is_missed = max(a, sums.least[unsigned(node)]) > min(b, sums.most[unsigned(node)])
    return is_missed and (kind == _HARD or node == FALSE)


@inlined
def _count(sums: _Sums, node: int) -> int:
    return sums.spans[node, 1] - sums.spans[node, 0]


@inlined
def _place(table: np.ndarray, ranges: np.ndarray, a: float, b: float) -> int:
    """Where a range is in the table, or belongs. The table holds numbers of `ranges` from 1."""
    code = mixed(np.uint64(0), np.float64(a + 0.0).view(np.uint64))  # −0 becomes 0
    place = bucket(mixed(code, np.float64(b + 0.0).view(np.uint64)), len(table))
    while table[place] and (ranges[table[place] - 1, 0] != a or ranges[table[place] - 1, 1] != b):
        place = unsigned((place + 1) & (len(table) - 1))
    return place
