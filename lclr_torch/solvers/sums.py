"""A batch of scores in, exact sums over all structures out, under P(h) ∝ exp(scores · h)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from time import monotonic
from typing import Any

import numpy as np

from lclr_torch.diagrams.cache import MAX_NODES, key_of
from lclr_torch.errors import UnsupportedError
from lclr_torch.solvers import masks
from lclr_torch.solvers.checks import check_scores, infeasible
from lclr_torch.solvers.engine import Engine, Formula, chunks
from lclr_torch.solvers.notices import SlowNotices
from lclr_torch.solvers.plan import load_engines, plan
from lclr_torch.spaces.batch import SpaceBatch, Summands
from lclr_torch.spaces.intersections import allowing
from lclr_torch.spaces.soft import is_empty
from lclr_torch.spaces.space import Space

_NOTHING = np.zeros(0, bool)
_notices = SlowNotices()
load_engines()

Use = Callable[[Formula, np.ndarray], np.ndarray]  # takes examples, and returns those that are left


@dataclass(frozen=True, eq=False)
class Sums:
    """The methods take float64 scores in flat order, and leave them untouched.

    Attributes:
        ids: what errors call the examples.
        required: bool (parts,). If given, only the structures that have these parts count.
        strict: whether an example with no structure raises. If not, its log Z is −inf.
    """

    spaces: SpaceBatch
    ids: Sequence
    max_nodes: int = MAX_NODES
    required: np.ndarray | None = None
    strict: bool = True

    def repeated(self, times: int) -> "Sums":
        required = None if self.required is None else np.tile(self.required, times)
        spaces, ids = self.spaces.repeated(times), list(self.ids) * times
        return replace(self, spaces=spaces, ids=ids, required=required)

    def partition(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """log Z of each example, P(h = 1) of each part, and a large term that log Z still lacks.

        That term is what huge scores add, over `HEADROOM`. It is kept apart so that it cancels in
        a difference of two log sums, and does not drown it.
        """
        scores = self.spaces.masked(scores)
        batch = self._summands(scores)
        log_z, marginals = np.zeros(len(self.spaces)), np.zeros(len(scores))
        self._add_up("partition", batch, log_z, marginals)
        for example in (log_z == -np.inf).nonzero()[0].tolist():
            if self.strict and not is_empty(self.spaces[example]):
                raise infeasible(self.ids[example])
        large = np.zeros(len(log_z))
        if batch.scores is not scores and marginals[batch.scores != scores].any():
            # The rewriting moved all structures that matter by the same amount. Any one shows it.
            [h], offsets = self.sample(scores, 1, seed=0), self.spaces.offsets
            large, others = masks.split_totals(scores, h, offsets)
            log_z += others - masks.totals(batch.scores, h, offsets)
        return log_z, marginals, large

    def covariance(self, scores: np.ndarray, direction: np.ndarray | None) -> np.ndarray:
        """Cov(h, h) · direction: how the marginals change along it, by default along the scores."""
        batch, product = self._summands(self.spaces.masked(scores)), np.zeros(len(scores))
        direction = batch.scores if direction is None else direction
        self._add_up("covariance", batch, direction, product)
        return product

    def entropy(self, scores: np.ndarray) -> np.ndarray:
        batch, entropy = self._summands(self.spaces.masked(scores)), np.zeros(len(self.spaces))
        self._add_up("entropy", batch, entropy)
        return entropy

    def sample(self, scores: np.ndarray, count: int, *, seed: int) -> np.ndarray:
        """bool (count, parts)"""
        batch, rng = self._summands(self.spaces.masked(scores)), np.random.default_rng(seed)
        h = np.zeros((count, len(scores)), bool)
        self._add_up("sample", batch, rng, h)
        return h

    def refusal(self) -> str:
        """Which example has no exact distribution under finite scores, and why. Empty if none."""
        return self._follow_plans(lambda formula, examples: examples[:0], None)

    def _summands(self, scores: np.ndarray) -> Summands:
        offsets = self.spaces.offsets
        if not masks.are_ordinary(scores):
            check_scores(self.spaces, scores, self.ids)
            scores = masks.shrunk(scores, offsets)
        return Summands(scores, offsets, _NOTHING if self.required is None else self.required)

    def _add_up(self, query: str, batch: Summands, *arguments: Any) -> None:
        """Call the function of `Formula` that is named, for every example."""
        began = monotonic()

        def use(formula: Formula, examples: np.ndarray) -> np.ndarray:
            if (function := getattr(formula, query)) is None:
                return examples
            space, left = self.spaces[examples[0]], examples[:0]
            for some in chunks(examples, formula.examples_per_call):
                _notices.check(began, lambda: f"adding up the structures of {space}")
                if (passed_on := function(formula.form, batch, some, *arguments)) is not None:
                    left = np.concatenate([left, passed_on])
            return left

        if refusal := self._follow_plans(use, batch):
            raise UnsupportedError(
                f"{refusal}. max_nodes={self.max_nodes:_} limits a diagram; lclr.SparseMAP and "
                "lclr.PerturbedILP need only the argmax"
            )

    @cached_property
    def _groups(self) -> list[np.ndarray]:
        return self.spaces.groups(key_of)

    def _follow_plans(self, use: Use, batch: Summands | None) -> str:
        """Returns the first refusal. The diagrams need not all be in memory at once."""

        def ask_in_turn(engines: Sequence[Engine], examples: np.ndarray, reason: str) -> str:
            if not engines:
                return f"example {self.ids[examples[0]]} has no exact distribution: {reason}"
            engine = engines[0]
            for group in chunks(examples, 1) if engine.sums_by_example else [examples]:
                space = self.spaces[group[0]]
                if engine.sums_by_example and batch is not None:
                    space = _as_scored(space, batch, self.spaces.span(group[0]))
                if isinstance(answer := engine.sums(space, self.max_nodes), Formula):
                    group = use(answer, group)
                else:
                    reason = answer
                if len(group) and (refusal := ask_in_turn(engines[1:], group, reason)):
                    return refusal
            return ""

        for examples in self._groups:
            if refusal := ask_in_turn(plan(self.spaces[examples[0]]), examples, ""):
                return refusal
        return ""


def _as_scored(space: Space, batch: Summands, span: slice) -> Space:
    """Without the parts that an example's scores forbid."""
    return allowing(space, batch.scores[span] > -np.inf)
