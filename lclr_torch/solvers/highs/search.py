"""LP first, then branching on the warm LP, and HiGHS's MIP solver last.

An integral optimum of the LP is its own proof. A few warm re-solves settle most other programs for
less than the MIP solver takes to start.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from lclr_torch.solvers.highs.model import (
    INTEGRAL,
    Deadline,
    LPUnfinished,
    Model,
    Outcome,
    rounded,
    scaled,
)
from lclr_torch.solvers.outcome import Route
from lclr_torch.spaces.program import FEASIBILITY, Program
from lclr_torch.spaces.rows import satisfies
from lclr_torch.support.memory import Memory

_GAP = 1e-6  # on the scale of `scaled`, a node that cannot win by more than this is closed
_NODE_LIMIT = 200
_LP_LIMIT = 3  # the nodes together may take the pivots of this many whole LPs


class _Node(NamedTuple):
    bound: float
    lower: np.ndarray
    upper: np.ndarray


def maximise(
    program: Program,
    gains: np.ndarray,
    deadline: Deadline,
    incumbent: np.ndarray | None,
    bases: Memory | None,
) -> Outcome:
    """The point of `program` with the largest gains · x, given a feasible one if any is known."""
    if len(gains) == 0:
        return Outcome(gains, Route.LP)
    search = _Search(Model(program, scaled(gains), deadline), incumbent)
    try:
        if search.close_all_nodes(bases):
            return Outcome(search.incumbent, Route.LP if search.nodes == 1 else Route.BRANCH)
    except LPUnfinished:
        pass
    if search.incumbent is None and _is_point(program, program.lower):
        return search.model.solve_mip(program.lower)  # so that a time limit leaves something
    return search.model.solve_mip(search.incumbent)


def _is_point(program: Program, x: np.ndarray) -> bool:
    return bool(np.isfinite(x).all()) and satisfies(program, x, 0.0)


class _Search:
    """Depth-first branch and bound."""

    def __init__(self, model: Model, incumbent: np.ndarray | None) -> None:
        self.model, self.incumbent = model, incumbent
        self.value = -np.inf if incumbent is None else model.gains @ incumbent
        self.nodes = 0

    def close_all_nodes(self, bases: Memory | None) -> bool:
        program = self.model.program
        open_nodes = self._visit(self.model.solve_root(bases), program.lower, program.upper)
        pivots_left = _LP_LIMIT * self.model.usual_pivots
        while open_nodes and self.nodes < _NODE_LIMIT and pivots_left > 0:
            bound, lower, upper = open_nodes.pop()
            if bound > self.value + _GAP:
                self.model.set_bounds(lower, upper)
                open_nodes += self._visit(self.model.solve_lp(), lower, upper)
                pivots_left -= self.model.pivots()
        return not open_nodes

    def _visit(self, x: np.ndarray | None, lower: np.ndarray, upper: np.ndarray) -> list[_Node]:
        """Given a node's LP optimum, return its children, the one to visit first at the end."""
        self.nodes += 1
        program = self.model.program
        if x is None or (bound := self.model.gains @ x) <= self.value + _GAP:
            return []
        point, farthest = rounded(program.integral, x)
        if farthest <= INTEGRAL:
            if farthest > 0 and not satisfies(program, point, FEASIBILITY):
                raise LPUnfinished
            self.incumbent, self.value = point, self.model.gains @ point
            return []
        if self.incumbent is not None:
            lower, upper = self._fixed(lower, upper, point, bound - self.value)
        distance = np.abs(x - point)
        column = ((distance > INTEGRAL) * distance * self._influence).argmax()
        down, up = upper.copy(), lower.copy()
        down[column], up[column] = np.floor(x[column]), np.ceil(x[column])
        return [_Node(bound, lower, down), _Node(bound, up, upper)]

    def _fixed(
        self, lower: np.ndarray, upper: np.ndarray, point: np.ndarray, lead: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Fix each integer column whose first step off its bound would cost the node its lead."""
        costly = self.model.program.integral & (np.abs(self.model.reduced_costs()) > lead)
        return np.where(costly, point, lower), np.where(costly, point, upper)

    @cached_property
    def _influence(self) -> np.ndarray:
        """A column in many rows settles much when it is branched on."""
        program = self.model.program
        return 1.0 + np.bincount(program.column, minlength=len(program.lower))
