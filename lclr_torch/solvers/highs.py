"""The engine for any space: examples in, their argmax out."""

import numpy as np

from lclr_torch.solvers.bases import Bases
from lclr_torch.solvers.outcome import Budget, Outcome, Route
from lclr_torch.solvers.presolve import postsolve, presolve, satisfies
from lclr_torch.solvers.search import maximise
from lclr_torch.solvers.tolerance import dwarfs, largest_size, shortfall
from lclr_torch.spaces.program import FEASIBILITY, unconstrained
from lclr_torch.spaces.space import Space


class Instance:
    """One example, presolved.

    Args:
        incumbent: an allowed structure, if one is known.
    """

    def __init__(
        self, space: Space, scores: np.ndarray, incumbent: np.ndarray | None = None
    ) -> None:
        if space.allowed is not None:  # a space that was narrowed on the way may have a new mask
            scores = np.where(space.allowed, scores, -np.inf)
        self.space, self.scores, self.incumbent = space, scores, incumbent
        self.program = space.program(scores)
        self.reduced = presolve(self.program, scores)


def solve(
    instance: Instance,
    budget: Budget,
    *,
    bases: Bases | None = None,
    shortcut: np.ndarray | None = None,
) -> Outcome:
    """The best structure, as a boolean vector over the parts.

    Args:
        bases: where to look for a starting basis, and to leave the final one.
        shortcut: the optimum of the reduced program, if it is already proven.
    """
    if not instance.reduced.feasible:
        return Outcome(None, Route.LP)
    outcome = _search(instance, budget, bases) if shortcut is None else Outcome(shortcut, Route.LP)
    h = None if outcome.x is None else _structure(instance, outcome.x)
    if outcome.route is Route.UNPROVEN:
        known = (found for found in (h, instance.incumbent) if found is not None)
        best = max(known, key=lambda found: instance.scores[found].sum(), default=None)
        return Outcome(best, Route.UNPROVEN)
    if h is None:
        return outcome
    gap = shortfall(instance.scores, h)
    if dwarfs(largest_size(instance.scores), gap):
        return _refine(instance, h, gap, budget)
    return Outcome(h, outcome.route)


def _search(instance: Instance, budget: Budget, bases: Bases | None) -> Outcome:
    reduced, start = instance.reduced, None
    if instance.incumbent is not None:
        start = instance.incumbent[reduced.kept].astype(np.float64)
        # Presolve keeps an optimum, but not every structure.
        start = start if satisfies(reduced.program, start, FEASIBILITY) else None
    return maximise(reduced.program, reduced.gains, budget, start, bases)


def _structure(instance: Instance, answer: np.ndarray) -> np.ndarray:
    h, feasible = postsolve(instance.program, instance.reduced, answer, len(instance.scores))
    if not feasible:
        raise RuntimeError("HiGHS returned a structure that breaks a constraint")
    if instance.space.structure is not None:
        instance.space.structure.complete(h)
    return h


def _refine(instance: Instance, h: np.ndarray, gap: float, budget: Budget) -> Outcome:
    """Settle the parts that no better structure can change, and solve again for the others.

    Tolerances follow the largest score, so one such as −1e30 has drowned the rest.
    """
    settled = np.abs(instance.scores) > gap
    required = unconstrained(len(h))._replace(lower=(settled & h).astype(np.float64))
    rest = np.where(settled, np.where(h, 0.0, -np.inf), instance.scores)
    refined = solve(Instance(instance.space.within(required), rest), budget)
    return Outcome(h, Route.UNPROVEN) if refined.x is None else refined
