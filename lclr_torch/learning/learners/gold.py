"""What gold structures add to the objective: the slack of a structural SVM.

Gold may cover only some blocks, and may be no allowed structure. So let Δ(h) be the Hamming
distance from h to the gold over the blocks that it covers, less the least that any h has. Then

    slack = (max over h of (Δ(h) + scores · h) − max over h with Δ(h) = 0 of scores · h) / size

The first maximum is the rival, and the second the target. Both are solved by the model's layer.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from lclr_torch.errors import LCLRError
from lclr_torch.learning.learners.slacks import Planes, Slacks
from lclr_torch.learning.losses.loss import DualForm
from lclr_torch.learning.minibatches import Minibatches
from lclr_torch.learning.model import LCLR
from lclr_torch.nn.by_example import example_numbers, sum_by_example
from lclr_torch.nn.layer import ILPLayer
from lclr_torch.nn.layout import Layout
from lclr_torch.nn.losses import loss_augmented
from lclr_torch.spaces.space import Space


@dataclass(frozen=True)
class GoldSlacks(Slacks):
    costs: Sequence[Tensor]  # for each batch: what choosing each part adds to the distance
    least_costs: Sequence[Tensor]

    @classmethod
    def of(cls, data: Minibatches, C: float, loss: DualForm, layer: ILPLayer) -> "GoldSlacks":
        costs, least = [], []
        for batch in data:
            costs.append(torch.cat([*map(_cost, batch.spaces, batch.gold or (), batch.ids or ())]))
            least.append(-layer(-costs[-1], batch.spaces, ids=batch.ids).value)
        return cls(data, C, loss, costs, least)

    def targets(self, model: LCLR) -> Iterator[Planes]:
        for batch, cost in zip(self.data, self.costs, strict=True):
            scores = model.part_scores(batch).flat()
            # Scaled until they cannot make up for one wrong part, the scores only break ties.
            reach = 2 * sum_by_example(scores.abs(), batch.spaces) + 1
            scores = scores / reach[example_numbers(batch.spaces)]
            yield Planes.of(model, batch, model.layer(scores - cost, batch.spaces, ids=batch.ids))

    def rivals(self, model: LCLR) -> Iterator[Planes]:
        for batch, cost, least in zip(self.data, self.costs, self.least_costs, strict=True):
            flat = model.part_scores(batch).flat()
            layout = Layout(flat, batch.spaces, batch.ids)
            rival = loss_augmented(model.layer, flat, layout, cost.numpy())
            distance = sum_by_example(cost * rival.flat, batch.spaces) - least
            yield Planes.of(model, batch, rival).plus((distance / batch.size).numpy())


def _cost(space: Space, gold: object, name: object) -> Tensor:
    if not isinstance(gold, Mapping) or not gold:
        raise LCLRError(f"example {name}: gold must map one or more blocks to 0/1 arrays")
    cost = np.zeros(space.n_parts)
    for block, given in gold.items():
        if block not in space.blocks:
            raise LCLRError(f"example {name}: the gold names {block!r}, no block of {space}")
        parts = np.asarray(given)
        if parts.shape != space.blocks[block] or not np.isin(parts, (0, 1)).all():
            raise LCLRError(
                f"example {name}: the gold of {block!r} must be 0/1 with the shape "
                f"{space.blocks[block]}, got {parts.dtype} with the shape {parts.shape}"
            )
        cost[space.slices[block]] = np.where(parts.ravel(), -1, 1)
    return torch.from_numpy(cost)
