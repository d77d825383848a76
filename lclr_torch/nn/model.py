"""The LCLR model, and the two-stage model that it is compared with."""

from dataclasses import replace
from typing import Generic, TypeVar

import torch
from torch import nn

from lclr_torch.nn.examples import Batch
from lclr_torch.nn.layer import ILPLayer
from lclr_torch.nn.linear import LinearScorer
from lclr_torch.nn.solution import Solution
from lclr_torch.nn.transfers import like

Scorer = TypeVar("Scorer", bound=nn.Module)


class LCLR(nn.Module, Generic[Scorer]):
    """f(x) = max over h in H(x) of scores · h / size + offset. The answer is yes if f(x) ≥ 0.

    Chang, Goldwasser, Roth and Srikumar, "Discriminative Learning over Constrained Latent
    Representations", NAACL 2010. The objective is not convex, so the start matters.

    Args:
        scorer: any module from a `Batch` to (scores, offsets): part scores in a form that
            `ILPLayer` takes, and a number for each example.
        layer: by default `ILPLayer()`.
    """

    def __init__(self, scorer: Scorer, layer: ILPLayer | None = None) -> None:
        super().__init__()
        self.scorer = scorer
        self.layer = ILPLayer() if layer is None else layer

    def forward(self, batch: Batch) -> Solution:
        """The best structures, with f(x) as their value."""
        scores, offsets = self.scorer(batch)
        best = self.layer(scores, batch.spaces, ids=batch.ids)
        return replace(best, value=best.value / like(batch.size, best.value) + offsets)


class TwoStage(LCLR[LinearScorer]):
    """The baseline: a fixed heuristic picks h, and `scorer` only scores it."""

    def __init__(self, scorer: LinearScorer, heuristic: LinearScorer, layer: ILPLayer) -> None:
        super().__init__(scorer, layer)
        self.heuristic = heuristic.requires_grad_(False)

    def align(self, batch: Batch) -> Solution:
        return self.layer(self.heuristic(batch)[0], batch.spaces, ids=batch.ids)

    def forward(self, batch: Batch) -> Solution:
        fixed = self.align(batch)
        # Fixed scores have shaped h, but the classifier was fitted to the features alone.
        scores, offsets = self.scorer(replace(batch, fixed_scores=None))
        parts = fixed.flat.nonzero()[:, 0]
        examples = torch.searchsorted(fixed.offsets, parts, right=True) - 1
        totals = scores.new_zeros(len(batch)).index_add(0, examples, scores[parts])
        totals = totals.masked_fill(fixed.value.isneginf(), -torch.inf)
        return replace(fixed, value=totals / like(batch.size, totals) + offsets)
