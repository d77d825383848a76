"""What all learners share."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch

from lclr_torch.errors import LCLRError
from lclr_torch.losses import Loss, objective
from lclr_torch.nn.model import LCLR
from lclr_torch.training.minibatches import Minibatches


@dataclass(frozen=True)
class Standing:
    """Where a model stands on the whole training set."""

    objective: float
    loss: float  # the mean over examples


class Observer(Protocol):
    """A learner reports here, and knows nothing of dev data or TensorBoard."""

    def step(self, done: int, total: int) -> None: ...

    def epoch(self, standing: Standing) -> None: ...


class Learner(Protocol):
    """Improves, in place, a model that holds the two-stage weights."""

    @property
    def C(self) -> float: ...

    def fit(
        self,
        model: LCLR,
        data: Minibatches,
        loss: Loss,
        *,
        rng: np.random.Generator,
        observer: Observer,
    ) -> None: ...


@torch.no_grad()
def standing_of(model: LCLR, data: Minibatches, loss: Loss, C: float) -> Standing:
    """The true objective, by fresh inference on every example."""
    losses = torch.cat([loss(model(batch).value, batch.label) for batch in data])
    total = finite(objective(model, losses.double(), C=C, n_examples=len(losses)))
    return Standing(total.item(), losses.mean().item())


def check_share(key: str, value: float) -> None:
    if not 0 < value < 1:
        raise LCLRError(f"{key} must be between 0 and 1, got {value}")


def finite(value: torch.Tensor) -> torch.Tensor:
    if not value.isfinite().all():
        raise LCLRError(
            "training diverged: the loss or a weight is NaN or infinite; "
            "lower the learning rate (trainer.optimizer.lr) or trainer.C"
        )
    return value
