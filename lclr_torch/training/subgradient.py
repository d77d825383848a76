"""The subgradient learner: minibatch steps, with inference in every forward pass."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler, ReduceLROnPlateau

from lclr_torch.errors import LCLRError
from lclr_torch.losses import Loss, objective
from lclr_torch.nn.examples import Batch
from lclr_torch.nn.model import LCLR
from lclr_torch.training.learner import Observer, finite, standing_of
from lclr_torch.training.minibatches import Minibatches


@dataclass(frozen=True, kw_only=True)
class Subgradient:
    """Minimises ½‖u‖² + C·Σℓ with any `torch.optim` optimiser. The schedule steps once an epoch."""

    C: float
    epochs: int
    optimizer: Callable[[Iterable[Tensor]], Optimizer]
    schedule: Callable[[Optimizer], LRScheduler]

    def __post_init__(self) -> None:
        """Take one trial step, so that a bad setting fails before any work."""
        weight = torch.zeros(1, requires_grad=True)
        weight.grad = torch.zeros(1)
        try:
            optimizer = self.optimizer([weight])
            self.schedule(optimizer)
            optimizer.step(lambda: 0.0)
        except (TypeError, ValueError, RuntimeError) as error:
            raise LCLRError(f"trainer.optimizer or trainer.schedule: {error}") from error

    def fit(
        self,
        model: LCLR,
        data: Minibatches,
        loss: Loss,
        *,
        rng: np.random.Generator,
        observer: Observer,
    ) -> None:
        optimizer = self.optimizer(model.parameters())
        schedule = self.schedule(optimizer)

        def backward(batch: Batch) -> Tensor:
            optimizer.zero_grad()
            for weights in model.parameters():
                finite(weights.detach().sum())
            losses = loss(model(batch).value, batch.label)
            share = finite(objective(model, losses, C=self.C, n_examples=data.n_examples))
            # Per example and unit of C, so that a learning rate carries over between settings.
            scaled = share / (self.C * len(batch))
            scaled.backward()
            return scaled

        for epoch in range(self.epochs):
            for step, number in enumerate(rng.permutation(len(data)).tolist(), start=1):
                optimizer.step(partial(backward, data[number]))  # type: ignore[arg-type]
                observer.step(epoch * len(data) + step, self.epochs * len(data))
            standing = standing_of(model, data, loss, self.C)
            observer.epoch(standing)
            if isinstance(schedule, ReduceLROnPlateau):
                schedule.step(standing.objective)
            else:
                schedule.step()
