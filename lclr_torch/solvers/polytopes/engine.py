"""The engines for declared rows that are an assignment, or a set of implications."""

from functools import partial
from threading import Event
from types import NoneType

import numpy as np

from lclr_torch.diagrams.cache import key_of, memory
from lclr_torch.solvers.engine import Attempt, Engine, Outline, Refusal, chunks
from lclr_torch.solvers.outcome import INFEASIBLE, Route
from lclr_torch.solvers.plan import register
from lclr_torch.solvers.polytopes.assignments import Assignments
from lclr_torch.solvers.polytopes.implications import Implications
from lclr_torch.solvers.polytopes.literals import literals_of
from lclr_torch.solvers.polytopes.polytope import Polytope
from lclr_torch.solvers.routing import Routing
from lclr_torch.spaces.program import Program
from lclr_torch.spaces.space import Space

_KINDS = Assignments, Implications
_FEW_PARTS = 64  # up to which a diagram is as fast, so that the rows are not worth reading
_SIZE_PER_JOB = 200_000
_ENTRY_BYTES = 1000  # beside the arrays


class Polytopes(Engine):
    """After the diagrams, it takes every space that it recognises."""

    rank, solvers, route, title = 30, ("auto", "kernels"), Route.KERNEL, "a kernel"

    def applies(self, outline: Outline) -> bool:
        return outline.has_rows and not (outline.has_lazy_rules or outline.is_union)

    def polytope(self, space: Space) -> Polytope | None:
        assert space.added is not None
        if (entry := memory.get(key := ("polytope", key_of(space)))) is None:
            entry = [polytope := _recognised(space.added)]
            memory.put(key, entry, _ENTRY_BYTES + (8 * polytope.size if polytope else 0))
        return entry[0]

    def declines(self, space: Space) -> bool:
        return self.polytope(space) is None

    def argmax(self, attempt: Attempt, examples: np.ndarray) -> None:
        for group in attempt.spaces.groups(key_of, examples):
            if polytope := self.polytope(attempt.spaces[group[0]]):
                size = _SIZE_PER_JOB // max(polytope.size, 1)
                work, jobs = partial(_solve_job, attempt, polytope), chunks(group, max(size, 1))
                self.run_jobs(attempt, work, jobs, are_brief=size > 0)

    def routing(self, space: Space, solver: str) -> Routing | Refusal:
        polytope = self.polytope(space)
        return Routing("kernel", polytope.reason) if polytope else ""


class WidePolytopes(Polytopes):
    """Before the diagrams, it takes the spaces that have no small one, and spares their compile."""

    rank = 15

    def polytope(self, space: Space) -> Polytope | None:
        polytope = super().polytope(space) if space.n_parts > _FEW_PARTS else None
        return polytope if polytope and not polytope.is_narrow else None


def _recognised(program: Program) -> Polytope | None:
    if (rows := literals_of(program)) is None:
        return None
    return next(filter(None, (kind.recognised(rows) for kind in _KINDS)), None)


def _solve_job(attempt: Attempt, polytope: Polytope, job: np.ndarray, _: Event) -> None:
    n_parts = attempt.spaces[job[0]].n_parts
    parts = attempt.spaces.offsets[job, None] + np.arange(n_parts)
    scores = np.zeros((len(job), len(polytope.is_required)))
    scores[:, :n_parts] = attempt.scores[parts]
    scores[:, polytope.is_forbidden] = -np.inf
    x, status = polytope.solve(scores)
    status[(scores[:, polytope.is_required] == -np.inf).any(axis=1)] = INFEASIBLE
    attempt.h[parts], attempt.status[job] = (x | polytope.is_required)[:, :n_parts], status


register(NoneType, WidePolytopes())
register(NoneType, Polytopes())
