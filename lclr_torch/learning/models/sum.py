"""The CRF-like alternative to LCLR, which sums over structures where LCLR takes the best."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from lclr_torch.errors import UnsupportedError
from lclr_torch.learning.examples import Batch
from lclr_torch.learning.labels.yes_no import YesNo
from lclr_torch.learning.model import LCLR
from lclr_torch.learning.models.features import FeatureSpec
from lclr_torch.learning.models.spec import TEMPERATURE_KEYS, Column, Terms
from lclr_torch.learning.models.weights import zero_scorer
from lclr_torch.learning.scorers.batch_scores import BatchScores, call_scorer
from lclr_torch.learning.scorers.linear import LinearScorer
from lclr_torch.learning.task import Task
from lclr_torch.nn.layer import ILPLayer
from lclr_torch.nn.solution import Solution
from lclr_torch.nn.transfers import as_float64


class SumModel(LCLR[LinearScorer]):
    """P(y, h | x) ∝ exp(scores_y · h + offset_y), and f(x) is the log odds of yes.

    It is exact on any space that has a distribution, and refuses the others.

    Args:
        scorer, against: the weights of the labels yes and no.
    """

    def __init__(self, scorer: LinearScorer, against: LinearScorer, layer: ILPLayer) -> None:
        super().__init__(scorer, layer)
        self.against = against

    def forward(self, batch: Batch) -> Solution:
        """The likeliest structures given yes, with f(x) as their value."""
        yes, no = self.part_scores(batch), self.scores_against(batch)
        odds = yes.layout.cast(yes.log_sum().minus(no.log_sum()))
        best = self.layer(yes.flat().detach(), batch.spaces, ids=batch.ids)
        optimal = best.optimal.to(odds.device)
        return Solution(odds + yes.offsets - no.offsets, optimal, best.parts, yes.layout)

    def scores_against(self, batch: Batch) -> BatchScores:
        return BatchScores(batch, *call_scorer(self.against, batch))

    @torch.no_grad()
    def marginals(self, batch: Batch, label: bool = True) -> Tensor:
        """P(part is in h | x, label) of each part, in flat order."""
        scores = self.part_scores(batch) if label else self.scores_against(batch)
        return scores.layout.cast(scores.log_sum().marginals)


class SumSpec(FeatureSpec):
    name = "sum"
    title = "sum model"
    label_kinds = (YesNo,)
    unused_keys = (*FeatureSpec.unused_keys, *TEMPERATURE_KEYS)

    def task_for(self, task: Task) -> Task:
        if not task.capabilities.can_sum:
            raise UnsupportedError(
                "model=sum adds up all of an example's structures, which is not tractable for the "
                f"spaces of {type(task).__name__}. model=linear takes the best one, on any space"
            )
        return task

    def around(self, scorer: LinearScorer, task: Task, layer: ILPLayer) -> SumModel:
        return SumModel(scorer, zero_scorer(task), layer)

    def size(self, batch: Batch) -> float:
        return 1.0

    def terms(
        self, task: Task, model: Any, batch: Batch, chosen: Sequence[int], column: Column
    ) -> list[Terms]:
        """The log odds hold more than the likeliest structure of yes."""
        *parts, whole = super().terms(task, model, batch, chosen, column)
        yes, no = model.part_scores(batch), model.scores_against(batch)
        likeliest = as_float64(yes.flat())[list(chosen)].sum()
        whole["all other structures"] = yes.log_sum().value.item() - likeliest
        whole["the label no"] = -no.log_sum().value.item() - no.offsets.item()
        return [*parts, whole]

    def named_weights(self, model: Any) -> dict[str, Tensor]:
        return super().named_weights(model) | {"against": model.against.u}
