"""What an engine is, and what it is given. `plan` says which engines a space has."""

from collections.abc import Callable, Sequence
from threading import Event
from time import monotonic
from typing import Any, ClassVar, NamedTuple

import numpy as np

from lclr_torch.solvers import workers
from lclr_torch.solvers.notices import SlowNotices
from lclr_torch.solvers.outcome import Argmax, Route
from lclr_torch.solvers.routing import Routing
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.spaces.diagram import Diagram
from lclr_torch.spaces.space import Space
from lclr_torch.spaces.structure import Structure
from lclr_torch.support.memory import Memory

SOLVERS = "auto", "kernels", "highs"
_NEVER = Event()

Refusal = str  # why an engine does not take a space


class Outline(NamedTuple):
    """What can be seen of a space without reading its rows."""

    structure: type
    has_rows: bool  # beside those of its structure
    has_auxiliaries: bool  # in those rows
    has_lazy_rules: bool
    is_union: bool

    @property
    def is_dynamic_program(self) -> bool:
        """Whether its structure writes a diagram, which then needs no compiling."""
        return getattr(self.structure, "diagram", Structure.diagram) is not Structure.diagram


class Settings(NamedTuple):
    """A solver's options, and what it keeps from one batch to the next."""

    solver: str
    workers: int
    time_limit: float  # inf for none
    warm_starts: Memory | None
    notices: SlowNotices


class Attempt(NamedTuple):
    """A batch on its way through the engines, which fill in `h`, `status` and `routes`."""

    spaces: SpaceBatch
    scores: np.ndarray  # float64 (parts,), with the spaces' masks as −inf
    h: np.ndarray  # bool (parts,); False throughout an example that is UNSOLVED
    status: np.ndarray  # int8 (batch,)
    routes: np.ndarray  # (batch,)
    settings: Settings
    began: float  # on the clock of time.monotonic

    @classmethod
    def of(cls, spaces: SpaceBatch, scores: np.ndarray, settings: Settings) -> "Attempt":
        """One that starts now, with nothing solved."""
        h, status = np.zeros(spaces.n_parts, bool), np.zeros(len(spaces), np.int8)
        routes = np.zeros(len(spaces), np.int64)
        return cls(spaces, scores, h, status, routes, settings, monotonic())


class Formula(NamedTuple):
    """The sums over one space. `Sums` says what each is.

    Each function takes `form`, the `Summands`, the numbers of its examples, and then the arguments
    below, whose results are zero on entry. It may return examples to leave them to the next engine,
    which also gets them if the function is None. Those of an engine that `approximates` also get
    `converged`, a (batch,) bool to fill in.
    """

    partition: Callable  # (..., log_z, marginals)
    covariance: Callable | None = None  # (..., direction, product)
    entropy: Callable | None = None  # (..., entropy)
    sample: Callable | None = None  # (..., rng, h)
    form: Any = None  # such as the space's diagram
    examples_per_call: int = 64  # between two chances to answer Ctrl-C


class Engine:
    """One way to find a space's argmax, its sums, or both. What it leaves goes to the next.

    An engine that has to read the rows does so only when it is asked, and caches what it finds.
    """

    rank: ClassVar[int]  # lower ranks are asked first
    solvers: ClassVar[tuple[str, ...]] = ()  # those that ask it for the argmax
    route: ClassVar[Route]  # of its answers, unless it sets `Attempt.routes` itself
    title: ClassVar[str]  # for the notice of a slow solve
    ignores_rows: ClassVar[bool] = False  # whether its answer may break the added rows
    has_sums: ClassVar[bool] = False
    sums_by_example: ClassVar[bool] = False  # whether its formula depends on an example's mask
    approximates: ClassVar[bool] = False  # whether its sums are estimates, given only on request

    def applies(self, outline: Outline) -> bool:
        """Whether it is in the plan of such a space."""
        return not outline.is_union

    def declines(self, space: Space) -> bool:
        """Whether it is sure to leave every example of a space to the next engine."""
        return False

    def argmax(self, attempt: Attempt, examples: np.ndarray) -> None:
        """Set h and the status of those of the examples that it can solve."""
        raise NotImplementedError

    def argmax_at_once(self, spaces: SpaceBatch, scores: np.ndarray) -> Argmax | None:
        """A short path, if it has one, for a batch of one space. The scores are unchecked."""
        return None

    def routing(self, space: Space, solver: str) -> Routing | Refusal:
        """What `argmax` does with the space. An empty reason or refusal keeps the last refusal."""
        raise NotImplementedError

    def diagram(self, space: Space) -> Diagram | None:
        """The diagram of the whole space but its mask, if it works on one. `k_best` lists that."""
        return None

    def sums(self, space: Space, max_nodes: int) -> Formula | Refusal:
        raise NotImplementedError

    def run_jobs(
        self,
        attempt: Attempt,
        work: Callable[[np.ndarray, Event], None],
        jobs: Sequence[np.ndarray],
        *,
        are_brief: bool,
    ) -> None:
        """Call `work(examples, cancelled)` for each job, and tell the user if that is slow.

        Brief jobs for one worker need no thread: the caller still answers Ctrl-C in good time.
        """

        def doing() -> str:
            sizes = np.diff(attempt.spaces.offsets)[np.concatenate(jobs)]
            most = f"{sizes.max():,} parts"
            if len(sizes) == 1:
                return f"{self.title} is proving the best structure of an example with {most}"
            return f"{self.title} is working through {len(sizes):,} examples of up to {most}"

        def waiting() -> None:
            attempt.settings.notices.check(attempt.began, doing)

        if are_brief and min(attempt.settings.workers, len(jobs)) <= 1:
            for job in jobs:
                waiting()
                work(job, _NEVER)
        else:
            workers.run_jobs(work, jobs, attempt.settings.workers, waiting)


def chunks(examples: np.ndarray, size: int) -> list[np.ndarray]:
    if 0 < len(examples) <= size:  # the usual case, for which a comprehension is slow
        return [examples]
    return [examples[start : start + size] for start in range(0, len(examples), size)]
