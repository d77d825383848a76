"""The shortcut that the paper warns against: re-align every example, fit an SVM, and repeat."""

from dataclasses import dataclass

import numpy as np
import torch

from lclr_torch.losses import Loss
from lclr_torch.nn.model import LCLR
from lclr_torch.training.learner import Observer, check_share
from lclr_torch.training.minibatches import Minibatches
from lclr_torch.training.terms import label_terms, working_set


@dataclass(frozen=True, kw_only=True)
class Shortcut:
    """This does not minimise the objective, and may raise it.

    It is `Alternating` with one structure for each negative. That structure is pushed down, and the
    next inference finds the negative another.

    Attributes:
        epochs: the most rounds. It stops sooner if no structure changes.
        tolerance: the duality gap that ends a fit, as a share of its objective.
    """

    C: float
    epochs: int
    tolerance: float

    def __post_init__(self) -> None:
        check_share("trainer.tolerance", self.tolerance)

    @torch.no_grad()
    def fit(
        self,
        model: LCLR,
        data: Minibatches,
        loss: Loss,
        *,
        rng: np.random.Generator,
        observer: Observer,
    ) -> None:
        terms = label_terms(data, self.C, loss)
        fixed, done, settled = working_set(model, terms), 0, False
        if saved := observer.resumed:
            fixed.alpha, done, settled = saved["alpha"], saved["done"], saved["settled"]
        while done < self.epochs and not settled:
            model.scorer.u.copy_(torch.from_numpy(fixed.solve(self.tolerance, rng)))
            previous, fixed, done = fixed, working_set(model, terms), done + 1
            fixed.alpha = previous.alpha  # a warm start, which changes only the time taken
            settled = fixed.holds_the_same_as(previous)
            observer.step(done, self.epochs)
            observer.epoch(done, fixed.standing(model.scorer.u))
            observer.save({"alpha": fixed.alpha, "done": done, "settled": settled})
