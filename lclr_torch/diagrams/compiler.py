"""Rows to a decision diagram. The budget counts work, so the outcome never depends on time."""

import numpy as np

from lclr_torch.diagrams.order import DECLARED, GREEDY, PARTS_FIRST, forecast, ordered
from lclr_torch.diagrams.reduction import FULL, reduced
from lclr_torch.diagrams.states import expanded
from lclr_torch.spaces.diagram import FALSE, FIRST_PART, Diagram, trimmed
from lclr_torch.spaces.program import FEASIBILITY, Program
from lclr_torch.spaces.rows import (
    Columns,
    activity,
    columns_of,
    compressed,
    propagate,
    with_copied_bounds,
)
from lclr_torch.support.jit import announced, internal, signed

BUILT, CONTINUOUS, UNBOUNDED, HOPELESS, TOO_LARGE = range(5)
FEW_PARTS = 12  # then the reduced diagram is small, however many states lead to it
_ROUNDS = 16  # of tightening bounds
_BRIEF = 50  # a first try gets one in this many states
_CLOSE = 1.5  # an order that keeps this many times more rows open is not worth a try


@announced("the compiler of decision diagrams", takes="about ten seconds")
def compiled_diagram(
    program: Program, parts: np.ndarray, max_nodes: int, max_estimate: float
) -> tuple[Diagram, int]:
    """The diagram and `BUILT`, or else why there is none.

    Args:
        parts: all of them, in the order to try beside the greedy one.
        max_estimate: nothing is built if the estimated states exceed it.
    """
    n_parts = len(parts)
    nothing = Diagram(np.empty((0, 3), np.uint32), FIRST_PART + n_parts, signed(FALSE))
    program, feasible = _tightened(program, n_parts)
    if not feasible:
        return nothing, BUILT
    columns = columns_of(program)
    for column in range(len(program.lower)):
        if columns.start[column] == columns.start[column + 1] and column >= n_parts:
            program.lower[column] = program.upper[column] = 0.0  # it bears on nothing
        if program.integral[column] and program.upper[column] - program.lower[column] == np.inf:
            return nothing, UNBOUNDED
    orders = [ordered(program, columns, parts, way) for way in range(3)]
    if len(orders[0]) < len(program.lower):
        return nothing, CONTINUOUS
    span, estimate = forecast(program, columns, orders[DECLARED])
    greedy_span, greedy_estimate = forecast(program, columns, orders[GREEDY])
    better = signed(GREEDY if greedy_span < span else DECLARED)
    other, estimates = DECLARED + GREEDY - better, (estimate, greedy_estimate)
    tries = [(better, max_nodes)]
    if span != greedy_span and max(span, greedy_span) < _CLOSE * min(span, greedy_span):
        tries.append((other, max_nodes))
    if n_parts <= FEW_PARTS:  # auxiliaries may be cheap only once all parts are known
        brief = max_nodes // _BRIEF
        tries = [(better, brief), (signed(PARTS_FIRST), max_nodes)]
        tries += [(better, max_nodes), (other, max_nodes)]
    elif max([estimates[way] for way, _ in tries]) > max_estimate:
        return nothing, HOPELESS
    for way, budget in tries:
        diagram = _built(program, columns, orders[way], n_parts, budget, nothing)
        if diagram.root != FULL:
            return trimmed(diagram), BUILT
    return nothing, TOO_LARGE


@internal
def _tightened(program: Program, n_parts: int) -> tuple[Program, bool]:
    """The same points, with no entry of a fixed column; and False if there are plainly none.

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
            return program, False
        if not changed:
            break
    may_break = np.empty(len(program.row_lower), np.bool_)
    for row in range(len(may_break)):
        least, most = activity(program, row)
        floor, ceiling = program.row_lower[row] - FEASIBILITY, program.row_upper[row] + FEASIBILITY
        if not (least <= ceiling and most >= floor):
            return program, False
        may_break[row] = least < floor or most > ceiling
    return compressed(program, may_break, lower >= upper), True


@internal
def _built(
    program: Program,
    columns: Columns,
    order: np.ndarray,
    n_parts: int,
    max_nodes: int,
    nothing: Diagram,
) -> Diagram:
    layers = expanded(program, columns, order, max_nodes)
    if len(layers.starts) == 0:
        return Diagram(nothing.children, nothing.first, signed(FULL))
    room = layers.starts[-1]  # which is enough, unless unions make further nodes
    while True:
        diagram = reduced(layers, order, n_parts, room)
        if diagram.root != FULL or room >= max_nodes:
            return diagram
        room = min(4 * room, max_nodes)
