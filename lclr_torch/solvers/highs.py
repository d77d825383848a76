"""The engine for any space: examples in, their argmax out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lclr_torch.solvers.outcome import Budget, Outcome, Route
from lclr_torch.solvers.presolve import FEASIBILITY, Reduced, postsolve, presolve, satisfies
from lclr_torch.solvers.search import maximise
from lclr_torch.solvers.stacking import solve_stacked
from lclr_torch.solvers.tolerance import dwarfs, largest_size, shortfall
from lclr_torch.spaces.program import Program, unconstrained
from lclr_torch.spaces.space import Space


@dataclass(frozen=True, eq=False)
class Instance:
    """One example to solve."""

    space: Space
    scores: np.ndarray  # with the mask as −inf
    incumbent: np.ndarray | None = None  # an allowed structure, if one is known

    @cached_property
    def program(self) -> Program:
        return self.space.program(self.scores)

    @cached_property
    def reduced(self) -> Reduced:
        return presolve(self.program, self.scores)


def solve(instance: Instance, budget: Budget, shortcut: np.ndarray | None = None) -> Outcome:
    """The best structure, as a boolean vector over the parts.

    Args:
        shortcut: the optimum of the reduced program, if `shortcuts` has found it.
    """
    if not instance.reduced.feasible:
        return Outcome(None, Route.LP)
    outcome = _search(instance, budget) if shortcut is None else Outcome(shortcut, Route.LP)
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


def shortcuts(instances: Sequence[Instance], budget: Budget) -> list[np.ndarray | None]:
    """The optimum of each reduced program that one LP over them all can prove."""
    return solve_stacked([instance.reduced for instance in instances], budget)


def _search(instance: Instance, budget: Budget) -> Outcome:
    reduced, start = instance.reduced, None
    if instance.incumbent is not None:
        start = instance.incumbent[reduced.kept].astype(np.float64)
        # Presolve keeps an optimum, but not every structure.
        start = start if satisfies(reduced.program, start, FEASIBILITY) else None
    return maximise(reduced.program, reduced.gains, budget, start)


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
