"""The last engine of every plan, which takes any space."""

from functools import partial
from threading import Event

import numpy as np

from lclr_torch.solvers.engine import SOLVERS, Attempt, Engine, chunks
from lclr_torch.solvers.highs.fallback import any_allowed
from lclr_torch.solvers.highs.instance import Instance, solve
from lclr_torch.solvers.highs.model import Deadline
from lclr_torch.solvers.highs.stacking import solve_stacked
from lclr_torch.solvers.outcome import FOUND, INFEASIBLE, PROVEN, UNSOLVED, Route
from lclr_torch.solvers.plan import register
from lclr_torch.solvers.routing import Routing
from lclr_torch.spaces.space import Space

_MOST_STACKED = 16  # under `warm_start`, how many examples may share one LP


class Highs(Engine):
    rank, solvers, route, title = 90, SOLVERS, Route.LP, "HiGHS"

    def argmax(self, attempt: Attempt, examples: np.ndarray) -> None:
        size = 1
        if attempt.settings.warm_starts is not None:
            size = min(_MOST_STACKED, -(-len(examples) // attempt.settings.workers))
        jobs = chunks(examples, size)
        self.run_jobs(attempt, partial(_solve_job, attempt), jobs, are_brief=False)

    def routing(self, space: Space, solver: str) -> Routing:
        return Routing("highs", "")


def _solve_job(attempt: Attempt, job: np.ndarray, cancelled: Event) -> None:
    examples, settings = job.tolist(), attempt.settings
    instances = [_instance(attempt, example) for example in examples]
    reduced = [instance.reduced for instance in instances]
    shortcuts = solve_stacked(reduced, Deadline.after(settings.time_limit, cancelled))
    for example, instance, shortcut in zip(examples, instances, shortcuts, strict=True):
        deadline = Deadline.after(settings.time_limit, cancelled)
        h, route = solve(instance, deadline, settings.warm_starts, shortcut)
        if route is not Route.UNPROVEN:
            attempt.status[example] = INFEASIBLE if h is None else PROVEN
        else:
            if h is None and not cancelled.is_set():
                h = any_allowed(instance.space, instance.scores, settings, cancelled)
            attempt.status[example] = UNSOLVED if h is None else FOUND
        attempt.routes[example] = route.value
        if h is not None:
            attempt.h[attempt.spaces.span(example)] = h


def _instance(attempt: Attempt, example: int) -> Instance:
    span = attempt.spaces.span(example)
    incumbent = attempt.h[span].copy() if attempt.status[example] == FOUND else None
    return Instance(attempt.spaces[example], attempt.scores[span], incumbent)


register(None, Highs())
