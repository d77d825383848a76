"""A batch of scores in, a proven argmax for each example out."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from threading import Event
from time import monotonic

import numpy as np

from lclr_torch.errors import InfeasibleError, LCLRError
from lclr_torch.solvers import highs
from lclr_torch.solvers.kernels.dispatch import run_kernels
from lclr_torch.solvers.outcome import Budget, Route
from lclr_torch.solvers.workers import run_jobs
from lclr_torch.spaces.batch import SpaceBatch


@dataclass(frozen=True, eq=False)
class Argmax:
    h: np.ndarray  # bool (parts,), in flat order
    routes: np.ndarray  # (batch,) values of Route


@dataclass(frozen=True, kw_only=True)
class Solver:
    """Kernels first, and HiGHS for whatever they leave. `ILPLayer` documents the options."""

    kernels: bool = True
    workers: int = 1
    warm_start: bool = False
    time_limit: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.workers, Integral) or self.workers < 1:
            raise LCLRError(f"workers must be a whole number from 1, got {self.workers!r}")
        if self.time_limit is not None and not self.time_limit > 0:
            raise LCLRError(f"time_limit must be positive, got {self.time_limit!r}")

    def solve(self, spaces: SpaceBatch, scores: np.ndarray, ids: Sequence | None = None) -> Argmax:
        """Solve float64 scores in flat order, which stay untouched. Errors name `ids[example]`."""
        ids = range(len(spaces)) if ids is None else ids
        if spaces.allowed is not None:
            scores = np.where(spaces.allowed, scores, -np.inf)
        _check_scores(spaces, scores, ids)
        argmax = Argmax(np.zeros(len(scores), bool), np.full(len(spaces), Route.KERNEL, np.int64))
        left = np.arange(len(spaces))
        if self.kernels and len(spaces):
            left = left[~run_kernels(spaces, scores, argmax.h, self.workers)]
        if len(left):
            self._run_highs(spaces, scores, left.tolist(), argmax, ids)
        return argmax

    def _run_highs(
        self,
        spaces: SpaceBatch,
        scores: np.ndarray,
        examples: list[int],
        argmax: Argmax,
        ids: Sequence,
    ) -> None:
        offsets, limit = spaces.offsets, self.time_limit or np.inf
        unsolved = []

        def solve_one(example: int, cancelled: Event) -> None:
            own = slice(offsets[example], offsets[example + 1])
            budget = Budget(monotonic() + limit, cancelled)
            outcome = highs.solve(spaces[example], scores[own], budget)
            argmax.routes[example] = outcome.route
            if outcome.x is None:
                unsolved.append(example)
            else:
                argmax.h[own] = outcome.x

        run_jobs(solve_one, examples, self.workers)
        if not unsolved:
            return
        first = min(unsolved)
        if argmax.routes[first] == Route.UNPROVEN:
            raise LCLRError(f"example {ids[first]}: no structure found in time_limit={limit} s")
        raise InfeasibleError(
            f"example {ids[first]} is infeasible: no structure meets its constraints "
            "without a forbidden part"
        )


def _check_scores(spaces: SpaceBatch, scores: np.ndarray, ids: Sequence) -> None:
    if scores.max(initial=0.0) < np.inf:  # false for NaN too
        return
    position = int(np.argmin(scores < np.inf))
    example = int(np.searchsorted(spaces.offsets, position, side="right")) - 1
    block, index = spaces[example].part(position - spaces.offsets[example])
    raise LCLRError(
        f"example {ids[example]}: the score of {block}{list(index)} is {scores[position]}; "
        "a score must be finite, or -inf to forbid the part"
    )
