"""The baseline's model: a fixed heuristic picks h, and the learnt weights only score it.

A heuristic often gives several structures the same score, and solvers differ in which they return.
So each part gets a tiny bonus: a fixed pseudo-random number for its place in its block, times the
size of the example's highest score other than 0. Unlike a bonus that grows with the place, these
add up to different sums for different structures.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal
from zlib import crc32

import numpy as np
import torch
from torch import Tensor

from lclr_torch.errors import UnsupportedError
from lclr_torch.learning.examples import Batch
from lclr_torch.learning.model import LCLR
from lclr_torch.learning.models.features import FeatureSpec
from lclr_torch.learning.models.spec import Column, Setup, Start, Terms
from lclr_torch.learning.models.weights import heuristic_scorer, scorer_for, zero_scorer
from lclr_torch.learning.scorers.classes import for_classes
from lclr_torch.learning.scorers.linear import LinearScorer
from lclr_torch.learning.task import Task
from lclr_torch.nn.by_example import example_numbers
from lclr_torch.nn.func_transforms import uncompiled
from lclr_torch.nn.layer import ILPLayer
from lclr_torch.nn.solution import Solution
from lclr_torch.nn.transfers import like

# Far above the solvers' tolerances, 1e-9 at most, and far below the differences in a heuristic.
_LARGEST_BONUS = 1e-5


class TwoStage(LCLR[LinearScorer]):
    """f(x) = u · Φ(x, h) / size + offset, for the h that the heuristic scores highest.

    Attributes:
        ties: what chooses among the heuristic's best structures: the "rule" of this module, or
            the layer's "solver".
    """

    ties: Literal["rule", "solver"] = "rule"

    def __init__(self, scorer: LinearScorer, heuristic: LinearScorer, layer: ILPLayer) -> None:
        super().__init__(scorer, layer)
        self.heuristic = heuristic.requires_grad_(False)

    def align(self, batch: Batch) -> Solution:
        """The heuristic's best structures, with its scores of them."""
        scores = self.heuristic(batch)[0]
        if self.ties == "solver":
            return self.layer(scores, batch.spaces, ids=batch.ids)
        best = self.layer(_with_bonuses(scores, batch), batch.spaces, ids=batch.ids)
        best = replace(best, value=like(best.value, scores), optimal=best.optimal.to(scores.device))
        return replace(best, value=_totals(scores, best))

    def forward(self, batch: Batch) -> Solution:
        fixed = self.align(batch)
        scores, offsets = self.scorer(_features_alone(batch))
        totals = _totals(scores, fixed)
        return replace(fixed, value=totals / for_classes(batch.size, totals) + offsets)


class TwoStageSpec(FeatureSpec):
    name = "two_stage"
    unused_keys = (*FeatureSpec.unused_keys, "model.anchor")

    def around(self, scorer: LinearScorer, task: Task, layer: ILPLayer) -> TwoStage:
        if not task.heuristic:
            raise UnsupportedError(
                f"two-stage needs a heuristic, and {type(task).__name__} has none"
            )
        return TwoStage(scorer, heuristic_scorer(task), layer)

    def start(self, setup: Setup) -> Start:
        model = self.build(setup.task, setup.layer)
        return Start(model, two_stage=model)

    def restore(self, task: Task, layer: ILPLayer, folder: Path) -> LCLR:
        """The run keeps the heuristic that it was trained with, whatever the task's is now."""
        return TwoStage(zero_scorer(task), scorer_for(task), layer)

    def terms(
        self, task: Task, model: LCLR, batch: Batch, chosen: Sequence[int], column: Column
    ) -> list[Terms]:
        return super().terms(task, model, _features_alone(batch), chosen, column)

    def linear_scorers(self, model: TwoStage) -> tuple[LinearScorer, ...]:  # type: ignore[override]
        return model.scorer, model.heuristic


def tie_bonuses(block: str, count: int) -> np.ndarray:
    """Those of a block's first `count` parts. Saved runs depend on them, so they never change."""
    # NumPy keeps a bit generator's stream the same in every release, unlike a `Generator`'s.
    bits = np.random.PCG64(crc32(block.encode(errors="replace"))).random_raw(count)
    return _LARGEST_BONUS * bits / 2.0**64


@uncompiled
def _with_bonuses(scores: Tensor, batch: Batch) -> Tensor:
    """In float64, on the CPU."""
    scores, bonuses = scores.cpu().double(), np.empty(batch.spaces.n_parts)
    for block, layout in batch.spaces.layouts.items():
        places = batch.slots[block] - np.repeat(layout.starts, layout.sizes)
        bonuses[batch.slots[block]] = tie_bonuses(block, layout.sizes.max())[places]
    examples = example_numbers(batch.spaces, scores.device)
    counted = scores.where(scores.isfinite() & (scores != 0), -torch.inf)
    highest = scores.new_full([len(batch)], -torch.inf).scatter_reduce(0, examples, counted, "amax")
    units = highest.abs().nan_to_num(posinf=1.0)
    return scores + units[examples] * torch.from_numpy(bonuses)


def _totals(scores: Tensor, best: Solution) -> Tensor:
    """The sum of each example's chosen scores; −inf if it has no structure."""
    parts = best.flat.nonzero()[:, 0]
    examples = torch.searchsorted(best.offsets, parts, right=True) - 1
    totals = scores.new_zeros(len(best.value), *scores.shape[1:])
    totals = totals.index_add(0, examples, scores[parts])
    return totals.masked_fill(for_classes(best.value, totals).isneginf(), -torch.inf)


def _features_alone(batch: Batch) -> Batch:
    """Fixed scores shape h, but the classifier was fitted without them."""
    return replace(batch, fixed_scores=None)
