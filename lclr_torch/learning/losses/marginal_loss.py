"""The loss for an answer: −T · log P(h agrees with the label), and at T = 0 a hinge."""

from math import inf

import numpy as np
import torch
from torch import Tensor

from lclr_torch.learning.examples import Batch
from lclr_torch.learning.labels.answers import Answers
from lclr_torch.learning.losses.loss import Loss
from lclr_torch.learning.model import LCLR
from lclr_torch.nn.by_example import sum_by_example
from lclr_torch.nn.layer import ILPLayer
from lclr_torch.spaces.batch import SpaceBatch


class Marginal(Loss):
    """The score of all structures, less that of those that agree, which are the batch's `gold`."""

    name = "marginal"
    label_kinds = (Answers,)

    def of_batch(self, model: LCLR, batch: Batch) -> Tensor:
        scores, (spaces, agreeing) = model.part_scores(batch), self.summed_spaces(batch)
        layer, flat = model.layer, scores.flat()
        if temperature := model.current_temperature():
            some = layer.distribution(flat, agreeing, temperature, ids=batch.ids)._log_sum
            every = layer.distribution(flat, spaces, temperature, ids=batch.ids)._log_sum
            return scores.cast(temperature * every.minus(some))
        return scores.cast(-_lead(layer, flat, batch, agreeing))

    def summed_spaces(self, batch: Batch) -> list[SpaceBatch]:
        return [batch.spaces, SpaceBatch.of(batch.gold or ())]

    def for_bias(self) -> None:
        return None


def _lead(layer: ILPLayer, flat: Tensor, batch: Batch, agreeing: SpaceBatch) -> Tensor:
    """With no margin, scores of zero would be perfect. A rival gains 1 for each wrong part.

    A wrong part is one that the label forbids. Where the label adds rows, no part is wrong on its
    own, so it is any part in which the rival differs from the best structure that agrees.
    """
    best = layer(flat, agreeing, ids=batch.ids)
    pairs = zip(batch.spaces, agreeing, strict=True)
    has_rows = [(a.key, a.separators) != (b.key, b.separators) for a, b in pairs]
    by_distance = torch.from_numpy(np.repeat(has_rows, np.diff(agreeing.offsets)))
    forbidden = torch.from_numpy(agreeing.masked(np.zeros(len(flat))) == -inf)
    costs = torch.where(by_distance, 1 - 2 * best.flat, forbidden.double())
    rival = layer(flat + costs, batch.spaces, ids=batch.ids)
    return best.value + sum_by_example(costs * best.flat, agreeing) - rival.value
