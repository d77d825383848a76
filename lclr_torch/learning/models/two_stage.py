"""The baseline's model: a fixed heuristic picks h, and the learnt weights only score it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from lclr_torch.errors import LCLRError, UnsupportedError
from lclr_torch.learning.examples import Batch
from lclr_torch.learning.model import LCLR
from lclr_torch.learning.models.features import FeatureSpec
from lclr_torch.learning.models.spec import Column, Setup, Start, Terms
from lclr_torch.learning.models.weights import heuristic_scorer, scorer_for, zero_scorer
from lclr_torch.learning.scorers.classes import for_classes
from lclr_torch.learning.scorers.linear import LinearScorer
from lclr_torch.learning.task import Task
from lclr_torch.nn.layer import ILPLayer
from lclr_torch.nn.solution import Solution


class TwoStage(LCLR[LinearScorer]):
    def __init__(
        self, scorer: LinearScorer, heuristic: LinearScorer, layer: ILPLayer, ties: str = "solver"
    ) -> None:
        super().__init__(scorer, layer)
        self.heuristic, self.ties = heuristic.requires_grad_(False), ties

    def align(self, batch: Batch) -> Solution:
        return self.layer(self.heuristic(batch)[0], batch.spaces, ids=batch.ids)

    def forward(self, batch: Batch) -> Solution:
        fixed = self.align(batch)
        scores, offsets = self.scorer(_features_alone(batch))
        parts = fixed.flat.nonzero()[:, 0]
        examples = torch.searchsorted(fixed.offsets, parts, right=True) - 1
        totals = torch.zeros_like(offsets).index_add(0, examples, scores[parts])
        totals = totals.masked_fill(for_classes(fixed.value, totals).isneginf(), -torch.inf)
        return replace(fixed, value=totals / for_classes(batch.size, totals) + offsets)


@dataclass(frozen=True, kw_only=True)
class TwoStageSpec(FeatureSpec):
    ties: str = "solver"

    name = "two_stage"
    unused_keys = (*FeatureSpec.unused_keys, "model.anchor")

    def __post_init__(self) -> None:
        if self.ties not in ("rule", "solver"):
            raise LCLRError(f"trainer.two_stage_ties must be rule or solver, got {self.ties!r}")

    def around(self, scorer: LinearScorer, task: Task, layer: ILPLayer) -> TwoStage:
        if not task.heuristic:
            raise UnsupportedError(
                f"two-stage needs a heuristic, and {type(task).__name__} has none"
            )
        return TwoStage(scorer, heuristic_scorer(task), layer, self.ties)

    def start(self, setup: Setup) -> Start:
        model = self.build(setup.task, setup.layer)
        return Start(model, two_stage=model)

    def restore(self, task: Task, layer: ILPLayer, folder: Path) -> LCLR:
        """The run keeps the heuristic that it was trained with, whatever the task's is now."""
        return TwoStage(zero_scorer(task), scorer_for(task), layer, self.ties)

    def terms(
        self, task: Task, model: LCLR, batch: Batch, chosen: Sequence[int], column: Column
    ) -> list[Terms]:
        return super().terms(task, model, _features_alone(batch), chosen, column)

    def linear_scorers(self, model: TwoStage) -> tuple[LinearScorer, ...]:  # type: ignore[override]
        return model.scorer, model.heuristic


def _features_alone(batch: Batch) -> Batch:
    """Fixed scores shape h, but the classifier was fitted without them."""
    return replace(batch, fixed_scores=None)
