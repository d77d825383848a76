"""What all learners share."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import torch

from lclr_torch.errors import LCLRError
from lclr_torch.losses import Loss, regulariser
from lclr_torch.nn.model import LCLR
from lclr_torch.training.minibatches import Minibatches

State = dict[str, Any]  # numbers, texts, arrays and tensors, in lists and dicts


@dataclass(frozen=True)
class Standing:
    """Where a model stands on the whole training set."""

    objective: float
    loss: float  # the mean over examples


class Observer:
    """A learner reports here, and knows nothing of dev data, TensorBoard or files.

    Attributes:
        resumed: what the learner last gave to `save`, if it is to go on from there. The model's
            weights and the random generator are then as they were.
    """

    resumed: State | None = None

    def step(self, done: int, total: int) -> None:
        pass

    def epoch(self, number: int, standing: Standing) -> None:
        """After a resume, the last number may come again."""

    def is_due(self) -> bool:
        """Whether to `save` now, although the epoch is not over."""
        return False

    def save(self, state: State) -> None:
        pass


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
    own = sum(
        loss(model(batch).value, batch.label)[: len(data.own(number))].cpu().double().sum().item()
        for number, batch in enumerate(data)
    )
    total = data.team.total(own)
    return Standing(
        finite(regulariser(model).cpu().double() + C * total).item(), total / data.n_examples
    )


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
