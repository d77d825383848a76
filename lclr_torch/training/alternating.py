"""The paper's learner: fix the positives' structures, solve the convex problem left, and repeat."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from lclr_torch.losses import Loss
from lclr_torch.nn.model import LCLR
from lclr_torch.training.learner import Observer, check_share, finite
from lclr_torch.training.minibatches import Minibatches
from lclr_torch.training.terms import Terms, anchors_of, label_terms, rivals_of, working_set
from lclr_torch.training.working_set import WorkingSet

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
        check_share("trainer.tolerance", self.tolerance)
        check_share("trainer.min_drop", self.min_drop)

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
        working, done, settled = working_set(model, terms), 0, False
        previous = working.standing(model.scorer.u).objective
        if saved := observer.resumed:
            working.restore(saved["working"])
            done, settled, previous = saved["done"], saved["settled"], saved["objective"]
        while done < self.epochs and not settled:
            self.convex_step(model, terms, working, rng)
            working.anchors = anchors_of(model, terms)
            standing, done = working.standing(model.scorer.u), done + 1
            settled = previous - standing.objective <= self.min_drop * previous
            previous = standing.objective
            observer.step(done, self.epochs)
            observer.epoch(done, standing)
            observer.save(
                {
                    "working": working.state(),
                    "done": done,
                    "settled": settled,
                    "objective": previous,
                }
            )

    def convex_step(
        self, model: LCLR, terms: Sequence[Terms], working: WorkingSet, rng: np.random.Generator
    ) -> None:
        """Minimise with the anchors fixed, until fresh inference leaves the gap within bounds."""
        gap = 0.0 if working.alpha.any() else 1.0
        for _ in range(_MOST_CUTS):
            u = working.solve(max(_AHEAD * gap, self.tolerance / 2), rng)
            finite(model.scorer.u.copy_(torch.from_numpy(u)))
            working.add(rivals_of(model, terms), u)
            if (gap := working.gap()) <= self.tolerance:
                return
        log.warning(
            "a convex step stopped at a gap of %.2g; lower trainer.C or raise trainer.tolerance",
            gap,
        )
