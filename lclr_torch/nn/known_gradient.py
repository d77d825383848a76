"""Attaching a value that a solver computed to the scores, with the gradient that it found."""

from typing import Any

import torch
from torch import Tensor

from lclr_torch.nn.func_transforms import is_transformed
from lclr_torch.nn.layout import Layout, Scores, tensors_of


def with_gradient(value: Tensor, gradient: Tensor, scores: Scores, layout: Layout) -> Tensor:
    """(batch,) `value` as a function of the scores, with their dtype and device.

    Args:
        gradient: (parts,) of each example's value. Its own gradient, if any, is the Hessian.
    """
    value, tensors = layout.cast(value), tensors_of(scores)
    if not is_transformed():
        return _KnownGradient.apply((gradient, layout), value, *tensors)
    # The same as a Taylor series in plain PyTorch. That is slower, but suits every transform.
    slopes = [(slope + slope.detach()) / 2 for slope in layout.unflatten(gradient)]
    return value + _dot(slopes, [tensor - tensor.detach() for tensor in tensors], layout)


class _KnownGradient(torch.autograd.Function):
    """The gradient is no input, so that a first derivative does not pass through its graph."""

    @staticmethod
    def forward(ctx: Any, known: tuple[Tensor, Layout], value: Tensor, *scores: Tensor) -> Tensor:
        ctx.gradient, ctx.layout = known
        return value.clone()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        return None, None, *ctx.layout.scaled_by_example(ctx.layout.unflatten(ctx.gradient), grad)

    @staticmethod
    def jvp(ctx: Any, *tangents: Tensor) -> Tensor:
        return _dot(ctx.layout.unflatten(ctx.gradient), list(tangents[2:]), ctx.layout)


def _dot(slopes: list[Tensor], steps: list[Tensor], layout: Layout) -> Tensor:
    """A step counts only where there is a slope, since padding and masks may make it NaN."""
    terms = [slope * step.where(slope != 0, 0) for slope, step in zip(slopes, steps, strict=True)]
    return layout.sum_by_example(terms)
