"""Gradients through h itself, for a network that consumes the structure.

The argmax is a step function of the scores, so its own gradient is zero wherever it exists.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from typing import Any

import torch
from torch import Tensor, nn

from lclr_torch.errors import LCLRError
from lclr_torch.nn.by_example import example_numbers
from lclr_torch.nn.flattening import flattened, given_parts, padded_blocks, result_like
from lclr_torch.nn.layer import ILPLayer
from lclr_torch.nn.scores import Scores, padded_shapes, spaces_for
from lclr_torch.nn.transfers import like
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.spaces.space import Space
from lclr_torch.transforms import lazy_property, uncompiled


@dataclass(eq=False, repr=False)  # not frozen, so that Lightning can move it
class Differentiable:
    """As a `Solution`, but h has a gradient too.

    Attributes:
        value: (batch,) the score of h.
        flat: (parts,) h as one vector, by example, then block as declared, then row-major.
    """

    value: Tensor
    flat: Tensor
    _spaces: SpaceBatch
    _shapes: dict[str, tuple[int, ...]]

    @lazy_property
    def h(self) -> dict[str, Tensor]:
        """Each block as a padded (batch, ...) tensor."""
        flat = flattened(self.flat, self._spaces)
        return padded_blocks(flat, self._spaces, self._shapes, self.flat)

    def __repr__(self) -> str:
        return f"Differentiable(value={self.value!r}, blocks={list(self._spaces.layouts)})"


class PerturbedILP(nn.Module):
    """Perturb-and-MAP: the mean of the best structures under Gaussian noise on the scores.

    Berthet et al., "Learning with Differentiable Perturbed Optimizers", NeurIPS 2020. The value, h
    and their gradients are unbiased estimates for the smoothed problem. All samples are solved as
    one batch, and the noise comes from torch's global generator.

    Args:
        layer: by default `ILPLayer()`.
        samples: how many noisy copies of each example are solved.
        noise: the noise's standard deviation. Start with the gap between the best structures.
    """

    def __init__(
        self, layer: ILPLayer | None = None, *, samples: int = 16, noise: float = 1.0
    ) -> None:
        super().__init__()
        if samples < 2 or not 0 < noise < inf:
            raise LCLRError(f"expected samples ≥ 2 and noise > 0, got {samples} and {noise}")
        self.layer, self.samples, self.noise = layer or ILPLayer(), samples, noise

    @uncompiled
    def forward(self, scores: Scores, spaces: Sequence[Space] | Space) -> Differentiable:
        """The arguments are those of `ILPLayer`. A block that is left out gets no noise."""
        batch = spaces_for(scores, spaces)
        flat, given = _flat(scores, batch), torch.from_numpy(given_parts(scores, batch))
        z = torch.randn(self.samples, len(flat)).to(flat) * given.to(flat.device)
        repeated, ids = batch.repeated(self.samples), list(range(len(batch))) * self.samples
        best = self.layer(_shifted(flat, self.noise * z).ravel(), repeated, ids=ids)
        h = best.flat.view_as(z)
        mean = h.mean(dim=0)

        # The Jacobian is the covariance of h and z / noise. `shift` is zero, with the gradient z.
        moved = flat.nan_to_num(0, 0, 0)
        example = example_numbers(batch, flat.device)
        terms = z * (moved - moved.detach()) / self.noise
        shift = flat.new_zeros(self.samples, len(batch)).index_add(1, example, terms)
        slope = ((h - mean) * shift[:, example]).sum(dim=0) / (self.samples - 1)
        value = _mean(best.value.view(self.samples, len(batch)))
        return Differentiable(value, mean + slope, batch, padded_shapes(scores))


class InterpolatedILP(nn.Module):
    """The exact best structure, with the gradient of a piecewise linear interpolation of the loss.

    Vlastelica et al., "Differentiation of Blackbox Combinatorial Solvers", ICLR 2020. The backward
    pass solves the batch once more, with the scores moved against the loss's gradient.

    Args:
        layer: by default `ILPLayer()`.
        strength: their λ. The gradient times this must be as large as the scores, or h stays put.
    """

    def __init__(self, layer: ILPLayer | None = None, *, strength: float = 10.0) -> None:
        super().__init__()
        if not 0 < strength < inf:
            raise LCLRError(f"strength must be positive and finite, got {strength}")
        self.layer, self.strength = layer or ILPLayer(), strength

    @uncompiled
    def forward(self, scores: Scores, spaces: Sequence[Space] | Space) -> Differentiable:
        """The arguments are those of `ILPLayer`."""
        batch = spaces_for(scores, spaces)
        flat = _flat(scores, batch)
        best = self.layer(flat, batch)
        h = _Interpolation.apply(flat, best.flat, self, batch)
        return Differentiable(best.value, h, batch, padded_shapes(scores))


class _Interpolation(torch.autograd.Function):
    generate_vmap_rule = True

    @staticmethod
    def forward(flat: Tensor, h: Tensor, owner: nn.Module, batch: SpaceBatch) -> Tensor:
        return h.clone()

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple, output: Tensor) -> None:
        flat, h, owner, ctx.batch = inputs
        ctx.save_for_backward(flat, h)
        ctx.layer, ctx.strength = owner.layer, owner.strength

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None, None]:
        flat, h = ctx.saved_tensors
        better = ctx.layer(_shifted(flat, -ctx.strength * grad), ctx.batch).flat
        return (h - better) / ctx.strength, None, None, None


def _flat(scores: Scores, spaces: SpaceBatch) -> Tensor:
    return (
        scores
        if isinstance(scores, Tensor)
        else like(flattened(scores, spaces), result_like(scores))
    )


def _shifted(scores: Tensor, shift: Tensor) -> Tensor:
    """scores + shift. A score at the edge of its dtype, as a mask is, does not pass it."""
    total = scores + shift
    return torch.where(total.isinf() & shift.isfinite(), scores, total)


def _mean(values: Tensor) -> Tensor:
    """Over the first axis, and taken around the first row, so that huge values do not overflow."""
    first = values[0].detach().nan_to_num(0, 0, 0)
    return first + (values - first).mean(dim=0)
