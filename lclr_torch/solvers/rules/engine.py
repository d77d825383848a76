"""The engine for a space that has a diagram only without some of its rows."""

from functools import partial
from threading import Event
from time import monotonic

import numpy as np

from lclr_torch.diagrams.cache import key_of
from lclr_torch.solvers.engine import Attempt, Engine, Outline, Refusal, chunks
from lclr_torch.solvers.outcome import FOUND, INFEASIBLE, PROVEN, Route
from lclr_torch.solvers.plan import register
from lclr_torch.solvers.routing import Routing
from lclr_torch.solvers.rules.prices import Problem
from lclr_torch.solvers.rules.relaxation import relaxation_of
from lclr_torch.solvers.rules.search import Search
from lclr_torch.spaces.space import Space


class RowsOnDemand(Engine):
    """Where its search gives up, HiGHS starts from the best structure that it found."""

    rank, solvers, route, title = 40, ("auto",), Route.DIAGRAM, "a search on a decision diagram"

    def applies(self, outline: Outline) -> bool:
        return _has_only_rows(outline) and outline.is_dynamic_program

    def argmax(self, attempt: Attempt, examples: np.ndarray) -> None:
        for group in attempt.spaces.groups(key_of, examples):
            if relaxation := relaxation_of(attempt.spaces[group[0]]):
                work = partial(_solve, attempt, relaxation)
                self.run_jobs(attempt, work, chunks(group, 1), are_brief=False)

    def routing(self, space: Space, solver: str) -> Routing | Refusal:
        if (relaxation := relaxation_of(space)) is None:
            return ""
        nodes, rows = len(relaxation.diagram.children), len(relaxation.units)
        return Routing(
            "diagram",
            f"its decision diagram has {nodes:,} nodes without {rows:,} of its rows, which a "
            "search brings in on demand; an example that is too hard for that goes on to highs",
        )


class CompiledRowsOnDemand(RowsOnDemand):
    """Where the diagram has to be compiled, it comes after the first uses that HiGHS takes."""

    rank = 85

    def applies(self, outline: Outline) -> bool:
        return _has_only_rows(outline) and not outline.is_dynamic_program


def _has_only_rows(outline: Outline) -> bool:
    return outline.has_rows and not (outline.has_lazy_rules or outline.is_union)


def _solve(attempt: Attempt, relaxation: Problem, job: np.ndarray, cancelled: Event) -> None:
    span, deadline = attempt.spaces.span(job[0]), monotonic() + attempt.settings.time_limit / 2
    problem = relaxation._replace(scores=attempt.scores[span])
    search = Search(problem, lambda: cancelled.is_set() or monotonic() > deadline)
    search.run()
    if search.chosen is not None:
        attempt.h[span] = False
        attempt.h[span][search.chosen] = True
        attempt.status[job] = PROVEN if search.is_proven else FOUND
    elif search.is_proven:
        attempt.status[job] = INFEASIBLE


register(None, RowsOnDemand())
register(None, CompiledRowsOnDemand())
