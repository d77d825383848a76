"""The paper's learner: fix the positives' structures, solve the convex problem left, and repeat."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse

from lclr_torch.errors import LCLRError
from lclr_torch.losses import Loss
from lclr_torch.nn.model import LCLR
from lclr_torch.training.learner import Observer, Standing, finite
from lclr_torch.training.minibatches import Minibatches
from lclr_torch.training.terms import Terms, joined, label_terms
from lclr_torch.training.working_set import Rivals, WorkingSet

log = logging.getLogger(__name__)

_MOST_CUTS = 200
_AHEAD = 0.1  # the working set is solved to this share of the gap that inference last showed


@dataclass(frozen=True, kw_only=True)
class Alternating:
    """Algorithm 1 of Chang et al. (NAACL 2010), by cutting planes and dual coordinate descent.

    Fixing the positives gives a convex upper bound that touches the objective at the current u. So
    a round cannot raise the objective by more than the gap to which that bound is minimised.

    Attributes:
        epochs: the most rounds.
        tolerance: the duality gap that ends a convex step, as a share of its objective.
        min_drop: stop after a round that lowers the objective by less than this share.
    """

    C: float
    epochs: int
    tolerance: float
    min_drop: float

    def __post_init__(self) -> None:
        if not 0 < self.tolerance < 1:
            raise LCLRError(f"trainer.tolerance must be between 0 and 1, got {self.tolerance}")
        if not 0 <= self.min_drop < 1:
            raise LCLRError(f"trainer.min_drop must be from 0 to under 1, got {self.min_drop}")

    def fit(
        self,
        model: LCLR,
        data: Minibatches,
        loss: Loss,
        *,
        rng: np.random.Generator,
        observer: Observer,
    ) -> None:
        self.minimise(model, label_terms(data, self.C, loss), rng, observer)

    @torch.no_grad()
    def minimise(
        self, model: LCLR, terms: Sequence[Terms], rng: np.random.Generator, observer: Observer
    ) -> None:
        working = working_set(model, terms)
        previous = working.bounds(_weights(model)).objective
        for done in range(1, self.epochs + 1):
            self.convex_step(model, terms, working, rng)
            working.anchors = _anchors(model, terms)
            # Anchors and rivals are now both fresh, so this is the true objective.
            objective, _, losses = working.bounds(_weights(model))
            observer.step(done, self.epochs)
            observer.epoch(Standing(objective, float(losses.mean())))
            if previous - objective <= self.min_drop * previous:
                break
            previous = objective

    def convex_step(
        self, model: LCLR, terms: Sequence[Terms], working: WorkingSet, rng: np.random.Generator
    ) -> None:
        """Minimise with the anchors fixed, until fresh inference leaves the gap within bounds."""
        gap = 0.0 if working.alpha.any() else 1.0
        for _ in range(_MOST_CUTS):
            u = working.solve(max(_AHEAD * gap, self.tolerance / 2), rng)
            finite(model.scorer.u.copy_(torch.from_numpy(u)))
            working.add(_rivals(model, terms), u)
            bounds = working.bounds()
            if (gap := bounds.gap / max(bounds.objective, 1e-300)) <= self.tolerance:
                return
        log.warning(
            "a convex step stopped at a gap of %.2g; lower trainer.C or raise trainer.tolerance",
            gap,
        )


def working_set(model: LCLR, terms: Sequence[Terms]) -> WorkingSet:
    """Each term with the anchor and the rival that the model now gives it."""
    counts = [some.data.n_examples for some in terms]
    C = np.repeat([float(some.C) for some in terms], counts)
    loss = np.repeat([some.dual_loss for some in terms], counts)
    return WorkingSet(C, loss, _anchors(model, terms), _rivals(model, terms))


def _anchors(model: LCLR, terms: Sequence[Terms]) -> sparse.csr_array:
    return sparse.vstack([some.anchors(model) for some in terms], format="csr")


def _rivals(model: LCLR, terms: Sequence[Terms]) -> Rivals:
    return joined(some.rivals(model) for some in terms)


def _weights(model: LCLR) -> np.ndarray:
    return model.scorer.u.double().numpy(force=True)
