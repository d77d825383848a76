"""The engine for any space: one example in, its argmax out."""

import numpy as np

from lclr_torch.solvers.outcome import Budget, Outcome, Route
from lclr_torch.solvers.presolve import FEASIBILITY, postsolve, presolve, satisfies
from lclr_torch.solvers.search import maximise
from lclr_torch.solvers.tolerance import dwarfs, shortfall
from lclr_torch.spaces.program import unconstrained
from lclr_torch.spaces.space import Space


def solve(space: Space, scores: np.ndarray, budget: Budget) -> Outcome:
    """The best structure, as a boolean vector over the parts. `scores` hold the mask as −inf."""
    outcome = _solve_once(space, scores, budget)
    if outcome.x is None or outcome.route is Route.UNPROVEN:
        return outcome
    h = outcome.x
    gap = shortfall(scores, h)
    if not dwarfs(scores, gap):
        return outcome
    # Tolerances follow the largest score, so one such as −1e30 drowns the rest. Settle the
    # parts that no better structure can change, and solve again at the scale of the others.
    settled = np.abs(scores) > gap
    required = unconstrained(len(h))._replace(lower=(settled & h).astype(np.float64))
    rest = np.where(settled, np.where(h, 0.0, -np.inf), scores)
    refined = solve(space.within(required), rest, budget)
    return Outcome(h, Route.UNPROVEN) if refined.x is None else refined


def _solve_once(space: Space, scores: np.ndarray, budget: Budget) -> Outcome:
    program = space.program(scores)
    reduced = presolve(program, scores)
    if not reduced.feasible:
        return Outcome(None, Route.LP)
    outcome = maximise(reduced.program, reduced.gains, budget)
    if outcome.x is None:
        return outcome
    x = postsolve(program, reduced, outcome.x)
    if not satisfies(program, x, FEASIBILITY):
        raise RuntimeError("HiGHS returned a structure that breaks a constraint")
    h = x[: len(scores)] > 0.5
    if space.structure is not None:
        space.structure.complete(h)
    return Outcome(h, outcome.route)
