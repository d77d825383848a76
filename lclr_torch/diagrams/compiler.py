"""Rows to a decision diagram. The budget counts work, so the outcome never depends on time.

Most spaces compile in a brief search. For the others, a forecast says which orders may fit, and
these are tried in turn.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lclr_torch.diagrams.forecast import forecast
from lclr_torch.diagrams.order import Order, swept_orders, unbranched, with_further_orders
from lclr_torch.diagrams.reduction import TANGLED, by_height
from lclr_torch.diagrams.refusals import CONTINUOUS, TOO_WIDE, UNBOUNDED, Obstacle
from lclr_torch.diagrams.search import searched
from lclr_torch.diagrams.states import steps_of
from lclr_torch.diagrams.sweeps import in_turn
from lclr_torch.diagrams.tree import open_rows, ranks_of
from lclr_torch.spaces.diagram import FALSE, FIRST_PART, Diagram
from lclr_torch.spaces.program import FEASIBILITY, Program
from lclr_torch.spaces.rows import (
    Columns,
    activity,
    columns_of,
    compressed,
    propagate,
    with_copied_bounds,
)
from lclr_torch.support.interpreter import interpreted_at_first
from lclr_torch.support.jit import compiled

_ROUNDS = 16  # of tightening bounds
_BRIEF, _BRIEF_PER_COLUMN = 10_000, 8  # states; they cost little beside one solve by HiGHS
_SHARES = 25, 5  # an order that seems to fit gets one in this many of the states
_FULL_SEARCHES = 2  # and this many orders then get them all
_HOPELESS = 1.25  # times the budget, in a forecast
_NEAR = 2.0  # an order with this many times the open rows is tried only if no better one fits
_OPEN_PER_STATE = 24  # summed over the places, which bounds the memory before a search
_DIVING = 12  # a forecast may cost one in this many of the states
_SMALL = 3  # nodes for each part; the pass then costs no more than reading the scores


class NotBrief(Exception):
    """More than a brief search would be needed to tell whether there is a diagram."""


class _Rows(NamedTuple):
    program: Program
    columns: Columns
    n_parts: int


class _Result(NamedTuple):
    diagram: Diagram | None
    states: int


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
    program, kept, is_feasible = _tightened(program, n_parts)
    if not is_feasible:
        return Diagram(np.empty((0, 3), np.uint32), FIRST_PART + n_parts, FALSE)
    rows = _Rows(program, columns_of(program), n_parts)
    if (is_unbounded := program.integral & np.isinf(program.upper - program.lower)).any():
        return Obstacle(UNBOUNDED, kept[_rows_with(program, np.flatnonzero(is_unbounded))])
    everything = np.append(parts, np.arange(n_parts, len(program.lower)))
    declared = in_turn(program, rows.columns, everything, n_parts)
    if len(declared) < len(everything):
        return Obstacle(CONTINUOUS, kept[_rows_with(program, np.setdiff1d(everything, declared))])

    orders, choices = swept_orders(program, rows.columns, declared, n_parts)
    first, brief = orders[0], _BRIEF + _BRIEF_PER_COLUMN * len(declared)
    result = _search(rows, first, min(brief, room))
    if result.diagram is not None and _is_small(rows, result.diagram):
        return result.diagram
    if result.diagram is None and is_hasty:
        raise NotBrief
    orders = with_further_orders(program, rows.columns, orders, choices, n_parts)
    if result.diagram is not None:
        return _smallest(rows, result.diagram, result.states, first, orders)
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
        if (result := _search(rows, order, states)).diagram is not None:
            return _smallest(rows, result.diagram, result.states, order, orders)
    return forecasts[0]


def _smallest(
    rows: _Rows, best: Diagram, states: int, order: Order, orders: list[Order]
) -> Diagram:
    """Orders that look nearly as good get a little more room than the best so far took."""
    for other in orders:
        if other is not order and other.span <= _NEAR * order.span and not _is_small(rows, best):
            diagram, taken = _search(rows, other, states + states // 4)
            if diagram is not None and len(diagram.children) < len(best.children):
                best, states = diagram, taken
    return best


def _is_small(rows: _Rows, diagram: Diagram) -> bool:
    return len(diagram.children) <= max(_SMALL * rows.n_parts, len(rows.program.lower))


def _search(rows: _Rows, order: Order, room: int) -> _Result:
    """Where a union meets a product, the columns are taken in one chain instead."""
    (program, columns, n_parts), tree = rows, order.tree
    if order.span > _OPEN_PER_STATE * room:
        return _Result(None, room)
    ranks = np.full(FIRST_PART + len(tree.column), np.iinfo(np.int64).max)
    ranks[FIRST_PART + tree.column] = ranks_of(tree)
    steps = steps_of(program, columns, tree)
    diagram, states = searched(program, columns, tree, steps, ranks[: FIRST_PART + n_parts], room)
    if diagram.root == TANGLED:
        return _search(rows, unbranched(program, order), room)
    return _Result(by_height(diagram) if diagram.root >= 0 else None, states)


def _forecast(rows: _Rows, order: Order, room: int) -> _Forecast:
    (program, columns, _), tree = rows, order.tree
    if order.span > _OPEN_PER_STATE * room:
        return _Forecast(np.inf, order, len(tree.column) // 2)
    steps = steps_of(program, columns, tree)
    states, widest = forecast(program, columns, tree, steps, room // _DIVING, _HOPELESS * room)
    return _Forecast(states, order, widest)


def _rows_with(program: Program, columns: np.ndarray) -> np.ndarray:
    return np.unique(program.matrix[:, columns].nonzero()[0])


@interpreted_at_first
@compiled
def _tightened(program: Program, n_parts: int) -> tuple[Program, np.ndarray, bool]:
    """The same points with no fixed column, the rows that are kept, and False if there is no point.

    A diagram needs finite bounds on its integer columns. Clues, such as those of a puzzle, also fix
    many other columns, and so narrow it.
    """
    program = with_copied_bounds(program)
    lower, upper = program.lower, program.upper
    for part in range(n_parts):
        lower[part], upper[part] = max(lower[part], 0.0), min(upper[part], 1.0)
    for _ in range(_ROUNDS):
        changed = propagate(program, lower, upper)
        if (lower > upper).any():
            return program, np.empty(0, np.int64), False
        if not changed:
            break
    may_break = np.empty(len(program.row_lower), np.bool_)
    for row in range(len(may_break)):
        least, most = activity(program, row)
        floor, ceiling = program.row_lower[row] - FEASIBILITY, program.row_upper[row] + FEASIBILITY
        if not (least <= ceiling and most >= floor):
            return program, np.empty(0, np.int64), False
        may_break[row] = least < floor or most > ceiling
    program, is_used = (
        compressed(program, may_break, lower >= upper),
        np.zeros(len(lower), np.bool_),
    )
    for column in program.column:
        is_used[column] = True
    for column in range(n_parts, len(lower)):
        if not is_used[column]:
            lower[column] = upper[column] = 0.0  # it bears on nothing
    return program, np.nonzero(may_break)[0], True
