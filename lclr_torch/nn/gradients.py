"""Gradients through h itself, for a network that consumes the structure.

The argmax is a step function of the scores, so its own gradient is zero wherever it exists.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from lclr_torch.errors import LCLRError
from lclr_torch.nn.by_example import example_numbers
from lclr_torch.nn.checks import check_positive, whole_number
from lclr_torch.nn.flattening import flattened, given_parts, result_like
from lclr_torch.nn.func_transforms import Function, each_mapped, uncompiled
from lclr_torch.nn.layer import ILPLayer, layer_or_default
from lclr_torch.nn.scores import Scores, padded_shapes, spaces_for
from lclr_torch.nn.solution import Mixture, Solution
from lclr_torch.nn.transfers import like
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.spaces.space import Space


class Differentiable(Solution):
    """A `Solution` whose `h` and `flat` have a gradient too.

    Attributes:
        value: (batch,) the score of h.
        h: each block as a padded (batch, ...) tensor.
        flat: (parts,) h as one vector, by example, then block as declared, then row-major.
        optimal: (batch,) bool; whether every solve of the example's forward pass was proven.
    """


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
        check_positive("noise", noise)
        self.layer, self.noise = layer_or_default(layer), noise
        self.samples = whole_number("samples", samples, 2)

    @uncompiled
    def forward(
        self, scores: Scores, spaces: Sequence[Space] | Space, *, ids: Sequence | None = None
    ) -> Differentiable:
        """The arguments are those of `ILPLayer`. A block that is left out gets no noise."""
        batch = spaces_for(scores, spaces, ids)
        flat, given = flattened(scores, batch), torch.from_numpy(given_parts(scores, batch))
        dtype = torch.promote_types(result_like(scores).dtype, torch.float32)  # of the estimates
        z = _normal(self.samples, flat).to(dtype) * given
        names = list(range(len(batch)) if ids is None else ids) * self.samples
        noisy = _shifted(flat, self.noise * z).ravel()
        best = self.layer(noisy, batch.repeated(self.samples), ids=names)
        h = best.choice.flat(z).view_as(z)
        mean = h.mean(dim=0)

        # The Jacobian is the covariance of h and z / noise. `shift` is zero, with the gradient z.
        moved = flat.nan_to_num(0, 0, 0)
        example = example_numbers(batch, flat.device)
        terms = z * (moved - moved.detach()).to(dtype) / self.noise
        shift = z.new_zeros(self.samples, len(batch)).index_add(1, example, terms)
        slope = ((h - mean) * shift[:, example]).sum(dim=0) / (self.samples - 1)
        value = _mean(best.value.view(self.samples, len(batch)))
        optimal = best.optimal.view(self.samples, len(batch)).all(dim=0)
        return _differentiable(scores, batch, value, optimal, (mean + slope).double())


class InterpolatedILP(nn.Module):
    """The exact best structure, with the gradient of a piecewise linear interpolation of the loss.

    Vlastelica et al., "Differentiation of Blackbox Combinatorial Solvers", ICLR 2020. The backward
    pass solves the batch once more, with the scores moved against the loss's gradient. Forward
    mode, and so the second step of `torch.func.hessian`, takes h as constant.

    Args:
        layer: by default `ILPLayer()`.
        strength: their λ. The gradient times this must be as large as the scores, or h stays put.
    """

    def __init__(self, layer: ILPLayer | None = None, *, strength: float = 10.0) -> None:
        super().__init__()
        check_positive("strength", strength)
        self.layer, self.strength = layer_or_default(layer), strength

    @uncompiled
    def forward(
        self, scores: Scores, spaces: Sequence[Space] | Space, *, ids: Sequence | None = None
    ) -> Differentiable:
        """The arguments are those of `ILPLayer`."""
        batch = spaces_for(scores, spaces, ids)
        flat = flattened(scores, batch)
        best = self.layer(flat, batch, ids=ids)
        h = _Interpolation.apply(flat, best.flat, self, batch)
        return _differentiable(scores, batch, best.value, best.optimal, h)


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

    @staticmethod
    def jvp(ctx: Any, tangent: Tensor, *_: Any) -> Tensor:
        """The interpolation needs a loss, which forward mode lacks. So h is a step function."""
        return torch.zeros_like(tangent)


def _differentiable(
    scores: Scores, spaces: SpaceBatch, value: Tensor, optimal: Tensor, h: Tensor
) -> Differentiable:
    """From flat results in float64, in which large scores do not round a small shift away."""
    value, mixture = like(value, result_like(scores)), Mixture(h, spaces, padded_shapes(scores))
    return Differentiable(value, optimal.to(value.device), mixture)


def _normal(samples: int, flat: Tensor) -> Tensor:
    """(samples, parts) draws of the standard normal distribution."""
    try:
        return _Normal.forward(samples, flat)
    except RuntimeError:  # `hessian` maps over directions, and has no option that allows a draw
        return _Normal.apply(samples, flat.detach())


class _Normal(Function):
    """A draw that only those levels of `vmap` see which map over the scores."""

    @staticmethod
    def forward(samples: int, flat: Tensor) -> Tensor:
        return torch.randn(samples, len(flat), device="cpu")

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple, output: Tensor) -> None:
        ctx.mark_non_differentiable(output)

    @staticmethod
    def vmap(info: Any, axes: tuple, samples: int, flat: Tensor) -> tuple[Tensor, int | None]:
        if info.randomness == "error":
            raise LCLRError("PerturbedILP draws noise, so vmap needs its randomness option")
        if info.randomness == "same":
            return _Normal.apply(samples, flat.select(axes[1], 0)), None
        return each_mapped(_Normal, info, axes, samples, flat)


def _shifted(scores: Tensor, shift: Tensor) -> Tensor:
    """scores + shift. A score at the edge of its dtype, as a mask is, does not pass it."""
    total = scores + shift
    return torch.where(total.isinf() & shift.isfinite(), scores, total)


def _mean(values: Tensor) -> Tensor:
    """Over the first axis, and taken around the first row, so that huge values do not overflow."""
    first = values[0].detach().nan_to_num(0, 0, 0)
    return first + (values - first).mean(dim=0)
