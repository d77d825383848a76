"""The LCLR model."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Generic, TypeVar

from torch import Tensor, nn

from lclr_torch.errors import LCLRError
from lclr_torch.nn.anchor import Anchor, at_least_zero
from lclr_torch.nn.classes import class_by_class, count_classes, for_classes, winners
from lclr_torch.nn.examples import Batch
from lclr_torch.nn.flattening import flattened, result_like
from lclr_torch.nn.layer import ILPLayer
from lclr_torch.nn.scores import Scores, padded_shapes, spaces_for
from lclr_torch.nn.solution import Choice, Solution
from lclr_torch.nn.transfers import like
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.transforms import uncompiled

Scorer = TypeVar("Scorer", bound=nn.Module)
ARGMAX_BIAS = "argmax_bias"  # the buffer that `lclr.train` fits after training through the sum


class LCLR(nn.Module, Generic[Scorer]):
    """f(x) = max over h in H(x) of scores · h / size + offset. The answer is yes if f(x) ≥ 0.

    Chang, Goldwasser, Roth and Srikumar, "Discriminative Learning over Constrained Latent
    Representations", NAACL 2010. The objective is not convex, so the start matters.

    Args:
        scorer: any module from a `Batch` to (scores, offsets), or to scores alone: part scores in
            a form that `ILPLayer` takes, and a number for each example. For labels of several
            classes, both have a class axis after their first.
        layer: by default `ILPLayer()`.
        anchor: a fixed scorer w, with no class axis. The maximum is then that of
            (λw + scores) · h, less that of λw · h, so h pays for leaving the anchor's best.
        anchor_weight: λ. At 0 the anchor has no effect.
        temperature: T. In training mode, T · log Σ_h exp(scores · h / T) replaces each maximum.
            After `eval()` the maximum is used. Assign to `model.temperature` to change it; in a
            subclass that counts only if this argument was given.

    Attributes:
        scorer: the module that scores the parts.
        layer: the `ILPLayer` that finds the best structures.
    """

    _has_temperature = False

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
        self.scorer = scorer
        self.layer = ILPLayer() if layer is None else layer
        # Neither is set unasked, since a subclass may have its own attribute of that name.
        if at_least_zero("anchor_weight", anchor_weight) and anchor is not None:
            self.anchor = Anchor(anchor, float(anchor_weight))
        if temperature is not None or type(self) is LCLR:
            self._set_temperature(temperature or 0.0)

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
        """The scorer's output, with offsets of zero if it gives none."""
        output = self.scorer(batch)
        return (output[0], output[1]) if isinstance(output, tuple | list) else (output, 0.0)

    def named_parameters(self, *args: Any, **kwargs: Any) -> Iterator[tuple[str, nn.Parameter]]:
        """Without the anchor's, so that no learner can move them."""
        anchor, own = self._own_anchor(), super().named_parameters(*args, **kwargs)
        if anchor is None:
            return own
        fixed = set(anchor.parameters()) - set(self.scorer.parameters())
        return ((name, weights) for name, weights in own if weights not in fixed)

    def _anchored(self, batch: Batch) -> Batch:
        """The batch with the anchor's scores, which a caller can keep so as to solve them once."""
        if batch._anchor is None and (anchor := self._own_anchor()) is not None:
            return replace(batch, _anchor=anchor(batch, self.layer))
        return batch

    def _own_anchor(self) -> Anchor | None:
        anchor = self._modules.get("anchor")
        return anchor if isinstance(anchor, Anchor) else None

    def _set_temperature(self, temperature: float) -> None:
        self.temperature, self._has_temperature = at_least_zero("temperature", temperature), True

    def _temperature_now(self) -> float:
        is_used = self.training and self._has_temperature
        return at_least_zero("temperature", self.temperature) if is_used else 0.0

    def _flat_scores(self, batch: Batch, scores: Scores, spaces: SpaceBatch) -> Tensor:
        """With the anchor's added, in float64 so that a large λ does not round the others away."""
        flat = flattened(scores, spaces_for(scores, spaces))
        if self._own_anchor() is None or (anchor := self._anchored(batch)._anchor) is None:
            return flat
        return flat + anchor.scores.repeat(len(spaces) // max(len(batch), 1))

    def _solve(
        self, batch: Batch, scores: Scores, spaces: SpaceBatch, ids: Sequence | None
    ) -> Solution:
        """`spaces` are the batch's, once for each class."""
        if self._own_anchor() is None and not self._temperature_now():
            return self.layer(scores, spaces, ids=ids)
        return self._solve_flat(self._anchored(batch), scores, spaces, ids)

    @uncompiled
    def _solve_flat(
        self, batch: Batch, scores: Scores, spaces: SpaceBatch, ids: Sequence | None
    ) -> Solution:
        flat, temperature = self._flat_scores(batch, scores, spaces), self._temperature_now()

        def soft_max(flat: Tensor, spaces: SpaceBatch, ids: Sequence | None) -> Tensor:
            p = self.layer.distribution(flat, spaces, temperature, ids=ids)
            return temperature * p.log_partition

        best = self.layer(flat, spaces, ids=ids)
        totals, optimal = soft_max(flat, spaces, ids) if temperature else best.value, best.optimal
        if self._own_anchor() is not None and (anchor := batch._anchor) is not None:
            own = soft_max(anchor.scores, batch.spaces, batch.ids) if temperature else anchor.best
            copies = len(spaces) // max(len(batch), 1)
            totals = totals - own.nan_to_num(neginf=0.0).repeat(copies)  # −inf: an empty space
            optimal = optimal & anchor.optimal.repeat(copies)
        value = like(totals, result_like(scores))
        choice = Choice(best._choice.chosen, spaces, padded_shapes(scores))
        return Solution(value, optimal.to(value.device), choice)

    def _value(self, totals: Tensor, batch: Batch, offsets: Tensor | float) -> Tensor:
        shape = getattr(offsets, "shape", ())
        sizes = zip(reversed(shape), reversed(totals.shape), strict=False)
        if len(shape) > totals.ndim or any(size not in (1, wanted) for size, wanted in sizes):
            raise LCLRError(
                f"the scorer's offsets need the shape {tuple(totals.shape)}, got {tuple(shape)}"
            )
        value = totals / for_classes(batch.size, totals) + offsets
        if (bias := self._buffers.get(ARGMAX_BIAS)) is None or self._temperature_now():
            return value
        return value + like(bias, value)

    def _load_from_state_dict(self, state: dict[str, Any], prefix: str, *args: Any) -> None:
        if prefix + ARGMAX_BIAS in state and ARGMAX_BIAS not in self._buffers:
            self.register_buffer(ARGMAX_BIAS, state[prefix + ARGMAX_BIAS].clone())
        super()._load_from_state_dict(state, prefix, *args)
