"""The engines for any space whose decision diagram is small."""

from threading import Event

import numpy as np

from lclr_torch.diagrams import sums
from lclr_torch.diagrams.argmax import argmax
from lclr_torch.diagrams.cache import diagram_of, diagram_with_mask, key_of
from lclr_torch.solvers.engine import Attempt, Engine, Formula, Refusal, chunks
from lclr_torch.solvers.masks import are_ordinary, totals
from lclr_torch.solvers.outcome import INFEASIBLE, PROVEN, Argmax, Route
from lclr_torch.solvers.plan import register
from lclr_torch.solvers.routing import Routing
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.spaces.diagram import Diagram
from lclr_torch.spaces.space import Space
from lclr_torch.support.jit import announced, compiled

_EXAMPLES_PER_JOB = 512
_MOST_WORK = 2_000_000  # nodes times examples; about a millisecond, which no second worker shortens
_DIAGRAM = Route.DIAGRAM.value


class Diagrams(Engine):
    """Examples that differ only in their masks share a diagram."""

    rank, solvers, route, title = 20, ("auto",), Route.DIAGRAM, "a decision diagram"
    has_sums = True

    def argmax(self, attempt: Attempt, examples: np.ndarray) -> None:
        spaces = attempt.spaces

        def work(job: np.ndarray, _: Event) -> None:
            if isinstance(diagram := diagram_of(spaces[job[0]]), Diagram):
                solve_by(*diagram, attempt.scores, spaces.offsets, job, attempt.h, attempt.status)

        groups = spaces.groups(key_of, examples)
        jobs = [job for group in groups for job in chunks(group, _EXAMPLES_PER_JOB)]
        self.run_jobs(attempt, work, jobs, are_brief=True)

    def argmax_at_once(self, spaces: SpaceBatch, scores: np.ndarray) -> Argmax | None:
        """The usual step of a training loop, whose pass takes only a few microseconds."""
        diagram = diagram_of(spaces.distinct[0])
        if isinstance(diagram, Refusal) or len(diagram.children) * len(spaces) > _MOST_WORK:
            return None
        is_solved, *answers = _at_once(*diagram, scores, spaces.offsets)
        return Argmax(*answers) if is_solved else None

    def routing(self, space: Space, solver: str) -> Routing | Refusal:
        if isinstance(diagram := diagram_of(space), Refusal):
            return diagram
        return Routing("diagram", f"its decision diagram has {len(diagram.children):,} nodes")

    def sums(self, space: Space, max_nodes: int) -> Formula | Refusal:
        return sums_over(diagram_of(space, max_nodes))


class MaskedDiagrams(Engine):
    """An example's mask may make a diagram fit where the shared one does not."""

    rank, has_sums, sums_by_example = 25, True, True

    def sums(self, space: Space, max_nodes: int) -> Formula | Refusal:
        return sums_over(diagram_with_mask(space, max_nodes))


def sums_over(diagram: Diagram | Refusal) -> Formula | Refusal:
    if isinstance(diagram, Refusal):
        return diagram
    return Formula(sums.partition, sums.covariance, sums.entropy, sums.sample, diagram)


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
