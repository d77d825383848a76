"""Rows to a decision diagram. The budget counts work, so the outcome never depends on time.

Most spaces compile in a brief search. For the others, a forecast says which orders may fit, and
these are tried in turn.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lclr_torch.diagrams.compiling.forecast import forecast
from lclr_torch.diagrams.compiling.order import Candidates, Order, unbranched
from lclr_torch.diagrams.compiling.search import Effort, searched
from lclr_torch.diagrams.compiling.states import steps_of
from lclr_torch.diagrams.compiling.sweeps import in_turn
from lclr_torch.diagrams.compiling.tightening import tightened
from lclr_torch.diagrams.compiling.tree import open_rows, ranks_of
from lclr_torch.diagrams.reduction import TANGLED, by_height
from lclr_torch.diagrams.refusals import CONTINUOUS, TOO_WIDE, UNBOUNDED, Obstacle
from lclr_torch.spaces.diagram import FALSE, FIRST_PART, Diagram
from lclr_torch.spaces.program import Program
from lclr_torch.spaces.rows import Columns

_WORK_PER_STATE = 96  # on average; a state that takes more counts as several
# A brief search costs little beside declaring the rows and one solve by HiGHS. Where few rows are
# open, as in a knapsack, it is likelier to succeed, and HiGHS is likelier to branch.
_BRIEF, _BRIEF_IF_NARROW = Effort(10_000, 400_000), Effort(30_000, 1_000_000)
_BRIEF_ENTRIES = 4_000  # with more, even finding an order is not brief
_TRIFLING = 100_000  # work; if a search took less, trying other orders is brief too
_SHARES = 25, 5  # an order that seems to fit gets one in this many of the states
_FULL_SEARCHES = 2  # and this many orders then get them all
_HOPELESS = 1.25  # times the budget, in a forecast
_NEAR = 2.0  # an order with this many times the open rows is tried only if no better one fits
_OPEN_PER_STATE = 24  # summed over the places, which bounds the memory before a search
_DIVING = 12  # a forecast may cost one in this many of the states
_SMALL = 3  # nodes for each part; the pass then costs no more than reading the scores


class NotBrief(Exception):
    """More than a brief search is needed. Its argument is the diagram that this found, or None."""


class _Rows(NamedTuple):
    program: Program
    columns: Columns
    n_parts: int


class _Forecast(NamedTuple):
    states: float
    order: Order
    widest: int  # the place with the most


def compiled_diagram(
    program: Program, parts: np.ndarray, room: int, *, is_hasty: bool = False
) -> Diagram | Obstacle:
    """The diagram, or what is in its way.

    Args:
        parts: all of them, in an order that settles ties and is itself worth a try.
        room: the most states that one search may meet.
        is_hasty: whether to raise `NotBrief` where the answer takes more than a brief search.
    """
    n_parts = len(parts)
    program, columns, kept, may_hold = tightened(program, n_parts)
    if not may_hold:
        return Diagram(np.empty((0, 3), np.uint32), FIRST_PART + n_parts, FALSE)
    rows = _Rows(program, columns, n_parts)
    if (is_unbounded := program.integral & np.isinf(program.upper - program.lower)).any():
        return Obstacle(UNBOUNDED, kept[_rows_with(program, np.flatnonzero(is_unbounded))])
    everything = np.append(parts, np.arange(n_parts, len(program.lower)))
    declared = in_turn(program, columns, everything, n_parts)
    if len(declared) < len(everything):
        return Obstacle(CONTINUOUS, kept[_rows_with(program, np.setdiff1d(everything, declared))])

    if is_hasty and len(program.column) > _BRIEF_ENTRIES:
        raise NotBrief(None)
    candidates = Candidates(program, columns, declared, n_parts)
    brief = _BRIEF_IF_NARROW if candidates.is_narrow else _BRIEF
    diagram, taken = _search(rows, candidates.first, Effort(*map(min, brief, _budget(room))))
    if diagram is not None and (candidates.is_settled or _is_small(rows, diagram)):
        return diagram
    if is_hasty and (diagram is None or taken.work > _TRIFLING):
        raise NotBrief(diagram)
    orders = candidates.all()
    if diagram is not None:
        return _smallest(rows, diagram, taken, candidates.first, orders)
    if isinstance(found := _by_forecasts(rows, orders, room), Diagram):
        return found
    return Obstacle(TOO_WIDE, kept[open_rows(program, found.order.tree, found.widest)])


def _by_forecasts(rows: _Rows, orders: list[Order], room: int) -> Diagram | _Forecast:
    """If no order fits, the forecast of the best."""
    forecasts = []

    def tries() -> Iterator[tuple[Order, int]]:
        for order in orders:
            forecasts.append(_forecast(rows, order, room))
            for share in _SHARES:
                if forecasts[-1].states < room / share / 2:
                    yield order, room // share
        viable = [each.order for each in forecasts if each.states <= _HOPELESS * room]
        yield from ((order, room) for order in viable[:_FULL_SEARCHES])

    for order, states in tries():
        diagram, taken = _search(rows, order, _budget(states))
        if diagram is not None:
            return _smallest(rows, diagram, taken, order, orders if states < room else [])
    return forecasts[0]


def _smallest(
    rows: _Rows, best: Diagram, taken: Effort, order: Order, orders: list[Order]
) -> Diagram:
    """Orders that look nearly as good get a little more than the best so far took."""
    for other in orders:
        if other is not order and other.span <= _NEAR * order.span and not _is_small(rows, best):
            diagram, effort = _search(rows, other, Effort(*(each + each // 4 for each in taken)))
            if diagram is not None and len(diagram.children) < len(best.children):
                best, taken = diagram, effort
    return best


def _budget(states: int) -> Effort:
    return Effort(states, _WORK_PER_STATE * states)


def _is_small(rows: _Rows, diagram: Diagram) -> bool:
    return len(diagram.children) <= max(_SMALL * rows.n_parts, len(rows.program.lower))


def _search(rows: _Rows, order: Order, budget: Effort) -> tuple[Diagram | None, Effort]:
    """Where a union meets a product, the columns are taken in one chain instead."""
    (program, columns, n_parts), tree = rows, order.tree
    if order.span > _OPEN_PER_STATE * budget.states:
        return None, budget
    ranks = np.full(FIRST_PART + len(tree.column), np.iinfo(np.int64).max)
    ranks[FIRST_PART + tree.column] = ranks_of(tree)
    steps = steps_of(program, columns, tree)
    ranks = ranks[: FIRST_PART + n_parts]
    diagram, taken = searched(program, columns, tree, steps, ranks, budget)
    if diagram.root == TANGLED:
        return _search(rows, unbranched(program, order), budget)
    return (by_height(diagram) if diagram.root >= 0 else None), taken


def _forecast(rows: _Rows, order: Order, room: int) -> _Forecast:
    (program, columns, _), tree = rows, order.tree
    if order.span > _OPEN_PER_STATE * room:
        return _Forecast(np.inf, order, len(tree.column) // 2)
    steps = steps_of(program, columns, tree)
    states, widest = forecast(
        program, columns, tree, steps, _budget(room // _DIVING), _HOPELESS * room
    )
    return _Forecast(states, order, widest)


def _rows_with(program: Program, columns: np.ndarray) -> np.ndarray:
    return np.unique(program.matrix[:, columns].nonzero()[0])
