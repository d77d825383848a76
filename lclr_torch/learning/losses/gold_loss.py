"""The loss on gold structures: the conditional log loss, or else the structured hinge."""

from dataclasses import dataclass

import torch
from torch import Tensor

from lclr_torch.learning.examples import Batch
from lclr_torch.learning.gold import costs, nearest
from lclr_torch.learning.labels.no_labels import NoLabels
from lclr_torch.learning.losses.loss import DualForm, Loss
from lclr_torch.learning.model import LCLR
from lclr_torch.learning.scorers.batch_scores import BatchScores
from lclr_torch.nn.layout import Layout
from lclr_torch.nn.losses import loss_augmented


@dataclass
class GoldLoss(Loss):
    """The batch's `gold` is `Known`. Like f(x), the loss is divided by the example's size.

    Attributes:
        by_sum: whether it is −log P(gold), for which the spaces need a distribution.
    """

    by_sum: bool = True

    name = "gold"
    label_kinds = (NoLabels,)
    is_log_likelihood = True
    dual = DualForm()

    def of_batch(self, model: LCLR, batch: Batch) -> Tensor:
        scores = model.part_scores(batch)
        cost = scores.for_each_class(costs(batch.spaces, batch.gold or ()))
        losses = (_log_loss if self.by_sum else _hinge)(model, scores, cost)
        if scores.classes:
            losses = _over_classes(losses.view(scores.classes, len(batch)), batch)
        return scores.layout.cast(losses / batch.size)

    def for_bias(self) -> None:
        return None


def _log_loss(model: LCLR, scores: BatchScores, cost: Tensor) -> Tensor:
    sums, layout = scores.log_sum(), scores.layout
    log_p = sums.log_mass((cost > 0).numpy(), (cost < 0).numpy())
    if log_p.isneginf().any():
        h = nearest(model.layer, sums.scores, cost, layout.spaces, layout.ids).parts
        given = cost != 0
        log_p = sums.log_mass((given & ~h).numpy(), (given & h).numpy())
    return -log_p


def _hinge(model: LCLR, scores: BatchScores, cost: Tensor) -> Tensor:
    flat, spaces, ids = scores.flat(), scores.layout.spaces, scores.layout.ids
    target = nearest(model.layer, flat, cost, spaces, ids).parts.numpy()
    from_target = cost.abs().numpy() * (1 - 2 * target)
    return loss_augmented(model.layer, flat, Layout(flat, spaces, ids), from_target, target).value


def _over_classes(losses: Tensor, batch: Batch) -> Tensor:
    """The loss of the row's class. With no label, the gold may be that of any class."""
    prior = torch.ones_like(losses) / len(losses)
    for example, gold in enumerate(batch.gold or ()):
        if gold.class_number is not None:
            prior[:, example] = torch.arange(len(losses)) == gold.class_number
    return -torch.logsumexp(prior.log() - losses, dim=0)
