"""The log of the sum over all structures, as a differentiable function of the scores."""

from typing import Any

import torch
from torch import Tensor

from lclr_torch.nn.solution import example_numbers
from lclr_torch.nn.transfers import as_float64, like, moved
from lclr_torch.solvers.kernels.partition import log_partition
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.transforms import uncompiled


@uncompiled
def log_sum(scores: Tensor, spaces: SpaceBatch) -> Tensor:
    """log Σ_h exp(scores · h) of each example, in float64 where the device has it.

    Its gradient is the marginals.
    """
    return _LogSum.apply(scores, spaces, torch.is_grad_enabled())[0]


def marginals(scores: Tensor, spaces: SpaceBatch) -> Tensor:
    """P(part is in h) of each part, in flat order."""
    return _LogSum.apply(scores, spaces, True)[1]


class _LogSum(torch.autograd.Function):
    """Returns log Z and, if asked for, the marginals."""

    @staticmethod
    def forward(scores: Tensor, spaces: SpaceBatch, marginals: bool) -> tuple[Tensor, Tensor]:
        log_z, shares = log_partition(spaces, as_float64(scores), marginals=marginals)
        return moved(torch.from_numpy(log_z), scores.device), like(torch.from_numpy(shares), scores)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple, output: tuple[Tensor, Tensor]) -> None:
        ctx.mark_non_differentiable(output[1])
        ctx.save_for_backward(output[1])
        ctx.spaces = inputs[1]

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor, _: Tensor) -> tuple[Tensor, None, None]:
        [marginals] = ctx.saved_tensors
        return grad.to(marginals)[example_numbers(ctx.spaces, grad.device)] * marginals, None, None

    @staticmethod
    def vmap(info: Any, axes: tuple, scores: Tensor, spaces: SpaceBatch, marginals: bool) -> tuple:
        joined, copies = scores.movedim(axes[0], 0).flatten(), info.batch_size
        results = _LogSum.apply(joined, spaces.repeated(copies), marginals)
        return tuple(result.view(copies, len(result) // copies) for result in results), (0, 0)
