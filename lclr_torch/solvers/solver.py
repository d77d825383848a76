"""A batch of scores in, a proven argmax for each example out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from threading import Event
from time import monotonic

import numpy as np

from lclr_torch.diagrams.argmax import run_diagrams
from lclr_torch.errors import LCLRError
from lclr_torch.solvers import masks
from lclr_torch.solvers.alternatives import best_alternatives
from lclr_torch.solvers.checks import check_scores, infeasible
from lclr_torch.solvers.fallback import any_structure
from lclr_torch.solvers.highs import engine as highs
from lclr_torch.solvers.highs import lazy
from lclr_torch.solvers.highs.bases import Bases
from lclr_torch.solvers.highs.stacking import solve_stacked
from lclr_torch.solvers.kernels.dispatch import run_kernels
from lclr_torch.solvers.kernels.interface import FOUND, INFEASIBLE, PROVEN
from lclr_torch.solvers.notices import SlowSolves
from lclr_torch.solvers.outcome import Argmax, Budget, Route
from lclr_torch.solvers.routing import Routing, route_of
from lclr_torch.solvers.short_path import in_one_call
from lclr_torch.solvers.workers import run_jobs
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.spaces.soft import SoftSpace, is_empty
from lclr_torch.spaces.space import Space
from lclr_torch.support.checks import whole_number

_GROUP = 16  # under `warm_start`, how many examples may share one LP


@dataclass(frozen=True, kw_only=True)
class Solver:
    """Kernels first, then diagrams, and HiGHS for the rest. `ILPLayer` documents the options."""

    name: str = "auto"
    kernels: bool = True
    diagrams: bool = True
    workers: int = 1
    warm_start: bool = False
    time_limit: float | None = None
    _bases: Bases = field(default_factory=Bases, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or self.name not in ("auto", "kernels", "highs"):
            raise LCLRError(f"solver must be 'auto', 'kernels' or 'highs', got {self.name!r}")
        if self.name != "auto":
            object.__setattr__(self, "kernels", self.name == "kernels")
            object.__setattr__(self, "diagrams", False)
        whole_number("workers", self.workers, 1)
        if self.time_limit is not None and not (
            isinstance(self.time_limit, Real) and self.time_limit > 0
        ):
            raise LCLRError(f"time_limit must be positive, got {self.time_limit!r}")

    def solve(
        self,
        spaces: SpaceBatch,
        scores: np.ndarray,
        ids: Sequence | None = None,
        *,
        strict: bool = True,
    ) -> Argmax:
        """Solve float64 scores in flat order, which stay untouched. Errors name `ids[example]`.

        If `strict`, an example with no structure raises, unless its space says that it is empty.
        """
        ids = range(len(spaces)) if ids is None else ids
        scores = spaces.masked(scores)
        if self.kernels and self.diagrams and (argmax := in_one_call(spaces, scores)):
            return argmax
        if masks.are_ordinary(scores):
            argmax, totals = self._best(spaces, scores), masks.totals
        else:
            check_scores(spaces, scores, ids)
            argmax, totals = self._best_under_large(spaces, scores), masks.large_totals
        argmax.values[:] = totals(scores, argmax.h, spaces.offsets)
        for example in (~argmax.found).nonzero()[0].tolist():
            argmax.values[example] = -np.inf
            if strict and not is_empty(spaces[example]):
                raise _no_structure(ids[example], argmax.routes[example], self.time_limit)
        return argmax

    def attempt(self, spaces: SpaceBatch, scores: np.ndarray) -> Argmax:
        """As `solve`, for plain spaces and valid scores. What has no structure is only marked."""
        return self._run(spaces, spaces.masked(scores))

    def route(self, space: Space) -> Routing:
        return route_of(space, kernels=self.kernels, diagrams=self.diagrams)

    @cached_property
    def _slow(self) -> SlowSolves:
        return SlowSolves()

    def _best(self, spaces: SpaceBatch, scores: np.ndarray) -> Argmax:
        if SoftSpace in set(map(type, spaces.distinct)):
            return best_alternatives(spaces, scores, self.attempt)
        return self._run(spaces, scores)

    def _best_under_large(self, spaces: SpaceBatch, scores: np.ndarray) -> Argmax:
        """The two steps that `masks` describes."""
        forbidden = masks.rewrite(rewritten := scores.copy(), spaces.offsets, True, 0.0)
        argmax = self._best(spaces, rewritten)
        if (again := forbidden & ~argmax.found).any():
            parts = np.repeat(again, np.diff(spaces.offsets))
            left = SpaceBatch.of(spaces[example] for example in np.flatnonzero(again))
            masks.rewrite(rewritten := scores[parts], left.offsets, False, 0.0)
            second = self._best(left, rewritten)
            argmax.h[parts] = second.h
            argmax.routes[again], argmax.found[again] = second.routes, second.found
        return argmax

    def _run(self, spaces: SpaceBatch, scores: np.ndarray) -> Argmax:
        """The scores hold the spaces' own masks as −inf."""
        argmax, limit, began = Argmax.blank(spaces), float(self.time_limit or np.inf), monotonic()
        status = np.zeros(len(spaces), np.int8)

        def waiting_for(engine: str) -> Callable[[], None]:
            return lambda: self._slow.check(began, lambda: _at_work(engine, spaces, status))

        if self.kernels and len(spaces):
            waiting = waiting_for("a kernel")
            status = run_kernels(
                spaces, scores, argmax.h, workers=self.workers, seconds=limit / 2, waiting=waiting
            )
        left = (status != PROVEN).nonzero()[0]
        if len(left) and self.kernels and self.diagrams:
            argmax.routes[status < PROVEN] = Route.DIAGRAM.value
            waiting = waiting_for("a decision diagram")
            run_diagrams(spaces, scores, argmax.h, status, workers=self.workers, waiting=waiting)
            left = (status != PROVEN).nonzero()[0]
        if len(left):
            for example in np.flatnonzero(status == INFEASIBLE):
                argmax.h[spaces.offsets[example] : spaces.offsets[example + 1]] = False
                argmax.found[example] = False
            self._run_highs(spaces, scores, status, argmax, limit, waiting_for("HiGHS"))
        return argmax

    def _run_highs(
        self,
        spaces: SpaceBatch,
        scores: np.ndarray,
        status: np.ndarray,
        argmax: Argmax,
        limit: float,
        waiting: Callable[[], None],
    ) -> None:
        """Fill in `argmax` where nothing is proven."""
        offsets = spaces.offsets.tolist()
        bases = self._bases if self.warm_start else None

        def instance_of(example: int) -> highs.Instance:
            own = slice(offsets[example], offsets[example + 1])
            incumbent = argmax.h[own].copy() if status[example] == FOUND else None
            return highs.Instance(spaces[example], scores[own], incumbent)

        def solve_group(examples: list[int], cancelled: Event) -> None:
            instances = list(map(instance_of, examples))
            reduced = [instance.reduced for instance in instances]
            shortcuts = solve_stacked(reduced, Budget(monotonic() + limit, cancelled))
            for example, instance, shortcut in zip(examples, instances, shortcuts, strict=True):
                budget = Budget(monotonic() + limit, cancelled)
                outcome = lazy.solve(instance, budget, bases=bases, shortcut=shortcut)
                h = outcome.x
                if h is None and outcome.route is Route.UNPROVEN and not cancelled.is_set():
                    h = any_structure(instance.space, instance.scores, limit / 2, cancelled)
                argmax.routes[example], argmax.found[example] = outcome.route, h is not None
                argmax.h[offsets[example] : offsets[example + 1]] = False if h is None else h

        left = np.flatnonzero(status < PROVEN).tolist()
        size = min(_GROUP, -(-len(left) // self.workers)) if self.warm_start and left else 1
        groups = [left[start : start + size] for start in range(0, len(left), size)]
        run_jobs(solve_group, groups, self.workers, waiting)


def _at_work(engine: str, spaces: SpaceBatch, status: np.ndarray) -> str:
    sizes = np.diff(spaces.offsets)[status < PROVEN]
    if len(sizes) == 1:
        return f"{engine} is proving the best structure of an example with {sizes[0]:,} parts"
    return f"{engine} is working through {len(sizes):,} examples of up to {sizes.max():,} parts"


def _no_structure(name: object, route: int, limit: float | None) -> LCLRError:
    if route == Route.UNPROVEN:
        return LCLRError(f"example {name}: no structure found in time_limit={limit} s")
    return infeasible(name)
