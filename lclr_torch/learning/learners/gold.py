"""What gold structures add to the objective: the slack of a structural SVM.

Gold may cover only some blocks, and may be no allowed structure. So let Δ(h) be the Hamming
distance from h to the gold over the blocks that it covers, less the least that any h has. Then

    slack = (max over h of (Δ(h) + scores · h) − max over h with Δ(h) = 0 of scores · h) / size

The first maximum is the rival, and the second the target. Both are solved by the model's layer.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from lclr_torch.errors import LCLRError
from lclr_torch.learning.examples import Batch
from lclr_torch.learning.learners.structures import Structures, joined, structures_of, totals
from lclr_torch.learning.learners.terms import Terms
from lclr_torch.learning.losses.loss import DualForm
from lclr_torch.learning.minibatches import Minibatches
from lclr_torch.learning.model import LCLR
from lclr_torch.nn.layer import ILPLayer
from lclr_torch.spaces.space import Space

NO_GOLD = (
    "trainer={} needs gold structures, and no example has one. Give alignments=edinburgh, "
    "or alignments=files alignments.train=FILE, or have your task's examples carry `gold`"
)


@dataclass(frozen=True)
class GoldTerms(Terms):
    costs: Sequence[Tensor]  # for each batch: what choosing each part adds to the distance
    least_costs: Sequence[np.ndarray]

    @classmethod
    def of(cls, data: Minibatches, C: float, loss: DualForm, layer: ILPLayer) -> "GoldTerms":
        costs, least = [], []
        for batch in data:
            costs.append(torch.cat([*map(_cost, batch.spaces, batch.gold or (), batch.ids or ())]))
            least.append(-layer(-costs[-1], batch.spaces, ids=batch.ids).value.numpy())
        return cls(data, C, loss, costs, least)

    def targets(self, model: LCLR) -> Structures:
        found = []
        for batch, cost in zip(self.data, self.costs, strict=True):
            scores = _scores(model, batch)
            # Scaled until they cannot make up for one wrong part, the scores only break ties.
            reach = 2 * totals(batch, scores.abs()) + 1
            scores = scores / torch.from_numpy(np.repeat(reach, np.diff(batch.spaces.offsets)))
            nearest = model.layer(scores - cost, batch.spaces, ids=batch.ids)
            found.append(structures_of(model, batch, nearest))
        return joined(found)

    def rivals(self, model: LCLR) -> Structures:
        found = []
        for batch, cost, least in zip(self.data, self.costs, self.least_costs, strict=True):
            rival = model.layer(_scores(model, batch) + cost, batch.spaces, ids=batch.ids)
            distance = totals(batch, cost * rival.flat) - least
            found.append(structures_of(model, batch, rival).plus(distance / batch.size.numpy()))
        return joined(found)


def _scores(model: LCLR, batch: Batch) -> Tensor:
    return model.part_scores(batch).flat()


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
