"""A diagram cut down to what lies within a gap of its best score.

The *regret* of a node is by how much the best structure that passes through it falls short of the
optimum. It is 0 at the root. A side of a union has its node's regret, plus what it loses to the
other side, and a child has the least regret of any side that leads to it. Dropping the sides whose
regret exceeds the gap therefore keeps every structure within the gap, and perhaps some others.
"""

import numpy as np

from lclr_torch.solvers.rules.prices import Problem
from lclr_torch.spaces.diagram import FALSE, FIRST_PART, LEFT, LOW, RIGHT, TRUE, Diagram, put
from lclr_torch.spaces.program import Program
from lclr_torch.support.jit import announced, inlined, internal, lean, signed, unsigned

_REACHED, _KEEPS_LOW, _KEEPS_JOINED = 1, 2, 4


def pruned(problem: Problem, best: np.ndarray, gap: float) -> tuple[Problem, float]:
    """What is left, over only the parts that it uses, and the least regret of what was dropped."""
    diagram, rows, kept, least_dropped = _pruned(problem.diagram, problem.rows, best, gap)
    left = Problem(diagram, rows, problem.units, problem.scores[kept], problem.parts[kept])
    return left, least_dropped


@announced("the pruning of a decision diagram")
def _pruned(diagram: Diagram, rows: Program, best: np.ndarray, gap: float) -> tuple:
    """Only the marks are read for every node, since a small gap reaches few."""
    marks, number = np.zeros(len(best), np.uint8), np.empty(len(best), np.uint32)
    least_dropped, n_kept = _mark(diagram, best, gap, marks, np.empty(len(best)))
    kept = np.nonzero(marks[FIRST_PART : diagram.first])[0]
    number[FALSE], number[TRUE] = FALSE, TRUE
    for new, part in enumerate(kept):
        number[FIRST_PART + part] = FIRST_PART + new
    children, first = np.empty((n_kept, 3), np.uint32), FIRST_PART + len(kept)
    _copy_marked(diagram, marks, number, children, first)
    smaller = Diagram(children, first, signed(number[diagram.root]))
    return smaller, _renumbered(rows, marks, number), kept, least_dropped


@lean
def _mark(
    diagram: Diagram, best: np.ndarray, gap: float, marks: np.ndarray, regrets: np.ndarray
) -> tuple[float, int]:
    """Returns the least regret of a dropped side, and how many nodes keep their product."""
    least_dropped, n_kept = np.inf, 0
    _reach(marks, regrets, diagram.root, 0.0)
    for node in range(diagram.root, diagram.first - 1, -1):
        if not marks[unsigned(node)]:
            continue
        sides = diagram.children[node - diagram.first]
        low = regrets[node] + (best[node] - best[sides[LOW]])
        joined = regrets[node] + (best[node] - (best[sides[LEFT]] + best[sides[RIGHT]]))
        if low <= gap:
            marks[node] |= _KEEPS_LOW
            _reach(marks, regrets, signed(sides[LOW]), low)
        if joined <= gap:
            marks[node], n_kept = marks[node] | _KEEPS_JOINED, n_kept + 1
            _reach(marks, regrets, signed(sides[LEFT]), joined)
            _reach(marks, regrets, signed(sides[RIGHT]), joined)
        if max(low, joined) > gap:
            least_dropped = min(least_dropped, max(low, joined))
    return least_dropped, n_kept


@inlined
def _reach(marks: np.ndarray, regrets: np.ndarray, node: int, regret: float) -> None:
    if not marks[node] or regret < regrets[node]:
        marks[node], regrets[node] = _REACHED, regret


@lean
def _copy_marked(
    diagram: Diagram, marks: np.ndarray, number: np.ndarray, children: np.ndarray, first: int
) -> None:
    """A node that keeps only its low side becomes that child."""
    count = 0
    for node in range(diagram.first, diagram.root + 1):
        if not marks[unsigned(node)]:
            continue
        sides = diagram.children[node - diagram.first]
        number[node] = number[sides[LOW]] if marks[node] & _KEEPS_LOW else FALSE
        if marks[node] & _KEEPS_JOINED:
            put(children, count, number[node], number[sides[LEFT]], number[sides[RIGHT]])
            number[node], count = first + count, count + 1


@internal
def _renumbered(rows: Program, marks: np.ndarray, number: np.ndarray) -> Program:
    """Over the parts that are kept. The columns' bounds are not used, and stay as they are."""
    start, column = np.zeros_like(rows.start), np.empty_like(rows.column)
    coefficient, end = np.empty_like(rows.coefficient), 0
    for row in range(len(rows.row_lower)):
        for entry in range(rows.start[row], rows.start[row + 1]):
            node = FIRST_PART + rows.column[entry]
            if marks[node]:
                column[end], coefficient[end] = number[node] - FIRST_PART, rows.coefficient[entry]
                end += 1
        start[row + 1] = end
    return Program(start, column[:end], coefficient[:end], *rows[3:])
