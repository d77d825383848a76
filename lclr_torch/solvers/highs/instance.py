"""One example: from its rows and scores to its argmax."""

import numpy as np

from lclr_torch.solvers.highs.conditioning import coarsened, sharpened
from lclr_torch.solvers.highs.lazy import cuts_of
from lclr_torch.solvers.highs.model import Deadline, Outcome
from lclr_torch.solvers.highs.presolve import postsolve, presolve
from lclr_torch.solvers.highs.search import maximise
from lclr_torch.solvers.outcome import Route
from lclr_torch.solvers.tolerance import dwarfs, largest_size, shortfall
from lclr_torch.spaces.program import FEASIBILITY, Program, unconstrained
from lclr_torch.spaces.rows import satisfies
from lclr_torch.spaces.space import Space
from lclr_torch.support.memory import Memory


class Instance:
    """One example, presolved.

    Args:
        incumbent: an allowed structure, if one is known.
        program: the space's rows, if they are to be written in another way.
    """

    def __init__(
        self,
        space: Space,
        scores: np.ndarray,
        incumbent: np.ndarray | None = None,
        program: Program | None = None,
    ) -> None:
        if space.allowed is not None:  # a space that was narrowed on the way may have a new mask
            scores = np.where(space.allowed, scores, -np.inf)
        self.space, self.scores, self.incumbent = space, scores, incumbent
        self.program = program or space.program(scores)
        self.coarse = coarsened(self.program)
        self.reduced = presolve(self.coarse, scores)


def solve(
    instance: Instance,
    deadline: Deadline,
    bases: Memory | None = None,
    shortcut: np.ndarray | None = None,
) -> Outcome:
    """The best structure, as a boolean vector over the parts.

    It solves without the lazy rules, adds the rows that are broken, and repeats. Every round solves
    a relaxation exactly, so the first optimum that breaks no rule is the optimum.

    Args:
        bases: where to look for a starting basis, and to leave the final one.
        shortcut: the optimum of the reduced program, if it is already proven.
    """
    h, route = _solve_rows(instance, deadline, bases, shortcut)
    while h is not None and (cuts := cuts_of(instance.space, h)) is not None:
        if deadline.seconds == 0:
            return Outcome(None, Route.UNPROVEN)
        instance = Instance(instance.space.within(cuts), instance.scores)
        h, last_route = _solve_rows(instance, deadline, None, None)
        route = max(route, last_route)
    return Outcome(h, route)


def _solve_rows(
    instance: Instance, deadline: Deadline, bases: Memory | None, shortcut: np.ndarray | None
) -> Outcome:
    outcome = _best_point(instance, deadline, bases, shortcut)
    h = None if outcome.x is None else instance.space.structure_at(outcome.x)
    if outcome.route is Route.UNPROVEN:
        known = (found for found in (h, instance.incumbent) if found is not None)
        best = max(known, key=lambda found: instance.scores[found].sum(), default=None)
        return Outcome(best, Route.UNPROVEN)
    if h is None:
        return outcome
    gap = shortfall(instance.scores, h)
    if dwarfs(largest_size(instance.scores), gap):
        return _refine(instance, h, gap, deadline)
    return Outcome(h, outcome.route)


def _best_point(
    instance: Instance, deadline: Deadline, bases: Memory | None, shortcut: np.ndarray | None
) -> Outcome:
    """Of the true rows, in the rounds that `conditioning` describes."""
    route = Route.LP
    while instance.reduced.feasible:
        x, taken = _search(instance, deadline, bases) if shortcut is None else (shortcut, route)
        route, program = max(route, taken), instance.program
        if x is None:
            break
        x = postsolve(instance.coarse, instance.reduced, x)
        if satisfies(program, x, FEASIBILITY) or not (sharper := sharpened(program, x, deadline)):
            return Outcome(x, route)
        instance, shortcut = Instance(instance.space, instance.scores, program=sharper), None
    return Outcome(None, route)


def _search(instance: Instance, deadline: Deadline, bases: Memory | None) -> Outcome:
    reduced, start = instance.reduced, None
    # An incumbent has no values for auxiliary variables.
    if instance.incumbent is not None and (reduced.kept < len(instance.incumbent)).all():
        start = instance.incumbent[reduced.kept].astype(np.float64)
        # Presolve keeps an optimum, but not every structure.
        start = start if satisfies(reduced.program, start, FEASIBILITY) else None
    return maximise(reduced.program, reduced.gains, deadline, start, bases)


def _refine(instance: Instance, h: np.ndarray, gap: float, deadline: Deadline) -> Outcome:
    """Settle the parts that no better structure can change, and solve again for the others.

    Tolerances follow the largest score, so one such as −1e30 has drowned the rest.
    """
    settled = np.abs(instance.scores) > gap
    required = unconstrained(len(h), lower=settled & h)
    rest = np.where(settled, np.where(h, 0.0, -np.inf), instance.scores)
    refined = _solve_rows(Instance(instance.space.within(required), rest), deadline, None, None)
    return Outcome(h, Route.UNPROVEN) if refined.x is None else refined
