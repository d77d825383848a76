"""The paper's model: the best structure under a linear scorer."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from lclr_torch.errors import UnsupportedError
from lclr_torch.learning.model import LCLR
from lclr_torch.learning.models.features import FeatureSpec
from lclr_torch.learning.models.weights import heuristic_scorer, scorer_for, zero_scorer
from lclr_torch.learning.scorers.linear import LinearScorer
from lclr_torch.learning.task import Task
from lclr_torch.nn.checks import at_least_zero
from lclr_torch.nn.layer import ILPLayer


@dataclass(frozen=True, kw_only=True)
class LinearSpec(FeatureSpec):
    """`anchor` is λ, the weight of the task's heuristic. At 0 this is the paper's model."""

    anchor: float = 0.0

    name = "linear"
    is_linear: ClassVar = True

    def __post_init__(self) -> None:
        at_least_zero("model.anchor", self.anchor)

    def around(self, scorer: LinearScorer, task: Task, layer: ILPLayer) -> LCLR:
        if self.anchor and not task.heuristic:
            raise UnsupportedError(
                f"model.anchor needs a heuristic, and {type(task).__name__} has none"
            )
        heuristic = heuristic_scorer(task) if self.anchor else None
        return LCLR(scorer, layer, anchor=heuristic, anchor_weight=self.anchor)

    def restore(self, task: Task, layer: ILPLayer, folder: Path) -> LCLR:
        """The run keeps the heuristic that it was trained with, whatever the task's is now."""
        return LCLR(zero_scorer(task), layer, anchor=scorer_for(task), anchor_weight=self.anchor)

    def linear_scorers(self, model: LCLR) -> tuple[LinearScorer, ...]:
        return () if self.anchor else (model.scorer,)
