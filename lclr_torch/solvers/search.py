"""LP first, then branching on the warm LP, and HiGHS's MIP solver last.

An integral optimum of the LP is its own proof. A few warm re-solves settle most other programs for
less than the MIP solver takes to start.
"""

import numpy as np

from lclr_torch.solvers.model import LPUnfinished, Model, rounded
from lclr_torch.solvers.outcome import Budget, Outcome, Route
from lclr_torch.solvers.presolve import FEASIBILITY, satisfies
from lclr_torch.spaces.program import Program

# HiGHS's tolerances are absolute, so the largest gain is scaled to a size that suits them.
_LARGEST_GAIN = 1e4
_GAP = 1e-6  # on that scale, a node that cannot win by more than this is closed
_INTEGRAL = 1e-9
_NODE_LIMIT = 200


def maximise(program: Program, gains: np.ndarray, budget: Budget) -> Outcome:
    """The point of `program` with the largest gains · x."""
    if len(gains) == 0:
        return Outcome(gains, Route.LP)
    largest = np.abs(gains).max()
    search = _Search(Model(program, gains / (largest or 1.0) * _LARGEST_GAIN, budget))
    try:
        if search.close_all_nodes():
            return Outcome(search.incumbent, Route.LP if search.nodes == 1 else Route.BRANCH)
    except LPUnfinished:
        pass
    return search.model.solve_mip(search.incumbent)


class _Search:
    """Depth-first branch and bound."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.incumbent: np.ndarray | None = None
        self.value = -np.inf
        self.nodes = 0

    def close_all_nodes(self) -> bool:
        program = self.model.program
        open_nodes = self._visit(program.lower, program.upper)
        while open_nodes and self.nodes < _NODE_LIMIT:
            bound, lower, upper = open_nodes.pop()
            if bound > self.value + _GAP:
                self.model.set_bounds(lower, upper)
                open_nodes += self._visit(lower, upper)
        return not open_nodes

    def _visit(
        self, lower: np.ndarray, upper: np.ndarray
    ) -> list[tuple[float, np.ndarray, np.ndarray]]:
        """Solve one node's LP and return its children, the one to visit first at the end."""
        self.nodes += 1
        program = self.model.program
        x = self.model.solve_lp()
        if x is None or (bound := self.model.gains @ x) <= self.value + _GAP:
            return []
        point = rounded(program, x)
        distance = np.abs(x - point)
        column = distance.argmax()
        if distance[column] <= _INTEGRAL:
            if not satisfies(program, point, FEASIBILITY):
                raise LPUnfinished
            self.incumbent, self.value = point, self.model.gains @ point
            return []
        down, up = upper.copy(), lower.copy()
        down[column], up[column] = np.floor(x[column]), np.ceil(x[column])
        return [(bound, lower, down), (bound, up, upper)]
