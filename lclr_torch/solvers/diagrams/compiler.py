"""Rows to a decision diagram. The budget counts work, so the outcome never depends on time."""

import numpy as np

from lclr_torch.solvers.diagrams.bounds import tightened
from lclr_torch.solvers.diagrams.order import Columns, columns_of, forecast, ordered
from lclr_torch.solvers.diagrams.reduction import FULL, reduced
from lclr_torch.solvers.diagrams.states import expanded
from lclr_torch.spaces.diagram import FALSE, FIRST_PART, Diagram, trimmed
from lclr_torch.spaces.jit import internal, kernel, signed
from lclr_torch.spaces.program import Program

BUILT, CONTINUOUS, UNBOUNDED, HOPELESS, TOO_LARGE = range(5)
_CLOSE = 1.5  # an order that keeps this many times more rows open is not worth a try


@kernel("the compiler of decision diagrams", takes="about ten seconds")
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
    program, feasible = tightened(program, n_parts)
    if not feasible:
        return nothing, BUILT
    columns = columns_of(program)
    for column in range(len(program.lower)):
        if columns.start[column] == columns.start[column + 1] and column >= n_parts:
            program.lower[column] = program.upper[column] = 0.0  # it bears on nothing
        if program.integral[column] and program.upper[column] - program.lower[column] == np.inf:
            return nothing, UNBOUNDED
    orders = [ordered(program, columns, parts, greedy) for greedy in range(2)]
    if len(orders[0]) < len(program.lower):
        return nothing, CONTINUOUS
    span, estimate = forecast(program, columns, orders[0])
    greedy_span, greedy_estimate = forecast(program, columns, orders[1])
    better = int(greedy_span < span)
    try_both = span != greedy_span and max(span, greedy_span) < _CLOSE * min(span, greedy_span)
    estimates = estimate, greedy_estimate
    if (max(estimates) if try_both else estimates[better]) > max_estimate:
        return nothing, HOPELESS
    for k in range(1 + try_both):
        diagram = _built(program, columns, orders[better ^ k], n_parts, max_nodes, nothing)
        if diagram.root != FULL:
            return trimmed(diagram), BUILT
    return nothing, TOO_LARGE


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
