"""What gold structures add to the objective: the slack of a structural SVM.

Gold may cover only some blocks, and may be no allowed structure. So let Δ(h) be the Hamming
distance from h to the gold over the blocks that it covers, less the least that any h has. Then

    slack = (max over h of (Δ(h) + scores · h) − max over h with Δ(h) = 0 of scores · h) / size

The first maximum is the rival, and the second the anchor. Both are solved by the model's layer.
"""

from collections.abc import Mapping

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from lclr_torch.errors import LCLRError
from lclr_torch.losses import Loss
from lclr_torch.nn.examples import Batch
from lclr_torch.nn.layer import ILPLayer
from lclr_torch.nn.model import LCLR
from lclr_torch.spaces.space import Space
from lclr_torch.training.minibatches import Minibatches
from lclr_torch.training.terms import Terms, joined
from lclr_torch.training.working_set import Rivals


class GoldTerms(Terms):
    def __init__(self, data: Minibatches, C: float, loss: Loss, layer: ILPLayer) -> None:
        super().__init__(data, C, loss)
        self._costs = [
            torch.cat(list(map(_cost, batch.spaces, batch.gold or (), batch.ids or ())))
            for batch in data
        ]
        self._least_costs = [
            -layer(-cost, batch.spaces, ids=batch.ids).value.numpy()
            for batch, cost in zip(data, self._costs, strict=True)
        ]

    def anchors(self, model: LCLR) -> sparse.csr_array:
        features = []
        for batch, cost in zip(self.data, self._costs, strict=True):
            scores = model.scorer(batch)[0].double()
            # Scaled until they cannot make up for one wrong part, the scores only break ties.
            reach = 2 * _totals(batch, scores.abs()) + 1
            scores /= torch.from_numpy(np.repeat(reach, np.diff(batch.spaces.offsets)))
            nearest = model.layer(scores - cost, batch.spaces, ids=batch.ids)
            features.append(model.scorer.structure_features(batch, nearest.flat))
        return sparse.vstack(features, format="csr")

    def rivals(self, model: LCLR) -> Rivals:
        found = []
        for batch, cost, least in zip(self.data, self._costs, self._least_costs, strict=True):
            rival = model.layer(model.scorer(batch)[0] + cost, batch.spaces, ids=batch.ids)
            margin = (_totals(batch, cost * rival.flat) - least) / batch.size.numpy()
            features = model.scorer.structure_features(batch, rival.flat)
            found.append(Rivals(features, margin, rival.optimal.numpy()))
        return joined(found)


def _cost(space: Space, gold: object, name: object) -> Tensor:
    """What choosing each part adds to the distance from the gold."""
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


def _totals(batch: Batch, flat: Tensor) -> np.ndarray:
    example = np.repeat(np.arange(len(batch)), np.diff(batch.spaces.offsets))
    return np.bincount(example, flat.numpy(), len(batch))
