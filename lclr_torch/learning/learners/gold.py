"""What gold structures add to a convex step: the slack of a structural SVM.

Let Δ(h) be the distance from h to the gold, less the least that any h has. Then

    slack = (max over h of (Δ(h) + scores · h) − max over h with Δ(h) = 0 of scores · h) / size

The first maximum is the rival, and the second the target. Both are solved by the model's layer.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from torch import Tensor

from lclr_torch.learning.gold import costs, nearest
from lclr_torch.learning.learners.slacks import Planes, Slacks
from lclr_torch.learning.losses.loss import DualForm
from lclr_torch.learning.minibatches import Minibatches
from lclr_torch.learning.model import LCLR
from lclr_torch.nn.by_example import sum_by_example
from lclr_torch.nn.layer import ILPLayer
from lclr_torch.nn.layout import Layout
from lclr_torch.nn.losses import loss_augmented


@dataclass(frozen=True)
class GoldSlacks(Slacks):
    costs: Sequence[Tensor]  # for each batch
    least_costs: Sequence[Tensor]

    @classmethod
    def of(cls, data: Minibatches, C: float, loss: DualForm, layer: ILPLayer) -> "GoldSlacks":
        each, least = [], []
        for batch in data:
            each.append(costs(batch.spaces, batch.gold or ()))
            least.append(-layer(-each[-1], batch.spaces, ids=batch.ids).value)
        return cls(data, C, loss, each, least)

    def targets(self, model: LCLR) -> Iterator[Planes]:
        for batch, cost in zip(self.data, self.costs, strict=True):
            scores = model.part_scores(batch).flat()
            yield Planes.of(
                model, batch, nearest(model.layer, scores, cost, batch.spaces, batch.ids)
            )

    def rivals(self, model: LCLR) -> Iterator[Planes]:
        for batch, cost, least in zip(self.data, self.costs, self.least_costs, strict=True):
            flat = model.part_scores(batch).flat()
            layout = Layout(flat, batch.spaces, batch.ids)
            rival = loss_augmented(model.layer, flat, layout, cost.numpy())
            distance = sum_by_example(cost * rival.flat, batch.spaces) - least
            yield Planes.of(model, batch, rival).plus((distance / batch.size).numpy())
