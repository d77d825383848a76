"""The engines for any space whose decision diagram is small."""

from threading import Event

import numpy as np

from lclr_torch.diagrams import sums
from lclr_torch.diagrams.argmax import argmax
from lclr_torch.diagrams.cache import (
    Found,
    brief_diagram_of,
    diagram_of,
    diagram_with_mask,
    draft_of,
    key_of,
)
from lclr_torch.solvers.engine import Attempt, Engine, Formula, Refusal, chunks
from lclr_torch.solvers.first_uses import may_tie, may_wait, solve_briefly
from lclr_torch.solvers.masks import are_ordinary, totals
from lclr_torch.solvers.outcome import INFEASIBLE, PROVEN, Argmax, Route
from lclr_torch.solvers.plan import register
from lclr_torch.solvers.routing import Routing
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.spaces.diagram import Diagram
from lclr_torch.spaces.program import intersect, unconstrained
from lclr_torch.spaces.space import Space
from lclr_torch.support.interpreter import interpreted_at_first
from lclr_torch.support.jit import announced, compiled

_EXAMPLES_PER_JOB = 512
_MOST_WORK = 2_000_000  # nodes times examples; about a millisecond, which no second worker shortens
_MOST_ALLOWED = 0.8  # of the parts, under a mask that is worth a diagram of its own
_NARROW = 4_000  # states
_DIAGRAM = Route.DIAGRAM.value


class Diagrams(Engine):
    """Examples that differ only in their masks share a diagram."""

    rank, solvers, route, title = 20, ("auto",), Route.DIAGRAM, "a decision diagram"
    has_sums = True

    def argmax(self, attempt: Attempt, examples: np.ndarray) -> None:
        spaces, may_have_ties = attempt.spaces, []

        def work(job: np.ndarray, _: Event) -> None:
            space = spaces[job[0]]
            waits = len(job) == 1 and brief_diagram_of(space) is None and may_wait(attempt, job[0])
            if waits and not may_tie(attempt, job[0]):
                solve_with(draft_of(space), attempt, job)
            elif waits and space.structure is None:  # no other engine checks for ties
                may_have_ties.append(job[0])
            else:
                solve_with(diagram_of(space), attempt, job)

        groups = spaces.groups(key_of, examples)
        jobs = [job for group in groups for job in chunks(group, _EXAMPLES_PER_JOB)]
        self.run_jobs(attempt, work, jobs, are_brief=True)
        _WAITING.argmax(attempt, np.array(may_have_ties, np.int64))

    def argmax_at_once(self, spaces: SpaceBatch, scores: np.ndarray) -> Argmax | None:
        """The usual step of a training loop, whose pass takes only a few microseconds."""
        diagram = brief_diagram_of(spaces.distinct[0])
        if not isinstance(diagram, Diagram) or len(diagram.children) * len(spaces) > _MOST_WORK:
            return None
        is_solved, *answers = _at_once(*diagram, scores, spaces.offsets)
        return Argmax(*answers) if is_solved else None

    def routing(self, space: Space, solver: str) -> Routing | Refusal:
        if isinstance(diagram := diagram_of(space), Refusal):
            return diagram
        return Routing("diagram", f"its decision diagram has {len(diagram.children):,} nodes")

    def diagram(self, space: Space) -> Diagram | None:
        return None if isinstance(diagram := diagram_of(space), Refusal) else diagram

    def sums(self, space: Space, max_nodes: int) -> Formula | Refusal:
        return sums_over(diagram_of(space, max_nodes))


