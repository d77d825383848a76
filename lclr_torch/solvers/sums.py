"""A batch of scores in, sums over all structures out, under P(h) ∝ exp(scores · h)."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from time import monotonic
from typing import Any
from warnings import warn

import numpy as np

from lclr_torch.diagrams.as_scored import allowed_parts, narrowed, settles_half
from lclr_torch.diagrams.cache import MAX_NODES, key_of
from lclr_torch.errors import UnsupportedError
from lclr_torch.solvers import masks
from lclr_torch.solvers.checks import check_scores, infeasible
from lclr_torch.solvers.engine import Engine, Formula, Refusal, chunks
from lclr_torch.solvers.notices import SlowNotices
from lclr_torch.solvers.plan import load_engines, plan
from lclr_torch.spaces.batch import SpaceBatch, Summands
from lclr_torch.spaces.space import Space
from lclr_torch.spaces.unions import is_empty

EXACT, CONVERGED, UNCONVERGED = range(3)  # the accuracy of an example's sums

_BRIEF_NODES = 20_000  # for a diagram that one example needs, when an estimate would do instead
_NOTHING = np.zeros(0, bool)
_notices = SlowNotices()

Use = Callable[[Engine, Formula, np.ndarray], np.ndarray]  # returns the examples that are left
Answers = Iterator[tuple[np.ndarray, Formula | Refusal]]  # each for some examples


@dataclass(frozen=True, eq=False)
class Sums:
    """The methods take float64 scores in flat order, and leave them untouched.

    Attributes:
        ids: what errors call the examples.
        required: bool (parts,). If given, only the structures that have these parts count.
        strict: whether an example with no structure raises. If not, its log Z is −inf.
        approximate: whether an example with no exact sums gets estimates, and not an error.
    """

    spaces: SpaceBatch
    ids: Sequence
    max_nodes: int = MAX_NODES
    required: np.ndarray | None = None
    strict: bool = True
    approximate: bool = False

    def repeated(self, times: int) -> "Sums":
        required = None if self.required is None else np.tile(self.required, times)
        spaces, ids = self.spaces.repeated(times), list(self.ids) * times
        return replace(self, spaces=spaces, ids=ids, required=required)

    def partition(self, scores: np.ndarray) -> tuple[np.ndarray, ...]:
        """log Z, P(h = 1) of each part, a large term that log Z still lacks, and the accuracy.

        That term is what huge scores add, over `HEADROOM`. It is kept apart so that it cancels in
        a difference of two log sums, and does not drown it.
        """
        scores = self.spaces.masked(scores)
        batch = self._summands(scores)
        log_z, marginals = np.zeros(len(self.spaces)), np.zeros(len(scores))
        accuracy = self.add_up("partition", batch, log_z, marginals)
        for example in (log_z == -np.inf).nonzero()[0].tolist():
            if self.strict and not is_empty(self.spaces[example]):
                raise infeasible(self.ids[example])
        large = np.zeros(len(log_z))
        if batch.scores is not scores and marginals[batch.scores != scores].any():
            # The rewriting moved all structures that matter by the same amount. Any one shows it.
            h, exact = np.zeros((1, len(scores)), bool), (accuracy == EXACT).nonzero()[0]
            self.add_up("sample", batch, np.random.default_rng(0), h, examples=exact)
            large, others = masks.split_totals(scores, h[0], batch.offsets)
            log_z += others - masks.totals(batch.scores, h[0], batch.offsets)
            for example in accuracy.nonzero()[0].tolist():
                span = self.spaces.span(example)
                large[example] = _mean_move(scores[span], batch.scores[span], marginals[span])
        return log_z, marginals, large, accuracy

    def covariance(self, scores: np.ndarray, direction: np.ndarray | None) -> np.ndarray:
        """Cov(h, h) · direction: how the marginals change along it, by default along the scores."""
        batch, product = self._summands(self.spaces.masked(scores)), np.zeros(len(scores))
        direction = batch.scores if direction is None else direction
        self.add_up("covariance", batch, direction, product)
        return product

    def entropy(self, scores: np.ndarray) -> np.ndarray:
        batch, entropy = self._summands(self.spaces.masked(scores)), np.zeros(len(self.spaces))
        self.add_up("entropy", batch, entropy)
        return entropy

    def sample(self, scores: np.ndarray, count: int, *, seed: int) -> np.ndarray:
        """bool (count, parts)"""
        batch, rng = self._summands(self.spaces.masked(scores)), np.random.default_rng(seed)
        h = np.zeros((count, len(scores)), bool)
        self.add_up("sample", batch, rng, h)
        return h

    def refusal(self) -> str:
        """Which example has no distribution under finite scores, and why. Empty if none."""
        return self._follow_plans(lambda engine, formula, examples: examples[:0], None)

    def add_up(
        self, query: str, batch: Summands, *arguments: Any, examples: np.ndarray | None = None
    ) -> np.ndarray:
        """Call the function of `Formula` that is named, by default for every example.

        Returns the accuracy of each.
        """
        began, accuracy = monotonic(), np.zeros(len(self.spaces), np.int8)

        def call(formula: Formula, examples: np.ndarray, *flags: np.ndarray) -> np.ndarray:
            if (function := getattr(formula, query)) is None:
                return examples
            space, left = self.spaces[examples[0]], examples[:0]
            for some in chunks(examples, formula.examples_per_call):
                _notices.check(began, lambda: f"adding up the structures of {space}")
                if (more := function(formula.form, batch, some, *arguments, *flags)) is not None:
                    left = np.concatenate([left, more])
            return left

        def use(engine: Engine, formula: Formula, examples: np.ndarray) -> np.ndarray:
            if not engine.approximates:
                return call(formula, examples)
            if len(left := call(formula, examples, converged := np.zeros(len(accuracy), bool))):
                name = self.ids[left[0]]
                raise UnsupportedError(f"example {name} is approximate, and so has no {query}s")
            accuracy[examples] = np.where(converged[examples], CONVERGED, UNCONVERGED)
            if not converged[examples].all():
                _warn_of_no_convergence(query)
            return left

        if refusal := self._follow_plans(use, batch, examples):
            advice = f"max_nodes={self.max_nodes:_} limits a diagram; "
            advice += "layer.distribution(..., approximate=True) estimates the sums; "
            raise UnsupportedError(
                f"{refusal}. {'' if self.approximate else advice}lclr.SparseMAP and "
                "lclr.PerturbedILP need only the argmax"
            )
        return accuracy

    def _summands(self, scores: np.ndarray) -> Summands:
        offsets = self.spaces.offsets
        if not masks.are_ordinary(scores):
            check_scores(self.spaces, scores, self.ids)
            scores = masks.shrunk(scores, offsets)
        return Summands(scores, offsets, _NOTHING if self.required is None else self.required)

    @cached_property
    def _groups(self) -> list[np.ndarray]:
        return self.spaces.groups(key_of)

    def _follow_plans(
        self, use: Use, batch: Summands | None, examples: np.ndarray | None = None
    ) -> str:
        """Returns the first refusal. The diagrams need not all be in memory at once."""
        load_engines()  # not on import, since an engine may itself use `Sums`
        for group in self._groups if examples is None else self.spaces.groups(key_of, examples):
            left, reason = self._ask_in_turn(use, batch, group)
            if len(left):
                kind = "exact or approximate" if self.approximate else "exact"
                return f"example {self.ids[left[0]]} has no {kind} distribution: {reason}"
        return ""

    def _ask_in_turn(
        self, use: Use, batch: Summands | None, examples: np.ndarray
    ) -> tuple[np.ndarray, Refusal]:
        """Examples with one plan. Returns some that no engine takes, and the last reason."""
        engines, reason = plan(self.spaces[examples[0]]), ""
        asked = [engine for engine in engines if self.approximate or not engine.approximates]
        for engine in asked:
            left = []
            for some, answer in self._answers(engine, batch, examples):
                if isinstance(answer, Formula):
                    some = use(engine, answer, some)
                elif engine is asked[-1]:
                    return some, answer or reason
                else:
                    reason = answer or reason
                if len(some):
                    left.append(some)
            if not left:
                return examples[:0], ""
            examples = np.sort(np.concatenate(left))
        return examples, reason

    def _answers(self, engine: Engine, batch: Summands | None, examples: np.ndarray) -> Answers:
        if not engine.sums_by_example:
            yield examples, engine.sums(self.spaces[examples[0]], self.max_nodes)
            return
        for some in self.spaces.groups(id, examples):
            answer = engine.sums(self.spaces[some[0]], self.max_nodes)
            if isinstance(answer, Formula) or batch is None:
                yield some, answer
            else:
                yield from self._answers_as_scored(engine, batch, some, answer)

    def _answers_as_scored(
        self, engine: Engine, batch: Summands, examples: np.ndarray, refusal: Refusal
    ) -> Answers:
        """For examples of one space that is too wide, which their scores may narrow."""
        alike = defaultdict(list)
        for example in examples.tolist():
            alone = _alone(batch, example)
            choices = *allowed_parts(alone.scores), alone.required
            alike[tuple(np.packbits(each).tobytes() for each in choices)].append(example)
        for some in alike.values():
            answer = self._as_scored(engine, self.spaces[some[0]], _alone(batch, some[0]))
            yield np.array(some), answer or refusal

    def _as_scored(self, engine: Engine, space: Space, example: Summands) -> Formula | Refusal:
        """The sums over the narrowest space that is exact for the example; empty if none is tried.

        Training may bring new masks in every step. So where an estimate will do, only a mask that
        settles much gets a try, and a brief one.
        """
        may_estimate = self.approximate and space.alternatives is None
        is_brief = may_estimate and self.max_nodes > _BRIEF_NODES
        max_nodes, required = _BRIEF_NODES if is_brief else self.max_nodes, example.required
        for allowed in (choices := allowed_parts(example.scores)):
            is_narrower = required.any() or (allowed != space.mask).any()
            if not is_narrower or (is_brief and not settles_half(space, allowed, required)):
                break
            answer = engine.sums(narrowed(space, allowed, required), max_nodes)
            if isinstance(answer, Refusal) or allowed is choices[-1]:
                return answer
            if _has_structure(answer, example):
                return answer
        return ""


def log_partitions(scores: Sequence[np.ndarray], spaces: Sequence[Space | None]) -> np.ndarray:
    """log Z of each example's scores; NaN if it has no space, or one with no distribution."""
    can_sum = cache(lambda space: not Sums(SpaceBatch([space]), range(1)).refusal())
    log_z = np.full(len(spaces), np.nan)
    if summed := {k: s for k, s in enumerate(spaces) if s is not None and can_sum(s)}:
        sums = Sums(SpaceBatch(summed.values()), list(summed), strict=False)
        ordinary, _, large, _ = sums.partition(np.concatenate([scores[k] for k in summed]))
        log_z[list(summed)] = ordinary + large * masks.HEADROOM
    return log_z


def _alone(batch: Summands, example: int) -> Summands:
    start, stop = batch.offsets[example : example + 2]
    offsets = np.array([0, stop - start])
    return Summands(batch.scores[start:stop], offsets, batch.required[start:stop])


def _has_structure(formula: Formula, example: Summands) -> bool:
    log_z, marginals = np.zeros(1), np.zeros(len(example.scores))
    formula.partition(formula.form, example, np.zeros(1, np.int64), log_z, marginals)
    return log_z[0] > -np.inf


def _mean_move(scores: np.ndarray, shrunk: np.ndarray, beliefs: np.ndarray) -> float:
    """What the rewriting took from an approximate log Z, over `HEADROOM`."""
    moved = scores != shrunk
    # A huge score would magnify the error of a belief that should be 0 or 1.
    return beliefs[moved].round(5) @ ((scores[moved] - shrunk[moved]) / masks.HEADROOM)


def _warn_of_no_convergence(query: str) -> None:
    """The texts never change, so that Python shows each once."""
    text = "some examples' approximate sums did not converge; Distribution.converged says which"
    if query == "covariance":
        text = "the gradient of some examples' approximate marginals did not converge, and is rough"
    warn(text, RuntimeWarning, stacklevel=1)
