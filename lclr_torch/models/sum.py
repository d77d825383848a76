"""The CRF-like alternative to LCLR, which sums over structures where LCLR takes the best."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from torch import Tensor

from lclr_torch.errors import UnsupportedError
from lclr_torch.labels.yes_no import YesNo
from lclr_torch.models.features import FeatureSpec
from lclr_torch.models.spec import Column, Terms
from lclr_torch.models.weights import zero_scorer
from lclr_torch.nn.examples import Batch
from lclr_torch.nn.layer import ILPLayer
from lclr_torch.nn.linear import LinearScorer
from lclr_torch.nn.log_sum import log_sum, marginals
from lclr_torch.nn.model import LCLR
from lclr_torch.nn.solution import Solution
from lclr_torch.nn.transfers import as_float64
from lclr_torch.solvers.kernels.partition import NO_SUM
from lclr_torch.tasks.task import Task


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
        return marginals((self.scorer if label else self.against)(batch)[0], batch.spaces)


class SumSpec(FeatureSpec):
    name = "sum"
    title = "sum model"
    label_kinds = (YesNo,)

    def task_for(self, task: Task) -> Task:
        if not task._may_be_summed:
            raise UnsupportedError(NO_SUM.format(f"the matchings of {type(task).__name__}"))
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
        yes, (no, offset) = model.scorer(batch)[0], model.against(batch)
        likeliest = as_float64(yes)[list(chosen)].sum()
        whole["all other structures"] = log_sum(yes, batch.spaces).item() - likeliest
        whole["the label no"] = -(log_sum(no, batch.spaces) + offset).item()
        return [*parts, whole]

    def named_weights(self, model: Any) -> dict[str, Tensor]:
        return super().named_weights(model) | {"against": model.against.u}
