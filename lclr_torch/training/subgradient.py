"""The subgradient learner: minibatch steps, with inference in every forward pass."""

import inspect
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.optim import Optimizer
from torch.optim.lr_scheduler import CosineAnnealingLR, LRScheduler, ReduceLROnPlateau

from lclr_torch.errors import LCLRError
from lclr_torch.losses import Loss, regulariser
from lclr_torch.nn.model import LCLR
from lclr_torch.signals import STOPS, uninterrupted
from lclr_torch.training.learner import Observer, Standing, State, finite, standing_of
from lclr_torch.training.minibatches import Minibatches


@dataclass(frozen=True, kw_only=True)
class Subgradient:
    """Minimises ½‖u‖² + C·Σℓ with any `torch.optim` optimiser.

    A schedule that takes `total_steps` is stepped after each minibatch, any other once an epoch.
    With none given, the rate falls along a cosine from epoch to epoch.
    """

    C: float
    epochs: int
    optimizer: Callable[..., Optimizer]
    schedule: Callable[..., LRScheduler] | None = None

    def __post_init__(self) -> None:
        """Take one trial step, so that a bad setting fails before any work."""
        weight = torch.zeros(1, requires_grad=True)
        weight.grad = torch.zeros(1)
        try:
            optimizer = self.optimizer([weight])
            self.schedule_for(optimizer, total_steps=100)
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
        descent = _Descent(self, model, data, loss, rng, observer)
        try:
            while descent.at.epoch < self.epochs:
                descent.finish_epoch()
        except STOPS:
            observer.save(descent.state())
            raise

    @property
    def counts_steps(self) -> bool:
        return "total_steps" in inspect.signature(self.schedule or self.usual_schedule).parameters

    def schedule_for(self, optimizer: Optimizer, *, total_steps: int) -> LRScheduler:
        options = {"total_steps": total_steps} if self.counts_steps else {}
        return (self.schedule or self.usual_schedule)(optimizer, **options)

    @property
    def usual_schedule(self) -> Callable[..., LRScheduler]:
        return partial(CosineAnnealingLR, T_max=self.epochs)

    def optimizer_for(self, model: LCLR) -> Optimizer:
        return self.optimizer(model.parameters())

    def before_step(self, model: LCLR, seed: int) -> None:
        pass

    def backward(self, model: LCLR, mean_loss: Tensor, n_examples: int) -> Tensor:
        """The objective per example and unit of C, so that a learning rate suits any setting."""
        scaled = finite(mean_loss + regulariser(model) / (self.C * n_examples))
        scaled.backward()
        return scaled

    def standing(self, model: LCLR, data: Minibatches, loss: Loss, met: float) -> Standing:
        """After an epoch, in which the mean loss was `met`."""
        return standing_of(model, data, loss, self.C)


@dataclass
class _Position:
    """An epoch's minibatches follow from how it began, so a resume begins it again and skips on."""

    epoch: int
    rng: dict[str, Any]
    weights: dict[str, Tensor] | None  # to mine with
    step: int = 0
    loss: float = 0.0  # summed over this rank's steps, each times the ranks


class _Descent:
    """One run of the learner. Between any two steps, `state` is all that it needs to go on."""

    def __init__(
        self,
        learner: Subgradient,
        model: LCLR,
        data: Minibatches,
        loss: Loss,
        rng: np.random.Generator,
        observer: Observer,
    ) -> None:
        self.learner, self.model, self.data = learner, model, data
        self.loss, self.rng, self.observer = loss, rng, observer
        self.synchronised = data.team.synchronised(model)
        self.total_steps = learner.epochs * len(data)
        self.optimizer = learner.optimizer_for(model)
        self.schedule = learner.schedule_for(self.optimizer, total_steps=self.total_steps)
        self.counts_steps = learner.counts_steps
        self.at = self._beginning_of(0)
        if saved := observer.resumed:
            self.optimizer.load_state_dict(saved["optimizer"])
            self.schedule.load_state_dict(saved["schedule"])
            self.at = _Position(**saved["position"])

    def state(self) -> State:
        return {
            "optimizer": self.optimizer.state_dict(),
            "schedule": self.schedule.state_dict(),
            "position": vars(self.at),
        }

    def finish_epoch(self) -> None:
        at, data = self.at, self.data
        self.rng.bit_generator.state = at.rng
        if data.mine and at.weights:
            miner = LCLR(deepcopy(self.model.scorer), self.model.layer)
            miner.load_state_dict(at.weights)
            data.use(data.mine(miner, self.rng))
        order = self.rng.permutation(len(data)).tolist()
        for number in order[at.step :]:
            self._step(number)
            self.observer.step(at.epoch * len(data) + at.step, self.total_steps)
            if self.observer.is_due():
                self.observer.save(self.state())
        met = data.team.total(at.loss) / data.team.size / len(data)
        standing = self.learner.standing(self.model, data, self.loss, met)
        self.observer.epoch(at.epoch + 1, standing)
        with uninterrupted():
            if isinstance(self.schedule, ReduceLROnPlateau):
                self.schedule.step(standing.objective)
            elif not self.counts_steps:
                self.schedule.step()
            self.at = self._beginning_of(at.epoch + 1)
        self.observer.save(self.state())

    def _step(self, number: int) -> None:
        backward = partial(self._backward, number)
        # The solves come first, where Ctrl-C can reach them. Only a line search asks for more.
        ready = [scaled := backward()]
        with uninterrupted():
            self.optimizer.step(lambda: ready.pop() if ready else backward())  # type: ignore[arg-type, return-value]
            if self.counts_steps:
                self.schedule.step()
            self.at.step += 1
            self.at.loss += scaled.item()

    def _backward(self, number: int) -> Tensor:
        data, team = self.data, self.data.team
        self.optimizer.zero_grad()
        for weights in self.model.parameters():
            finite(weights.detach().sum())
        step = self.at.epoch * len(data) + self.at.step
        self.learner.before_step(self.model, hash((self.at.rng["state"]["state"], step, team.rank)))
        batch = data[number]
        losses = self.loss(self.synchronised(batch).value, batch.label)[: len(data.own(number))]
        # The ranks' gradients are averaged, and their shares may differ in size.
        mean_loss = losses.sum() * team.size / len(data.groups[number])
        return self.learner.backward(self.model, mean_loss, data.n_examples)

    def _beginning_of(self, epoch: int) -> _Position:
        weights = deepcopy(self.model.state_dict()) if self.data.mine else None
        return _Position(epoch, dict(self.rng.bit_generator.state), weights)
