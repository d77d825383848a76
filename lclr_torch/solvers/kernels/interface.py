"""The engines that call a kernel, and what every kernel is given."""

from collections.abc import Callable
from dataclasses import dataclass
from threading import Event
from typing import NamedTuple

import numpy as np
from numba import njit

from lclr_torch.solvers.engine import Attempt, Engine, Formula, Outline, Refusal, chunks
from lclr_torch.solvers.outcome import FOUND, PROVEN, UNSOLVED, Route
from lclr_torch.solvers.routing import Routing
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.spaces.space import Space


class FlatBatch(NamedTuple):
    """A batch as flat arrays, with room for the answers."""

    scores: np.ndarray  # float64 (parts,); −inf forbids
    offsets: np.ndarray  # (batch + 1,)
    specs: np.ndarray  # the `spec` of every distinct structure, end to end
    spec_starts: np.ndarray  # (batch,)
    h: np.ndarray  # bool (parts,), all False on entry
    status: np.ndarray  # int8 (batch,), all UNSOLVED on entry
    seconds: float  # about how long a search may take for one example
    stop: np.ndarray  # bool (1,): set when the caller no longer waits


@dataclass(frozen=True, eq=False)
class Kernel(Engine):
    """`solve(batch, examples)` fills in `h` and `status` for the examples numbered."""

    solve: Callable
    parts_per_job: int  # enough work to be worth a thread, and little enough to interrupt

    rank, solvers, route, title = 10, ("auto", "kernels"), Route.KERNEL, "a kernel"
    ignores_rows = True

    def applies(self, outline: Outline) -> bool:
        """No kernel knows what auxiliary variables or lazy rules allow."""
        return not (outline.has_auxiliaries or outline.has_lazy_rules)

    def argmax(self, attempt: Attempt, examples: np.ndarray) -> None:
        spaces, h, status = attempt.spaces, attempt.h, attempt.status
        seconds, stop = attempt.settings.time_limit / 2, np.zeros(1, bool)
        batch = FlatBatch(attempt.scores, spaces.offsets, *spaces.specs, h, status, seconds, stop)

        def work(job: np.ndarray, _: Event) -> None:
            self.run(batch, spaces, job)

        try:
            jobs = self.jobs(spaces, examples)
            self.run_jobs(attempt, work, jobs, are_brief=self.is_brief(spaces))
        finally:
            stop[0] = True
        # An optimum that happens to satisfy the added rows is theirs too.
        for example in examples[spaces.has_rows[examples]].tolist():
            is_found = status[example] in (FOUND, PROVEN)
            if is_found and not spaces[example].obeys_added(h[spaces.span(example)]):
                status[example] = UNSOLVED

    def run(self, batch: FlatBatch, spaces: SpaceBatch, examples: np.ndarray) -> None:
        self.solve(batch, examples)

    def jobs(self, spaces: SpaceBatch, examples: np.ndarray) -> list[np.ndarray]:
        return chunks(examples, max(self.parts_per_job * len(spaces) // max(spaces.n_parts, 1), 1))

    def is_brief(self, spaces: SpaceBatch) -> bool:
        """Whether each job is."""
        most = self.parts_per_job
        return spaces.n_parts <= most or max(space.n_parts for space in spaces.distinct) <= most

    def routing(self, space: Space, solver: str) -> Routing | Refusal:
        return Routing("kernel", f"{space.name} has a kernel")


@dataclass(frozen=True, eq=False)
class SumsKernel(Engine):
    """The sums over a structure that nothing but a mask narrows. The form is its `spec`."""

    formula: Formula

    rank, has_sums = 10, True

    def applies(self, outline: Outline) -> bool:
        return not (outline.has_rows or outline.has_lazy_rules)

    def sums(self, space: Space, max_nodes: int) -> Formula | Refusal:
        return self.formula._replace(form=space.spec)


@njit(inline="always")
def example_of(batch: FlatBatch, example: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Views of its scores, of its h, and of the specs from its own on."""
    span = slice(batch.offsets[example], batch.offsets[example + 1])
    return batch.scores[span], batch.h[span], batch.specs[batch.spec_starts[example] :]
