"""The anchor: fixed scores that a structure pays for leaving."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any, Self

import torch
from torch import nn

from lclr_torch.errors import LCLRError
from lclr_torch.learning.examples import AnchorScores, Batch
from lclr_torch.learning.scorers.batch_scores import BatchScores, call_scorer, is_scorer
from lclr_torch.nn.func_transforms import uncompiled
from lclr_torch.nn.layer import ILPLayer


class Anchor(nn.Module):
    """λ times a scorer that never trains. A module with trainable weights is copied and frozen."""

    def __init__(self, scorer: Callable[[Batch], Any], weight: float) -> None:
        super().__init__()
        if not is_scorer(scorer):
            raise LCLRError(
                f"the anchor is a scorer and its λ is anchor_weight, got anchor={scorer!r:.40}"
            )
        if isinstance(scorer, nn.Module) and any(w.requires_grad for w in scorer.parameters()):
            scorer = deepcopy(scorer).requires_grad_(False)
        self.scorer, self.weight = scorer, weight
        self.eval()

    def train(self, mode: bool = True) -> Self:
        return super().train(False)

    @uncompiled
    @torch.no_grad()
    def forward(self, batch: Batch, layer: ILPLayer) -> AnchorScores:
        device = next(self.parameters(), batch.size).device
        batch = batch if device == batch.size.device else batch.to(device)
        try:
            scores = BatchScores(batch, *call_scorer(self.scorer, batch))
            if scores.classes:
                raise LCLRError("its scores must have no class axis")
            flat = self.weight * scores.flat()
            best = layer(flat, batch.spaces, ids=batch.ids)
        except LCLRError as error:
            raise type(error)(f"the anchor: {error}") from error
        return AnchorScores(flat, best.value, best.optimal)

    def extra_repr(self) -> str:
        return f"weight={self.weight}"
