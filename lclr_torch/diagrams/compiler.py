"""Rows to a decision diagram. The budget counts work, so the outcome never depends on time.

Most spaces compile in a brief search. For the others, a forecast says which orders may fit, and
these get more and more room in turn.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from lclr_torch.diagrams.forecast import forecast
from lclr_torch.diagrams.order import Order, orders_of, unbranched
from lclr_torch.diagrams.reduction import FULL, TANGLED, by_height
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
_BRIEF, _BRIEF_PER_COLUMN = 10_000, 8  # states
_SHARES = 36, 6, 1  # the rounds of searches each get one in this many of the states
_HOPELESS = 2.0  # times the budget, in a forecast
_NEAR = 1.25  # an order with this many times the open rows is tried only if no better one fits
_OPEN_PER_STATE = 24  # summed over the places, which bounds the memory before a search
_DIVING = 12  # a forecast may cost one in this many of the states
_SMALL = 3  # nodes for each part; the pass then costs no more than reading the scores


class _Rows(NamedTuple):
    program: Program
    columns: Columns
    n_parts: int


class _Result(NamedTuple):
    diagram: Diagram  # with a negative root, if there was no room for it
    states: int


class _Forecast(NamedTuple):
    states: float
    order: Order
    widest: int  # the place with the most


def brief_room(n_columns: int) -> int:
    """A search of this many states costs little beside declaring the rows and solving by HiGHS."""
    return _BRIEF + _BRIEF_PER_COLUMN * n_columns


def compiled_diagram(
    program: Program, parts: np.ndarray, room: int, *, is_hasty: bool = False
) -> Diagram | Obstacle | None:
    """The diagram, or what is in its way.

    Args:
        parts: all of them, in an order that settles ties and is itself worth a try.
        room: the most states that one search may meet.
        is_hasty: whether to return None where the answer takes more than a brief search.
    """
    n_parts = len(parts)
    program, kept, is_feasible = _tightened(program, n_parts)
    if not is_feasible:
        return _no_nodes(n_parts, FALSE)
    rows = _Rows(program, columns_of(program), n_parts)
    if (is_unbounded := program.integral & np.isinf(program.upper - program.lower)).any():
        return Obstacle(UNBOUNDED, kept[_rows_with(program, np.flatnonzero(is_unbounded))])
    everything = np.append(parts, np.arange(n_parts, len(program.lower)))
    declared = in_turn(program, rows.columns, everything, n_parts)
    if len(declared) < len(everything):
        return Obstacle(CONTINUOUS, kept[_rows_with(program, np.setdiff1d(everything, declared))])

    orders = orders_of(program, rows.columns, declared, n_parts)
    brief = min(brief_room(len(declared)), room)
    if (result := _search(rows, orders[0], brief)).diagram.root >= 0:
        return _smallest(rows, result, orders[0], orders[1:])
    if is_hasty:
        return None
    forecasts = sorted((_forecast(rows, order, room) for order in orders), key=lambda f: f.states)
    viable = [each for each in forecasts if each.states <= _HOPELESS * room]
    for share in _SHARES:
        for order in (each.order for each in viable if each.states < room / share or share == 1):
            if (result := _search(rows, order, room // share)).diagram.root >= 0:
                others = (each.order for each in viable if each.order is not order)
                return _smallest(rows, result, order, others)
    _, order, widest = forecasts[0]
    return Obstacle(TOO_WIDE, kept[open_rows(program, order.tree, widest)])


def _search(rows: _Rows, order: Order, room: int) -> _Result:
    """Where a union meets a product, the columns are taken in one chain instead."""
    (program, columns, n_parts), tree = rows, order.tree
    if order.span > _OPEN_PER_STATE * room:
        return _Result(_no_nodes(n_parts, FULL), room)
    ranks = np.full(FIRST_PART + len(tree.column), np.iinfo(np.int64).max)
    ranks[FIRST_PART + tree.column] = ranks_of(tree)
    steps = steps_of(program, columns, tree)
    result = _Result(*searched(program, columns, tree, steps, ranks[: FIRST_PART + n_parts], room))
    if result.diagram.root == TANGLED:
        return _search(rows, unbranched(program, order), room)
    return result


def _forecast(rows: _Rows, order: Order, room: int) -> _Forecast:
    (program, columns, _), tree = rows, order.tree
    if order.span > _OPEN_PER_STATE * room:
        return _Forecast(np.inf, order, len(tree.column) // 2)
    steps = steps_of(program, columns, tree)
    states, widest = forecast(program, columns, tree, steps, room // _DIVING, _HOPELESS * room)
    return _Forecast(states, order, widest)


def _no_nodes(n_parts: int, root: int) -> Diagram:
    return Diagram(np.empty((0, 3), np.uint32), FIRST_PART + n_parts, root)


def _rows_with(program: Program, columns: np.ndarray) -> np.ndarray:
    return np.unique(program.matrix[:, columns].nonzero()[0])


def _smallest(rows: _Rows, best: _Result, order: Order, others: Iterable[Order]) -> Diagram:
    """Orders that look nearly as good get twice the room that the first success took."""
    diagram, room = by_height(best.diagram), 2 * best.states
    for other in others:
        if len(diagram.children) > _SMALL * rows.n_parts and other.span <= _NEAR * order.span:
            if (result := _search(rows, other, room)).diagram.root >= 0:
                diagram = min(diagram, by_height(result.diagram), key=lambda d: len(d.children))
    return diagram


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
