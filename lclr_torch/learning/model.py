"""The LCLR model."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor, nn

from lclr_torch.errors import LCLRError
from lclr_torch.learning.examples import Batch
from lclr_torch.learning.scorers.anchor import Anchor
from lclr_torch.learning.scorers.batch_scores import BatchScores, call_scorer, is_scorer
from lclr_torch.learning.scorers.classes import for_classes
from lclr_torch.nn.checks import at_least_zero, check_type
from lclr_torch.nn.func_transforms import uncompiled
from lclr_torch.nn.layer import ILPLayer, layer_or_default
from lclr_torch.nn.layout import Scores
from lclr_torch.nn.solution import Solution
from lclr_torch.nn.sums import log_sum
from lclr_torch.nn.transfers import like
from lclr_torch.spaces.batch import SpaceBatch

Scorer = TypeVar("Scorer", bound=nn.Module)
_TRAINED_TEMPERATURE = "trained_temperature"  # in a `state_dict`, unless it is 0
_BIASES = "argmax_bias", "sum_bias"


class LCLR(nn.Module, Generic[Scorer]):
    """f(x) = max over h in H(x) of scores · h / size + offset. The answer is yes if f(x) ≥ 0.

    Chang, Goldwasser, Roth and Srikumar, "Discriminative Learning over Constrained Latent
    Representations", NAACL 2010. The objective is not convex, so the start matters.

    Args:
        scorer: any module from a `Batch` to (scores, offsets), or to scores alone: part scores in
            a form that `ILPLayer` takes, and a number for each example. For labels of several
            classes, both have a class axis after their first. The model adds the batch's fixed
            scores, and the scorer sees zeros in their place.
        layer: by default `ILPLayer()`.
        anchor: a scorer that never trains, with no class axis. With w for its scores plus the
            batch's fixed ones, the maximum is then that of (λw + scores) · h, less that of λw · h.
            So h pays for leaving the anchor's best.
        anchor_weight: λ. At 0 the anchor has no effect.
        temperature: T. In training mode, T · log Σ_h exp(scores · h / T) replaces each maximum.
            Assign a number to `model.temperature` to change it. After `eval()`, T is that of the
            last backward pass, so f(x) stays as it was trained. Before any, it is 0.

    Attributes:
        scorer: the module that scores the parts.
        layer: the `ILPLayer` that finds the best structures.
        temperature: T in training mode.
    """

    temperature = 0.0

    def __init__(
        self,
        scorer: Scorer,
        layer: ILPLayer | None = None,
        *,
        anchor: Callable[[Batch], Any] | None = None,
        anchor_weight: float = 1.0,
        temperature: float | None = None,
    ) -> None:
        super().__init__()
        if not is_scorer(scorer):
            raise LCLRError(f"the scorer must be a module that takes a Batch, got {scorer!r:.60}")
        self.scorer, self.layer = scorer, layer_or_default(layer)
        if temperature is not None:
            self.temperature = at_least_zero("temperature", temperature)
        self.trained_temperature = 0.0
        self.anchor: Anchor | None = None
        if at_least_zero("anchor_weight", anchor_weight) and anchor is not None:
            self.anchor = Anchor(anchor, float(anchor_weight))
        # `lclr.train` sets these. One is added to f(x) at a temperature of 0, and the other above.
        self.argmax_bias: Tensor | None
        self.sum_bias: Tensor | None
        for name in _BIASES:
            self.register_buffer(name, None)

    def forward(self, batch: Batch) -> Solution:
        """The best structures, with f(x) as their value. With classes they are the winner's."""
        scores, temperature = self.part_scores(batch), self.current_temperature()
        if temperature or scores.fixed is not None or scores.anchor is not None:
            best = self._solve_flat(batch, scores, temperature)
        else:  # the scorer's own form is faster, and `torch.compile` can follow it
            best = self.layer(scores.learnt, scores.layout.spaces, ids=scores.layout.ids)
        totals = best.value.view(scores.classes, len(batch)).T if scores.classes else best.value
        value = self._value(totals, batch, scores.offsets, temperature)
        return scores.winners(best, value) if scores.classes else replace(best, value=value)

    def part_scores(self, batch: Batch) -> BatchScores:
        """The scorer's scores, with the fixed ones and the anchor's."""
        learnt, offsets = self._call_scorer(batch)
        anchor = None if self.anchor is None else self.anchored(batch).anchor
        return BatchScores(batch, learnt, offsets, anchor)

    def anchored(self, batch: Batch) -> Batch:
        """The batch with the anchor's scores, which a caller can keep so as to solve them once."""
        if batch.anchor is None and self.anchor is not None:
            return replace(batch, anchor=self.anchor(batch, self.layer))
        return batch

    def current_temperature(self) -> float:
        if self.training:
            return at_least_zero("temperature", self.temperature)
        return self.trained_temperature

    def named_parameters(self, *args: Any, **kwargs: Any) -> Iterator[tuple[str, nn.Parameter]]:
        """Without the anchor's, so that no learner can move them."""
        named = super().named_parameters(*args, **kwargs)
        if self.anchor is None:
            return named
        fixed = set(self.anchor.parameters()) - set(self.scorer.parameters())
        return ((name, weights) for name, weights in named if weights not in fixed)

    def _call_scorer(self, batch: Batch) -> tuple[Scores, Tensor | float]:
        return call_scorer(self.scorer, batch)

    @uncompiled
    def _solve_flat(self, batch: Batch, scores: BatchScores, temperature: float) -> Solution:
        def soft_max(flat: Tensor, spaces: SpaceBatch, ids: Sequence | None) -> Tensor:
            return temperature * log_sum(flat, spaces, ids, temperature).value

        flat, layout = scores.flat(), scores.layout
        best = self.layer(flat, layout.spaces, ids=layout.ids)
        totals = soft_max(flat, layout.spaces, layout.ids) if temperature else best.value
        optimal = best.optimal
        if (anchor := scores.anchor) is not None:
            top = soft_max(anchor.scores, batch.spaces, batch.ids) if temperature else anchor.best
            totals = totals - scores.for_each_class(top.nan_to_num(neginf=0.0))  # an empty space
            optimal = optimal & scores.for_each_class(anchor.optimal)
        return Solution(layout.cast(totals), optimal.to(layout.device), best.parts, layout)

    def _value(
        self, totals: Tensor, batch: Batch, offsets: Tensor | float, temperature: float
    ) -> Tensor:
        _check_offsets(offsets, totals.shape)
        value = totals / for_classes(batch.size, totals) + offsets
        if temperature != self.trained_temperature:
            self._note_training(value, temperature)
        bias = self.sum_bias if temperature else self.argmax_bias
        return value if bias is None else value + like(bias, value)

    @uncompiled
    def _note_training(self, value: Tensor, temperature: float) -> None:
        """The offsets learn to absorb what the sum has over the maximum, so `eval()` keeps it."""
        if value.requires_grad:
            value.register_hook(lambda _: setattr(self, "trained_temperature", temperature))

    def _save_to_state_dict(self, state: dict[str, Any], prefix: str, keep_vars: bool) -> None:
        super()._save_to_state_dict(state, prefix, keep_vars)
        if temperature := self.trained_temperature:
            state[prefix + _TRAINED_TEMPERATURE] = torch.tensor(temperature, dtype=torch.float64)

    def _load_from_state_dict(self, state: dict[str, Any], prefix: str, *args: Any) -> None:
        self.trained_temperature = float(state.pop(prefix + _TRAINED_TEMPERATURE, 0.0))
        for name in _BIASES:
            if getattr(self, name) is None and prefix + name in state:
                setattr(self, name, state[prefix + name].clone())
        super()._load_from_state_dict(state, prefix, *args)


def _check_offsets(offsets: Any, needed: torch.Size) -> None:
    check_type("the scorer's offsets", offsets, Tensor | Real, "a tensor or a number")
    shape = getattr(offsets, "shape", ())
    sizes = zip(reversed(shape), reversed(needed), strict=False)
    if len(shape) > len(needed) or any(size not in (1, wanted) for size, wanted in sizes):
        raise LCLRError(f"the scorer's offsets need the shape {tuple(needed)}, got {tuple(shape)}")
