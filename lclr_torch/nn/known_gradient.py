"""Attaching a value that a solver computed to the scores, with the gradient that it found."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from lclr_torch.nn.func_transforms import is_plain, is_transformed
from lclr_torch.nn.layout import Layout, Scores, tensors_of


def with_gradient(value: Tensor, gradient: Tensor, scores: Scores, layout: Layout) -> Tensor:
    """`value` as a function of the scores, with their dtype and device.

    Args:
        value: (batch,) a new tensor with no gradient, which may itself become the result.
        gradient: (parts,) of each example's value. Its own gradient, if any, is the Hessian.
    """
    value, tensors = layout.cast(value), tensors_of(scores)
    if is_plain(*tensors):
        return value
    if not is_transformed():
        return _KnownGradient.apply((value, gradient, layout), *tensors)
    # The same as a Taylor series in plain PyTorch. That is slower, but suits every transform.
    slopes = [(slope + slope.detach()) / 2 for slope in layout.unflatten(gradient)]
    return value + _dot(slopes, [tensor - tensor.detach() for tensor in tensors], layout)


class _KnownGradient(torch.autograd.Function):
    """The gradient is no input, so that a first derivative does not pass through its graph."""

    @staticmethod
    def forward(ctx: Any, known: tuple[Tensor, Tensor, Layout], *scores: Tensor) -> Tensor:
        value, ctx.gradient, ctx.layout = known
        return value

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        return None, *ctx.layout.scaled_by_example(ctx.layout.unflatten(ctx.gradient), grad)

    @staticmethod
    def jvp(ctx: Any, _: None, *tangents: Tensor) -> Tensor:
        return _dot(ctx.layout.unflatten(ctx.gradient), tangents, ctx.layout)


def _dot(slopes: list[Tensor], steps: Sequence[Tensor], layout: Layout) -> Tensor:
    """A step counts only where there is a slope, since padding and masks may make it NaN."""
    terms = [slope * step.where(slope != 0, 0) for slope, step in zip(slopes, steps, strict=True)]
    return layout.sum_by_example(terms)
