"""A batch of scores in, a proven argmax for each example out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from numbers import Real

import numpy as np

from lclr_torch.errors import LCLRError
from lclr_torch.solvers import masks, plan
from lclr_torch.solvers.checks import check_scores, infeasible
from lclr_torch.solvers.engine import SOLVERS, Attempt, Settings
from lclr_torch.solvers.k_best import list_on_diagrams, next_best
from lclr_torch.solvers.notices import SlowNotices
from lclr_torch.solvers.outcome import Argmax, Route
from lclr_torch.solvers.routing import Routing
from lclr_torch.solvers.sums import Sums
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.spaces.digits import in_digits
from lclr_torch.spaces.space import Space
from lclr_torch.spaces.unions import is_empty
from lclr_torch.support.checks import whole_number
from lclr_torch.support.memory import Memory

_WARM_START_BYTES = 2**26
_ADVICE = (
    ". ILPLayer(time_limit=SECONDS) bounds HiGHS's time for each example, as solver.time_limit "
    "does for lclr train"
)
plan.load_engines()


@dataclass(frozen=True, kw_only=True)
class Solver:
    """Follows each space's plan. `ILPLayer` documents the options."""

    name: str = "auto"
    workers: int = 1
    warm_start: bool = False
    time_limit: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or self.name not in SOLVERS:
            raise LCLRError(f"solver must be 'auto', 'kernels' or 'highs', got {self.name!r}")
        whole_number("workers", self.workers, 1)
        if self.time_limit is not None and not (
            isinstance(self.time_limit, Real) and self.time_limit > 0
        ):
            raise LCLRError(f"time_limit must be positive, got {self.time_limit!r}")

    @cached_property
    def settings(self) -> Settings:
        warm_starts = Memory(_WARM_START_BYTES) if self.warm_start else None
        time_limit = float(self.time_limit or np.inf)
        return Settings(self.name, self.workers, time_limit, warm_starts, SlowNotices(_ADVICE))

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
        if spaces.has_integers:
            check_scores(spaces, scores, ids)
            binary, digits = in_digits(spaces)
            spelt = self.solve(binary, digits.spread(scores), ids, strict=strict)
            return replace(spelt, h=digits.values(spelt.h))
        if len(spaces.distinct) == 1:
            space = spaces.distinct[0]
            first = next(each for each in plan.plan(space, self.name) if not each.declines(space))
            if argmax := first.argmax_at_once(spaces, scores):
                return argmax
        if masks.are_ordinary(scores):
            argmax, totals = plan.solve(spaces, scores, self.settings), masks.totals
        else:
            check_scores(spaces, scores, ids)
            argmax, totals = self._best_under_large(spaces, scores), masks.large_totals
        argmax.values[:] = totals(scores, argmax.h, spaces.offsets)
        for example in (~argmax.found).nonzero()[0].tolist():
            argmax.values[example] = -np.inf
            if strict and not is_empty(spaces[example]):
                raise _no_structure(ids[example], argmax.routes[example], self.time_limit)
        return argmax

    def k_best(self, spaces: SpaceBatch, scores: np.ndarray, best: Argmax, k: int) -> Argmax:
        """`best`, which `solve` gave, and the k − 1 structures after it, along a new last axis."""
        if spaces.has_integers:
            binary, digits = in_digits(spaces)
            scores, best = (
                digits.spread(spaces.masked(scores)),
                replace(best, h=digits.spelling(best.h)),
            )
            ranked = self.k_best(binary, scores, best, k)
            return replace(ranked, h=digits.values(ranked.h.T).T)
        shape = k, len(spaces)
        h, routes = np.zeros((k, spaces.n_parts), bool), np.zeros(shape, np.int64)
        found, values = np.zeros(shape, bool), np.zeros(shape)
        h[0], routes[0], found[0], values[0] = best.h, best.routes, best.found, best.values
        if k > 1:
            self._fill_ranks(spaces, spaces.masked(scores), Argmax(h, routes, found, values))
        routes[np.logical_or.accumulate(routes == Route.UNPROVEN.value)] = Route.UNPROVEN.value
        return Argmax(h.T, routes.T, found.T, values.T)

    def route(self, space: Space) -> Routing:
        alone = in_digits(SpaceBatch([space]))[0] if space.integers else SpaceBatch([space])
        refusal = Sums(alone, range(1)).refusal()
        return replace(plan.route(alone[0], self.name), has_distribution=not refusal)

    def _fill_ranks(self, spaces: SpaceBatch, scores: np.ndarray, ranked: Argmax) -> None:
        """All but the first. The rank is the first axis of each field."""
        ordered, totals, k = scores, masks.totals, len(ranked.h)
        if not masks.are_ordinary(scores):
            ordered, totals = masks.shrunk(scores, spaces.offsets), masks.large_totals
        counts = list_on_diagrams(attempt := Attempt.of(spaces, ordered, self.settings), ranked.h)
        ranked.routes[1:], ranked.found[1:] = attempt.routes, np.arange(1, k)[:, None] < counts
        if (again := counts == 0).any():
            left, parts = _subset(spaces, again)
            left_scores = scores[parts]

            def solve(narrowed: SpaceBatch) -> tuple[Argmax, np.ndarray]:
                argmax = self.solve(narrowed, left_scores, strict=False)
                return argmax, argmax.h

            answers = next_best(left, ranked.h[0, parts], solve)
            for rank, answer in enumerate(islice(answers, k - 1), start=1):
                ranked.h[rank, parts] = answer.h
                ranked.routes[rank, again], ranked.found[rank, again] = answer.routes, answer.found
        for rank in range(1, k):
            ranked.values[rank] = totals(scores, ranked.h[rank], spaces.offsets)
        ranked.values[~ranked.found] = -np.inf

    def _best_under_large(self, spaces: SpaceBatch, scores: np.ndarray) -> Argmax:
        """The two steps that `masks` describes."""
        forbidden = masks.rewrite(rewritten := scores.copy(), spaces.offsets, True, 0.0)
        argmax = plan.solve(spaces, rewritten, self.settings)
        if (again := forbidden & ~argmax.found).any():
            left, parts = _subset(spaces, again)
            masks.rewrite(rewritten := scores[parts], left.offsets, False, 0.0)
            second = plan.solve(left, rewritten, self.settings)
            argmax.h[parts] = second.h
            argmax.routes[again], argmax.found[again] = second.routes, second.found
        return argmax


def _subset(spaces: SpaceBatch, is_kept: np.ndarray) -> tuple[SpaceBatch, np.ndarray]:
    """Some examples as a batch of their own, and which of all the parts are theirs."""
    kept = SpaceBatch.of(spaces[example] for example in np.flatnonzero(is_kept))
    return kept, np.repeat(is_kept, np.diff(spaces.offsets))


def _no_structure(name: object, route: int, limit: float | None) -> LCLRError:
    if route == Route.UNPROVEN:
        return LCLRError(f"example {name}: no structure found in time_limit={limit} s")
    return infeasible(name)
