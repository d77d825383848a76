"""The CRF-like alternative to LCLR, which sums over structures where LCLR takes the best."""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from lclr_torch.nn.examples import Batch
from lclr_torch.nn.layer import ILPLayer
from lclr_torch.nn.linear import LinearScorer
from lclr_torch.nn.model import LCLR
from lclr_torch.nn.solution import Solution, example_numbers
from lclr_torch.nn.transfers import as_float64, like, moved
from lclr_torch.solvers.kernels.partition import log_partition
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.transforms import uncompiled


class SumModel(LCLR[LinearScorer]):
    """P(y, h | x) ∝ exp(scores_y · h + offset_y), and f(x) is the log odds of yes.

    Exact on monotone alignments, masked or not. Any other space is refused.

    Args:
        scorer, against: the weights of the labels yes and no.
    """

    def __init__(self, scorer: LinearScorer, against: LinearScorer, layer: ILPLayer) -> None:
        super().__init__(scorer, layer)
        self.against = against

    def forward(self, batch: Batch) -> Solution:
        """The likeliest structures given yes, with f(x) as their value."""
        (yes, yes_offset), (no, no_offset) = self.scorer(batch), self.against(batch)
        odds = log_sum(yes, batch.spaces) - log_sum(no, batch.spaces)
        best = self.layer(yes.detach(), batch.spaces, ids=batch.ids)
        return replace(best, value=odds.to(yes) + yes_offset - no_offset)

    def marginals(self, batch: Batch, label: bool = True) -> Tensor:
        """P(part is in h | x, label) of each part, in flat order."""
        scores = (self.scorer if label else self.against)(batch)[0]
        return _LogSum.apply(scores, batch.spaces, True)[1]


@uncompiled
def log_sum(scores: Tensor, spaces: SpaceBatch) -> Tensor:
    """log Σ_h exp(scores · h) of each example, in float64 where the device has it.

    Its gradient is the marginals.
    """
    return _LogSum.apply(scores, spaces, torch.is_grad_enabled())[0]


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
