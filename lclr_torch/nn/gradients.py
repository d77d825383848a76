"""Gradients through h itself, for a network that consumes the structure.

The argmax is a step function of the scores, so its own gradient is zero wherever it exists.
"""

from collections.abc import Sequence
from typing import Any

import torch
from numpy import euler_gamma
from torch import Tensor, nn

from lclr_torch.errors import LCLRError
from lclr_torch.nn.by_example import scaled_by_example, sum_by_example
from lclr_torch.nn.checks import check_positive
from lclr_torch.nn.func_transforms import Function, uncompiled
from lclr_torch.nn.layer import ILPLayer, layer_or_default
from lclr_torch.nn.layout import Layout, Scores, Spaces
from lclr_torch.nn.solution import Solution
from lclr_torch.nn.transfers import kept_in_range
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.support.checks import whole_number


def _gumbel(normal: Tensor) -> tuple[Tensor, Tensor]:
    exponential = -torch.special.log_ndtr(normal)
    return -exponential.log() - euler_gamma, 1 - exponential


# From normal draws to the noise, and to the derivative of its negative log density.
_NOISES = {"normal": lambda normal: (normal, normal), "gumbel": _gumbel}


class PerturbedILP(nn.Module):
    """Perturb-and-MAP: the mean of the best structures under noise on the scores.

    Berthet et al., "Learning with Differentiable Perturbed Optimizers", NeurIPS 2020. The value, h
    and their gradients are unbiased estimates for the smoothed problem. All samples are solved as
    one batch, and the noise comes from torch's global generator.

    Args:
        layer: by default `ILPLayer()`.
        samples: how many noisy copies of each example are solved.
        noise: its scale, which is the standard deviation of normal noise. Start with the gap
            between the best structures.
        distribution: "normal" or "gumbel". Both have a mean of zero. For a choice of one among
            many, Gumbel noise gives the softmax at the temperature `noise`.
    """

    def __init__(
        self,
        layer: ILPLayer | None = None,
        *,
        samples: int = 16,
        noise: float = 1.0,
        distribution: str = "normal",
    ) -> None:
        super().__init__()
        check_positive("noise", noise)
        if not isinstance(distribution, str) or distribution not in _NOISES:
            raise LCLRError(f"distribution must be 'normal' or 'gumbel', got {distribution!r:.60}")
        self.layer, self.noise, self.distribution = layer_or_default(layer), noise, distribution
        self.samples = whole_number("samples", samples, 2)

    @uncompiled
    def forward(self, scores: Scores, spaces: Spaces, *, ids: Sequence | None = None) -> Solution:
        """The arguments are those of `ILPLayer`. A block that is left out gets no noise."""
        layout = Layout.of(scores, spaces, ids)
        flat, copies = layout.flatten(scores), layout.repeated(self.samples)
        dtype = torch.promote_types(layout.dtype, torch.float32)  # of the estimates
        draws = _NOISES[self.distribution](_normal(self.samples, flat).to(dtype))
        z, pull = (each * torch.from_numpy(layout.given_parts()) for each in draws)
        best = self.layer(_shifted(flat, self.noise * z).ravel(), copies.spaces, ids=copies.ids)
        h = best.parts.to(dtype).view_as(z)
        mean = h.mean(dim=0)

        # The Jacobian is the covariance of h and pull / noise. `shift` is zero, with that gradient.
        moved = flat.nan_to_num(0, 0, 0)
        terms = pull * (moved - moved.detach()).to(dtype) / self.noise
        shift = sum_by_example(terms.ravel(), copies.spaces)
        products = scaled_by_example((h - mean).ravel(), shift, copies.spaces).view_as(z)
        slope = products.sum(dim=0) / (self.samples - 1)
        by_sample = self.samples, len(layout.spaces)
        value, optimal = _mean(best.value.view(by_sample)), best.optimal.view(by_sample).all(dim=0)
        most_noise = self.noise * sum_by_example(z.abs().mean(dim=0), layout.spaces)
        value = kept_in_range(value, layout.dtype, most_noise)
        return Solution(
            layout.cast(value), optimal.to(layout.device), (mean + slope).double(), layout
        )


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
    def forward(self, scores: Scores, spaces: Spaces, *, ids: Sequence | None = None) -> Solution:
        """The arguments are those of `ILPLayer`."""
        layout = Layout.of(scores, spaces, ids)
        flat = layout.flatten(scores)  # in float64, so that large scores do not round a step away
        best = self.layer(flat, layout.spaces, ids=ids)
        h = _Interpolation.apply(flat, best.flat, self, layout.spaces)
        return Solution(layout.cast(best.value), best.optimal.to(layout.device), h, layout)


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

    @classmethod
    def vmap(cls, info: Any, axes: tuple, samples: int, flat: Tensor) -> tuple[Tensor, int | None]:
        if info.randomness == "error":
            raise LCLRError("PerturbedILP draws noise, so vmap needs its randomness option")
        if info.randomness == "same":
            return cls.apply(samples, flat.select(axes[1], 0)), None
        return super().vmap(info, axes, samples, flat)


def _shifted(scores: Tensor, shift: Tensor) -> Tensor:
    """scores + shift. A score at the edge of its dtype, as a mask is, does not pass it."""
    total = scores + shift
    return torch.where(total.isinf() & shift.isfinite(), scores, total)


def _mean(values: Tensor) -> Tensor:
    """Over the first axis, and taken around the first row, so that huge values do not overflow."""
    first = values[0].detach().nan_to_num(0, 0, 0)
    return first + (values - first).mean(dim=0)
