"""The loss for an answer: −T · log P(h agrees with the label), and at T = 0 a hinge."""

import numpy as np
from torch import Tensor

from lclr_torch.learning.examples import Batch
from lclr_torch.learning.labels.answers import Answers
from lclr_torch.learning.losses.loss import Loss
from lclr_torch.learning.model import LCLR
from lclr_torch.nn.layout import Layout
from lclr_torch.nn.losses import loss_augmented
from lclr_torch.nn.sums import log_sum
from lclr_torch.spaces.batch import SpaceBatch


class Marginal(Loss):
    """The score of all structures, less that of those that agree with the label."""

    name = "marginal"
    label_kinds = (Answers,)
    is_log_likelihood = True

    def of_batch(self, model: LCLR, batch: Batch) -> Tensor:
        scores, (spaces, agreeing) = model.part_scores(batch), self.summed_spaces(batch)
        flat = scores.flat()
        if temperature := model.current_temperature():
            every, some = (log_sum(flat, s, batch.ids, temperature) for s in (spaces, agreeing))
            return scores.layout.cast(temperature * every.minus(some))
        target = model.layer(flat.detach(), agreeing, ids=batch.ids).parts.numpy()
        layout, costs = Layout(flat, spaces, batch.ids), _costs(spaces, agreeing, target)
        return scores.layout.cast(loss_augmented(model.layer, flat, layout, costs, target).value)

    def summed_spaces(self, batch: Batch) -> list[SpaceBatch]:
        assert batch.agreeing is not None
        return [batch.spaces, batch.agreeing]

    def for_bias(self) -> None:
        return None


def _costs(spaces: SpaceBatch, agreeing: SpaceBatch, target: np.ndarray) -> np.ndarray:
    """With no margin, scores of zero would be perfect. A rival gains 1 for each wrong part.

    A wrong part is one that the label forbids. Where the label adds rows, no part is wrong on its
    own, so it is any part in which the rival differs from the best structure that agrees.
    """
    both = zip(spaces, agreeing, strict=True)
    has_rows = [
        (a.key, a.separators) != (b.key, b.separators) or a.structure is not b.structure
        for a, b in both
    ]
    forbidden = np.isneginf(agreeing.masked(np.zeros(len(target))))
    return np.where(np.repeat(has_rows, np.diff(spaces.offsets)), 1.0 - 2 * target, forbidden)
