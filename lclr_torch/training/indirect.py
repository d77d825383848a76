"""Joint learning with indirect supervision: a few gold structures, and many yes/no labels."""

from dataclasses import dataclass
from math import inf

import numpy as np
import torch

from lclr_torch.errors import LCLRError, UnsupportedError
from lclr_torch.losses import Loss, hinge, logistic
from lclr_torch.nn.model import LCLR
from lclr_torch.training.alternating import Alternating
from lclr_torch.training.gold import GoldTerms
from lclr_torch.training.learner import Observer
from lclr_torch.training.minibatches import Minibatches
from lclr_torch.training.terms import Terms, label_terms, working_set

NO_GOLD = (
    "trainer=indirect needs gold structures, and no example has one. Give alignments=edinburgh, "
    "or alignments=files alignments.train=FILE, or have your task's examples carry `gold`"
)


@dataclass(frozen=True, kw_only=True)
class Indirect(Alternating):
    """JLIS (Chang, Srikumar, Goldwasser and Roth, ICML 2010), minimised as `Alternating` does it.

    The objective gains gold_C · Σ ℓ(slack) over the examples with gold. It starts from the gold
    alone, and not from two-stage.

    Attributes:
        labels: False leaves the yes/no labels out, and so trains a plain structural SVM.
    """

    gold_C: float
    labels: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 < self.gold_C < inf:
            raise LCLRError(f"trainer.gold_C must be positive and finite, got {self.gold_C}")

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
        known = data.with_gold()
        if not known.n_examples:
            raise UnsupportedError(NO_GOLD)
        # A slack is never negative, so the logistic loss would not vanish on a right answer.
        gold_loss = hinge if loss is logistic else loss
        terms: list[Terms] = [GoldTerms.of(known, self.gold_C, gold_loss, model.layer)]
        if not observer.resumed:
            model.scorer.u.zero_()
            if self.labels:
                self.convex_step(model, terms, working_set(model, terms), rng)
        if self.labels:
            terms += label_terms(data, self.C, loss)
        self.minimise(model, terms, rng, observer)
