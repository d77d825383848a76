"""The CRF-like alternative to LCLR, which sums over structures where LCLR takes the best."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lclr_torch.nn.examples import Batch
from lclr_torch.nn.layer import ILPLayer
from lclr_torch.nn.linear import LinearScorer
from lclr_torch.nn.model import LCLR
from lclr_torch.nn.solution import Solution
from lclr_torch.solvers.kernels.partition import log_partition
from lclr_torch.spaces.batch import SpaceBatch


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
        shares = log_partition(batch.spaces, _array(scores), marginals=True)[1]
        return torch.from_numpy(shares).to(scores)


def log_sum(scores: Tensor, spaces: SpaceBatch) -> Tensor:
    """log Σ_h exp(scores · h) of each example, in float64. Its gradient is the marginals."""
    return _LogSum.apply(scores, spaces)


class _LogSum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, scores: Tensor, spaces: SpaceBatch) -> Tensor:
        log_z, shares = log_partition(spaces, _array(scores), marginals=scores.requires_grad)
        ctx.marginals = torch.from_numpy(shares).to(scores)
        ctx.sizes = torch.from_numpy(np.diff(spaces.offsets)).to(scores.device)
        return torch.from_numpy(log_z).to(scores.device)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return grad.to(ctx.marginals).repeat_interleave(ctx.sizes) * ctx.marginals, None


def _array(scores: Tensor) -> np.ndarray:
    return np.ascontiguousarray(scores.double().numpy(force=True))
