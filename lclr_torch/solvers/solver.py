"""A batch of scores in, a proven argmax for each example out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from numbers import Integral
from threading import Event
from time import monotonic

import numpy as np

from lclr_torch.errors import InfeasibleError, LCLRError
from lclr_torch.solvers import highs
from lclr_torch.solvers.bases import Bases
from lclr_torch.solvers.kernels.dispatch import run_kernels
from lclr_torch.solvers.kernels.interface import FOUND, PROVEN, UNSOLVED
from lclr_torch.solvers.outcome import Argmax, Budget, Route
from lclr_torch.solvers.stacking import solve_stacked
from lclr_torch.solvers.variants import best_variants
from lclr_torch.solvers.workers import run_jobs
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.spaces.soft import SoftSpace, is_empty

_GROUP = 16  # under `warm_start`, how many examples may share one LP


@dataclass(frozen=True, kw_only=True)
class Solver:
    """Kernels first, and HiGHS for whatever they leave. `ILPLayer` documents the options."""

    kernels: bool = True
    workers: int = 1
    warm_start: bool = False
    time_limit: float | None = None
    _bases: Bases = field(default_factory=Bases, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        if not isinstance(self.workers, Integral) or self.workers < 1:
            raise LCLRError(f"workers must be a whole number from 1, got {self.workers!r}")
        if self.time_limit is not None and not self.time_limit > 0:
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
        _check_scores(spaces, scores, ids)
        soft = SoftSpace in set(map(type, spaces.distinct))
        argmax = (
            best_variants(spaces, scores, self.attempt) if soft else self.attempt(spaces, scores)
        )
        for example in np.flatnonzero(~argmax.found).tolist():
            if strict and not is_empty(spaces[example]):
                raise _no_structure(ids[example], argmax.routes[example], self.time_limit)
        return argmax

    def attempt(self, spaces: SpaceBatch, scores: np.ndarray) -> Argmax:
        """As `solve`, for plain spaces and valid scores. What has no structure is only marked."""
        if spaces.allowed is not None:
            scores = np.where(spaces.allowed, scores, -np.inf)
        argmax, limit = Argmax.blank(spaces), float(self.time_limit or np.inf)
        if self.kernels and len(spaces):
            status = run_kernels(spaces, scores, argmax.h, workers=self.workers, seconds=limit / 2)
        else:
            status = np.full(len(spaces), UNSOLVED)
        if (status != PROVEN).any():
            self._run_highs(spaces, scores, status, argmax, limit)
        return argmax

    def _run_highs(
        self,
        spaces: SpaceBatch,
        scores: np.ndarray,
        status: np.ndarray,
        argmax: Argmax,
        limit: float,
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
                outcome = highs.solve(instance, budget, bases=bases, shortcut=shortcut)
                argmax.routes[example] = outcome.route
                argmax.found[example] = outcome.x is not None
                h = False if outcome.x is None else outcome.x
                argmax.h[offsets[example] : offsets[example + 1]] = h

        left = np.flatnonzero(status != PROVEN).tolist()
        size = min(_GROUP, -(-len(left) // self.workers)) if self.warm_start else 1
        groups = [left[start : start + size] for start in range(0, len(left), size)]
        run_jobs(solve_group, groups, self.workers)


def _no_structure(name: object, route: int, limit: float | None) -> LCLRError:
    if route == Route.UNPROVEN:
        return LCLRError(f"example {name}: no structure found in time_limit={limit} s")
    return InfeasibleError(
        f"example {name} is infeasible: no structure meets its constraints without a forbidden part"
    )


def _check_scores(spaces: SpaceBatch, scores: np.ndarray, ids: Sequence) -> None:
    if scores.max(initial=0.0) < np.inf:  # false for NaN too
        return
    valid = scores < np.inf if spaces.allowed is None else (scores < np.inf) | ~spaces.allowed
    if valid.all():
        return
    position = int(np.argmin(valid))
    example = int(np.searchsorted(spaces.offsets, position, side="right")) - 1
    block, index = spaces[example].part(position - spaces.offsets[example])
    raise LCLRError(
        f"example {ids[example]}: the score of {block}{list(index)} is {scores[position]}; "
        "a score must be finite, or -inf to forbid the part"
    )
