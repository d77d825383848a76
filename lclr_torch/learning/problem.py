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


class Term(NamedTuple):
    """The mean loss of some rows, with its weight in the objective."""

    data: Minibatches
    loss: Loss
    weight: float = 1.0


@dataclass(frozen=True, eq=False)
class TrainingProblem:
    """regulariser + C·Σℓ, as a function of the model's weights.

    With gold, the mean of ℓ gains the gold rows' mean loss, times `trainer.gold_weight`.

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
    gold: Term | None = None

    @cached_property
    def terms(self) -> list[Term]:
        """That of the labels and that of the gold, if they have rows."""
        return [term for term in (Term(self.data, self.loss), self.gold) if term and term.data]

    @property
    def n_examples(self) -> int:
        """The labelled rows or, if there are none, those with gold."""
        return self.terms[0].data.n_examples

    @property
    def n_steps(self) -> int:
        """The steps of an epoch. Each takes a minibatch of labels and one of gold, if any.

        Whichever kind has fewer minibatches goes round again.
        """
        return max(len(term.data) for term in self.terms)

    def backward(self, number: int) -> Tensor:
        """Set each parameter's `grad` from one step's rows, and return their objective.

        Both are per example and per unit of C, so that one learning rate suits any size and any C.
        """
        for weights in self.parameters:
            weights.grad = None
            finite(weights.detach().sum())
        batches = [term.data[number % len(term.data)] for term in self.terms]
        each = self._data_parallel(list(zip(self.terms, batches, strict=True)))
        estimate = self.spec.regulariser(self.model) / (self.C * self.n_examples)
        for (data, _, weight), losses in zip(self.terms, each, strict=True):
            k = number % len(data)
            turns = len(range(k, self.n_steps, len(data)))
            weight *= self.n_steps / len(data) / turns  # so that each counts once in an epoch
            # The ranks' gradients are averaged, and their shares may differ in size.
            share = weight * data.group.size / data.size_of(k)
            estimate = regularised(estimate, _without_stand_in(losses, data, k), share)
        finite(estimate).backward()
        if self.spec.max_grad_norm is not None:
            nn.utils.clip_grad_norm_(self.parameters, self.spec.max_grad_norm)
        return estimate.detach()

    @torch.no_grad()
    def measure(self) -> EpochLoss:
        """The true objective, by fresh inference on every example."""
        total = sum(
            term.weight * (self.n_examples / term.data.n_examples) * self._total(term)
            for term in self.terms
        )
        objective = regularised(
            self.spec.regulariser(self.model).cpu().double(), np.float64(total), self.C
        )
        return EpochLoss(finite(objective).item(), total / self.n_examples)

    @cached_property
    def parameters(self) -> list[nn.Parameter]:
        """Listed once, since each walk over the modules adds to the fixed cost of a step."""
        return list(self.model.parameters())

    @cached_property
    def losses(self) -> nn.Module:
        """The module from some terms, each with a batch, to their losses."""
        return _Losses(self.model)

    @cached_property
    def _data_parallel(self) -> nn.Module:
        return self.data.group.data_parallel(self.losses)

    def _total(self, term: Term) -> float:
        total = 0.0
        for number, batch in enumerate(term.data):
            [losses] = self.losses([(term, batch)])
            total += _without_stand_in(losses, term.data, number).cpu().double().sum().item()
        return term.data.group.all_sum(total)


class _Losses(nn.Module):
    """A module, since `DistributedDataParallel` must see all uses of the weights in one call."""

    def __init__(self, model: LCLR) -> None:
        super().__init__()
        self.model = model

    def forward(self, batches: Sequence[tuple[Term, Batch]]) -> list[Tensor]:
        each = []
        for term, batch in batches:
            each.append(losses := term.loss.of_batch(self.model, batch))
            if np.shape(losses) != (len(batch),):
                raise LCLRError(
                    f"{type(term.loss).__name__} must give one loss for each of {len(batch)} "
                    f"examples, got the shape {tuple(np.shape(losses))}"
                )
        return each


def _without_stand_in(losses: Tensor, data: Minibatches, number: int) -> Tensor:
    """Those of this rank's share of a minibatch, which may be empty."""
    return losses[: len(data.share(number))]


def finite(value: Tensor) -> Tensor:
    if not isfinite(value.item()):
        raise LCLRError(
            "training diverged: the loss or a weight is NaN or infinite; "
            "lower the learning rate (trainer.optimizer.lr) or trainer.C"
        )
    return value
