"""The shortcut that the paper warns against: re-align every example, fit an SVM, and repeat."""

from dataclasses import dataclass

import numpy as np
import torch

from lclr_torch.losses import Loss
from lclr_torch.nn.model import LCLR
from lclr_torch.training.learner import Observer, standing_from
from lclr_torch.training.minibatches import Minibatches
from lclr_torch.training.terms import best_structures
from lclr_torch.training.two_stage import fit_classifier


@dataclass(frozen=True, kw_only=True)
class Shortcut:
    """This does not minimise the objective, and may raise it.

    A negative is only pushed down on the one structure that it had, so the next inference finds it
    another. It stops after `epochs` rounds, or when no structure changes.
    """

    C: float
    epochs: int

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
        phi, labels = best_structures(model, data).features, data.labels
        for done in range(1, self.epochs + 1):
            u = fit_classifier(phi, labels, loss, C=self.C, rng=rng)
            model.scorer.u.copy_(torch.from_numpy(u))
            previous, phi = phi, best_structures(model, data).features
            losses = loss(torch.from_numpy(phi @ u), torch.from_numpy(labels))
            observer.step(done, self.epochs)
            observer.epoch(standing_from(model, losses, self.C))
            if (phi != previous).nnz == 0:
                break
