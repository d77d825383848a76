"""Values that were computed in NumPy, attached to the scores with a constant gradient."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from lclr_torch.nn import padding
from lclr_torch.nn.by_example import scaled_by_example, sum_by_example
from lclr_torch.nn.flattening import common_dtype, flattened, result_like
from lclr_torch.nn.func_transforms import is_transformed
from lclr_torch.nn.scores import Scores, tensors_of
from lclr_torch.nn.transfers import cast, like
from lclr_torch.spaces.batch import SpaceBatch


def with_gradient(
    values: np.ndarray, gradient: np.ndarray, scores: Scores, spaces: SpaceBatch
) -> Tensor:
    """(batch,) values of a function that is linear around the scores, with this flat gradient."""
    if is_transformed():  # this costs more, but every transform understands it
        slope = torch.from_numpy(gradient)
        flat = flattened(scores, spaces).where(slope != 0, 0)
        zero = sum_by_example((flat - flat.detach()) * slope, spaces)
        return like(torch.from_numpy(values) + zero, result_like(scores))
    names = () if isinstance(scores, Tensor) else tuple(scores)
    return _Linear.apply(values, gradient, spaces, names, *tensors_of(scores))


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        values: np.ndarray,
        gradient: np.ndarray,
        spaces: SpaceBatch,
        names: tuple[str, ...],
        *scores: Tensor,
    ) -> Tensor:
        dtype, slopes = common_dtype(scores), [gradient]
        if names:
            kind = np.float64 if dtype == torch.float64 else np.float32
            slopes = [np.zeros(block.shape, kind) for block in scores]
            for name, slope in zip(names, slopes, strict=True):
                padding.scatter(gradient, spaces.layouts[name], slope)
        value, *ctx.slopes = (
            cast(torch.from_numpy(own), dtype, scores[0].device) for own in (values, *slopes)
        )
        ctx.spaces = None if names else spaces
        return value

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        if ctx.spaces is not None:
            return None, None, None, None, scaled_by_example(ctx.slopes[0], grad, ctx.spaces)
        blocks = (slope * grad.reshape(-1, *[1] * (slope.ndim - 1)) for slope in ctx.slopes)
        return None, None, None, None, *blocks