class WaitingDiagrams(Engine):
    """It takes the examples that `Diagrams` left to wait, and that no engine has solved since."""

    rank, solvers, route, title = 80, ("auto",), Route.DIAGRAM, "HiGHS"

    def argmax(self, attempt: Attempt, examples: np.ndarray) -> None:
        def work(job: np.ndarray, cancelled: Event) -> None:
            solve_briefly(attempt, job[0], cancelled)

        waiting = [k for k in examples if brief_diagram_of(attempt.spaces[k]) is None]
        if jobs := chunks(np.array(waiting, np.int64), 1):
            self.run_jobs(attempt, work, jobs, are_brief=False)
        for job in jobs:
            if attempt.status[job[0]] < PROVEN:
                solve_with(diagram_of(attempt.spaces[job[0]]), attempt, job)

    def routing(self, space: Space, solver: str) -> Routing | Refusal:
        return ""


class MaskedDiagrams(Engine):
    """A mask may make a diagram fit where the shared one does not, as a puzzle's clues do."""

    rank, solvers, route, title = 25, ("auto",), Route.DIAGRAM, "a decision diagram"
    has_sums = sums_by_example = True

    def argmax(self, attempt: Attempt, examples: np.ndarray) -> None:
        def work(job: np.ndarray, _: Event) -> None:
            allowed = attempt.scores[attempt.spaces.span(job[0])] > -np.inf
            solve_with(_if_narrow(attempt.spaces[job[0]], allowed), attempt, job)

        self.run_jobs(attempt, work, chunks(examples, 1), are_brief=True)

    def routing(self, space: Space, solver: str) -> Routing | Refusal:
        if not isinstance(diagram := _if_narrow(space, space.mask), Diagram):
            return ""
        return Routing(
            "diagram", f"under its mask, its diagram has {len(diagram.children):,} nodes"
        )

    def sums(self, space: Space, max_nodes: int) -> Formula | Refusal:
        return sums_over(diagram_with_mask(space, max_nodes))


def _if_narrow(space: Space, allowed: np.ndarray) -> Found | None:
    """A declared space's diagram under a mask, if that is about as quick as one solve by HiGHS."""
    if space.structure is not None or space.added is None or allowed.mean() > _MOST_ALLOWED:
        return None
    rows = intersect([space.added, unconstrained(space.n_parts, upper=allowed)], space.n_parts)
    narrowed = space.replace(rules=(rows,), key=rows.digest)
    return brief_diagram_of(narrowed, _NARROW) or draft_of(narrowed, _NARROW)


def solve_with(found: Found | None, attempt: Attempt, examples: np.ndarray) -> None:
    if isinstance(found, Diagram):
        solve_by(
            *found, attempt.scores, attempt.spaces.offsets, examples, attempt.h, attempt.status
        )


def sums_over(diagram: Diagram | Refusal) -> Formula | Refusal:
    if isinstance(diagram, Refusal):
        return diagram
    return Formula(sums.partition, sums.covariance, sums.entropy, sums.sample, diagram)


@interpreted_at_first
@compiled
def solve_by(
    children: np.ndarray,
    first: int,
    root: int,
    scores: np.ndarray,
    offsets: np.ndarray,
    examples: np.ndarray,
    h: np.ndarray,
    status: np.ndarray,
) -> None:
    """It takes a diagram's fields apart, since numba is slow to check the type of a named tuple."""
    found = argmax(Diagram(children, first, root), scores, offsets, examples, h)
    for k, example in enumerate(examples):
        status[example] = PROVEN if found[k] else INFEASIBLE


@interpreted_at_first
@announced("the argmax of a small batch")
def _at_once(
    children: np.ndarray, first: int, root: int, scores: np.ndarray, offsets: np.ndarray
) -> tuple:
    """Whether the scores are ordinary and every example has a structure, and then an `Argmax`."""
    count = len(offsets) - 1
    h, found = np.zeros(len(scores), np.bool_), np.zeros(count, np.bool_)
    if are_ordinary(scores):
        found = argmax(Diagram(children, first, root), scores, offsets, np.arange(count), h)
    return found.all(), h, np.full(count, _DIAGRAM), found, totals(scores, h, offsets)


register(None, Diagrams())
register(None, MaskedDiagrams())
register(None, _WAITING := WaitingDiagrams())
