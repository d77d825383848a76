"""Listing structures best first: on a diagram, or by solving again without those that are found."""

from collections.abc import Callable, Iterator
from functools import partial
from threading import Event
from typing import TypeVar

import numpy as np

from lclr_torch.diagrams.cache import brief_diagram_of, key_of
from lclr_torch.diagrams.k_best import runners_up
from lclr_torch.solvers.engine import Attempt, Engine, chunks
from lclr_torch.solvers.first_uses import may_tie, may_wait
from lclr_torch.solvers.outcome import Route
from lclr_torch.solvers.plan import plan
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.spaces.diagram import Diagram
from lclr_torch.spaces.narrowing import without
from lclr_torch.spaces.space import Space

Answer = TypeVar("Answer")
_WORK_PER_JOB = 20_000_000  # nodes, and parts for each rank


def list_on_diagrams(attempt: Attempt, h: np.ndarray) -> np.ndarray:
    """Returns how many ranks each example fills, or 0 if it has no diagram. Sets its route.

    Args:
        h: bool (k, parts). h[0] is the argmax, and the other rows are filled in.
    """
    spaces, counts = attempt.spaces, np.zeros(len(attempt.spaces), np.int64)

    def work(diagram: Diagram, job: np.ndarray, _: Event) -> None:
        counts[job] = runners_up(diagram, attempt.scores, spaces.offsets, job, h)

    for examples in spaces.groups(key_of):
        if found := _cheap_diagram(attempt, examples, len(h)):
            engine, diagram = found
            size = _WORK_PER_JOB // (len(diagram.children) + len(h) * diagram.first)
            jobs = chunks(examples, max(size, 1))
            engine.run_jobs(attempt, partial(work, diagram), jobs, are_brief=size > 0)
            attempt.routes[examples] = engine.route.value
    return counts


def _cheap_diagram(attempt: Attempt, examples: np.ndarray, k: int) -> tuple[Engine, Diagram] | None:
    """That of the examples' space, and whose it is. None also if solving again costs less."""
    space = attempt.spaces[examples[0]]
    engines = plan(space, attempt.settings.solver)
    for engine in engines[:1] if _takes_exclusions(engines[0], space) else engines:
        is_alone = engine.route is Route.DIAGRAM and len(examples) == 1
        is_slow = is_alone and brief_diagram_of(space) is None and not may_tie(attempt, examples[0])
        if is_slow and all(may_wait(attempt, examples[0]) for _ in range(1, k)):
            return None
        if (diagram := engine.diagram(space)) is not None:
            return engine, diagram
    return None


def _takes_exclusions(engine: Engine, space: Space) -> bool:
    """Whether it also solves a built-in space from which structures have been excluded."""
    by_masks = space.added is None and space.part_groups() is not None
    return space.structure is not None and (by_masks or not engine.ignores_rows)


def next_best(
    spaces: SpaceBatch,
    h: np.ndarray,
    solve: Callable[[SpaceBatch], tuple[Answer, np.ndarray] | None],
) -> Iterator[Answer]:
    """The answers that follow the best structures h. Each costs one solve, when it is asked for.

    Args:
        h: bool (parts,)
        solve: gives an answer for narrowed spaces, and its h. None ends the list.
    """
    while found := solve(spaces := SpaceBatch(map(without, spaces, spaces.split(h)))):
        answer, h = found
        yield answer
