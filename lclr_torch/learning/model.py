"""The LCLR model."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor, nn

from lclr_torch.errors import LCLRError
from lclr_torch.learning.examples import Batch
from lclr_torch.learning.scorers.anchor import Anchor, anchor_of
from lclr_torch.learning.scorers.calling import (
    call_scorer,
    for_each_class,
    is_scorer,
    with_fixed_scores,
)
from lclr_torch.learning.scorers.classes import class_by_class, count_classes, for_classes, winners
from lclr_torch.nn.checks import at_least_zero, check_type
from lclr_torch.nn.flattening import result_like
from lclr_torch.nn.func_transforms import uncompiled
from lclr_torch.nn.layer import ILPLayer, layer_or_default
from lclr_torch.nn.scores import Scores, padded_shapes
from lclr_torch.nn.solution import Choice, Solution
from lclr_torch.nn.transfers import like
from lclr_torch.spaces.batch import SpaceBatch

Scorer = TypeVar("Scorer", bound=nn.Module)
ARGMAX_BIAS = "argmax_bias"  # the buffer that `lclr.train` fits after training through the sum
_TRAINED_TEMPERATURE = "trained_temperature"  # in a `state_dict`, unless it is 0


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
    """

    _trained_temperature = 0.0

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
        # Neither is set unasked, since a subclass may have its own attribute of that name.
        if (own := anchor_of(anchor, anchor_weight)) is not None:
            self.anchor = own
        if temperature is not None or type(self) is LCLR:
            self._set_temperature(0.0 if temperature is None else temperature)

    def forward(self, batch: Batch) -> Solution:
        """The best structures, with f(x) as their value. With classes they are the winner's."""
        scores, offsets = self.part_scores(batch)
        if classes := count_classes(scores, batch.spaces):
            solved = self._solve(batch, *class_by_class(scores, batch.spaces, batch.ids, classes))
            totals = solved.value.view(classes, len(batch)).T
            return winners(solved, self._value(totals, batch, offsets), batch.spaces)
        best = self._solve(batch, scores, batch.spaces, batch.ids)
        return replace(best, value=self._value(best.value, batch, offsets))

    def part_scores(self, batch: Batch) -> tuple[Scores, Tensor | float]:
        """The scorer's output without the fixed scores, with offsets of zero if it gives none."""
        return call_scorer(self.scorer, batch)

    def named_parameters(self, *args: Any, **kwargs: Any) -> Iterator[tuple[str, nn.Parameter]]:
        """Without the anchor's, so that no learner can move them."""
        anchor, own = self._own_anchor(), super().named_parameters(*args, **kwargs)
        if anchor is None:
            return own
        fixed = set(anchor.parameters()) - set(self.scorer.parameters())
        return ((name, weights) for name, weights in own if weights not in fixed)

    def anchored(self, batch: Batch) -> Batch:
        """The batch with the anchor's scores, which a caller can keep so as to solve them once."""
        if batch.anchor is None and (anchor := self._own_anchor()) is not None:
            return replace(batch, anchor=anchor(batch, self.layer))
        return batch

    def _own_anchor(self) -> Anchor | None:
        anchor = self._modules.get("anchor")
        return anchor if isinstance(anchor, Anchor) else None

    def _set_temperature(self, temperature: float) -> None:
        if self._has_other_temperature():
            raise LCLRError(f"{type(self).__name__} has a `temperature` of its own; rename that")
        self.temperature = at_least_zero("temperature", temperature)

    def _has_other_temperature(self) -> bool:
        """A subclass may have a parameter, a buffer or a module of that name."""
        members = self._parameters, self._buffers, self._modules
        return type(self) is not LCLR and any("temperature" in own for own in members)

    def current_temperature(self) -> float:
        if not self.training:
            return self._trained_temperature
        temperature = None if self._has_other_temperature() else getattr(self, "temperature", None)
        return 0.0 if temperature is None else at_least_zero("temperature", temperature)

    def _trained_at(self, temperature: float) -> None:
        self._trained_temperature = temperature

    @uncompiled
    def _note_training(self, value: Tensor, temperature: float) -> None:
        """The offsets learn to absorb what the sum has over the maximum, so `eval()` keeps it."""
        if value.requires_grad:
            value.register_hook(lambda _: self._trained_at(temperature))

    def flat_scores(self, batch: Batch, scores: Scores, spaces: SpaceBatch) -> Tensor:
        """What the layer solves: those of `part_scores`, the fixed ones and the anchor's."""
        flat = with_fixed_scores(batch, scores, spaces)
        if self._own_anchor() is None or (anchor := self.anchored(batch).anchor) is None:
            return flat
        return flat + for_each_class(anchor.scores, batch, spaces)

    def _solve(
        self, batch: Batch, scores: Scores, spaces: SpaceBatch, ids: Sequence | None
    ) -> Solution:
        """`spaces` are the batch's, once for each class."""
        if (
            batch.fixed_scores is None
            and self._own_anchor() is None
            and not self.current_temperature()
        ):
            return self.layer(scores, spaces, ids=ids)
        return self._solve_flat(self.anchored(batch), scores, spaces, ids)

    @uncompiled
    def _solve_flat(
        self, batch: Batch, scores: Scores, spaces: SpaceBatch, ids: Sequence | None
    ) -> Solution:
        flat, temperature = self.flat_scores(batch, scores, spaces), self.current_temperature()

        def soft_max(flat: Tensor, spaces: SpaceBatch, ids: Sequence | None) -> Tensor:
            p = self.layer.distribution(flat, spaces, temperature, ids=ids)
            return temperature * p.log_partition

        best = self.layer(flat, spaces, ids=ids)
        totals, optimal = soft_max(flat, spaces, ids) if temperature else best.value, best.optimal
        if self._own_anchor() is not None and (anchor := batch.anchor) is not None:
            own = soft_max(anchor.scores, batch.spaces, batch.ids) if temperature else anchor.best
            own = own.nan_to_num(neginf=0.0)  # −inf: an empty space
            totals = totals - for_each_class(own, batch, spaces)
            optimal = optimal & for_each_class(anchor.optimal, batch, spaces)
        value = like(totals, result_like(scores))
        choice = Choice(best.choice.chosen, spaces, padded_shapes(scores))
        return Solution(value, optimal.to(value.device), choice)

    def _value(self, totals: Tensor, batch: Batch, offsets: Tensor | float) -> Tensor:
        check_type("the scorer's offsets", offsets, Tensor | Real, "a tensor or a number")
        shape = getattr(offsets, "shape", ())
        sizes = zip(reversed(shape), reversed(totals.shape), strict=False)
        if len(shape) > totals.ndim or any(size not in (1, wanted) for size, wanted in sizes):
            raise LCLRError(
                f"the scorer's offsets need the shape {tuple(totals.shape)}, got {tuple(shape)}"
            )
        value = totals / for_classes(batch.size, totals) + offsets
        if (temperature := self.current_temperature()) != self._trained_temperature:
            self._note_training(value, temperature)
        if (bias := self._buffers.get(ARGMAX_BIAS)) is None or temperature:
            return value
        return value + like(bias, value)

    def _save_to_state_dict(self, state: dict[str, Any], prefix: str, keep_vars: bool) -> None:
        super()._save_to_state_dict(state, prefix, keep_vars)
        if temperature := self._trained_temperature:
            state[prefix + _TRAINED_TEMPERATURE] = torch.tensor(temperature, dtype=torch.float64)

    def _load_from_state_dict(self, state: dict[str, Any], prefix: str, *args: Any) -> None:
        self._trained_at(float(state.pop(prefix + _TRAINED_TEMPERATURE, 0.0)))
        if prefix + ARGMAX_BIAS in state and ARGMAX_BIAS not in self._buffers:
            self.register_buffer(ARGMAX_BIAS, state[prefix + ARGMAX_BIAS].clone())
        super()._load_from_state_dict(state, prefix, *args)
