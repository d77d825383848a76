"""What a learner minimises: a model's objective on the training set."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isfinite
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from lclr_torch.data.rows import Row
from lclr_torch.errors import LCLRError
from lclr_torch.learning.examples import Batch
from lclr_torch.learning.losses.loss import Loss
from lclr_torch.learning.losses.regularised import regularised
from lclr_torch.learning.minibatches import Minibatches
from lclr_torch.learning.model import LCLR
from lclr_torch.learning.models.spec import ModelSpec

Mine = Callable[[LCLR, np.random.Generator], Sequence[Row]]


class EpochLoss(NamedTuple):
    """The objective and the mean loss on the training set, at the end of an epoch."""

    objective: float
    loss: float


@dataclass(frozen=True, eq=False)
class TrainingProblem:
    """regulariser + C·Σℓ, as a function of the model's weights.

    Attributes:
        model: the module, which the learner changes in place.
        data: the minibatches. `len(data)` counts them, and `data[number]` is a labelled `Batch`.
        loss: the `Loss` of one example.
        C: the weight of the losses against the regulariser.
        rng: the source of all of a learner's randomness, so that a resumed run repeats it.
        mine: gives the training rows anew, among them the negatives that a model finds hard.
    """

    model: LCLR
    spec: ModelSpec
    data: Minibatches
    loss: Loss
    C: float
    rng: np.random.Generator
    mine: Mine | None = None

    def backward(self, number: int) -> Tensor:
        """Set each parameter's `grad` from one minibatch, and return its estimate of the objective.

        Both are per example and per unit of C, so that one learning rate suits any size and any C.
        """
        model, data = self.model, self.data
        for weights in self.parameters:
            weights.grad = None
            finite(weights.detach().sum())
        losses = self._of_share(self._data_parallel, number)
        regulariser = self.spec.regulariser(model) / (self.C * data.n_examples)
        # The ranks' gradients are averaged, and their shares may differ in size.
        estimate = regularised(regulariser, losses, data.group.size / data.size_of(number))
        finite(estimate).backward()
        if self.spec.max_grad_norm is not None:
            nn.utils.clip_grad_norm_(self.parameters, self.spec.max_grad_norm)
        return estimate.detach()

    @torch.no_grad()
    def measure(self) -> EpochLoss:
        """The true objective, by fresh inference on every example."""
        shares = (self._of_share(self.losses, k).cpu().double() for k in range(len(self.data)))
        total = self.data.group.all_sum(sum(losses.sum().item() for losses in shares))
        objective = regularised(
            self.spec.regulariser(self.model).cpu().double(), np.float64(total), self.C
        )
        return EpochLoss(finite(objective).item(), total / self.data.n_examples)

    @cached_property
    def parameters(self) -> list[nn.Parameter]:
        """Listed once, since each walk over the modules adds to the fixed cost of a step."""
        return list(self.model.parameters())

    @cached_property
    def losses(self) -> nn.Module:
        """The module from a batch to its losses."""
        return _Losses(self.model, self.loss)

    @cached_property
    def _data_parallel(self) -> nn.Module:
        return self.data.group.data_parallel(self.losses)

    def _of_share(self, losses: nn.Module, number: int) -> Tensor:
        """Of this rank's share of a minibatch, without the stand-in for an empty one."""
        return losses(self.data[number])[: len(self.data.share(number))]


class _Losses(nn.Module):
    """A module, since `DistributedDataParallel` must see all uses of the weights in one call."""

    def __init__(self, model: LCLR, loss: Loss) -> None:
        super().__init__()
        self.model, self.of_batch, self.name = model, loss.of_batch, type(loss).__name__

    def forward(self, batch: Batch) -> Tensor:
        losses = self.of_batch(self.model, batch)
        if np.shape(losses) != (len(batch),):
            raise LCLRError(
                f"{self.name} must give one loss for each of {len(batch)} examples, "
                f"got the shape {tuple(np.shape(losses))}"
            )
        return losses


def finite(value: Tensor) -> Tensor:
    if not isfinite(value.item()):
        raise LCLRError(
            "training diverged: the loss or a weight is NaN or infinite; "
            "lower the learning rate (trainer.optimizer.lr) or trainer.C"
        )
    return value
