"""What labelled examples add to the objective, in the form that `WorkingSet` takes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse

from lclr_torch.learning.learners.structures import Structures, best_structures, joined
from lclr_torch.learning.learners.working_set import WorkingSet
from lclr_torch.learning.losses.loss import DualForm
from lclr_torch.learning.minibatches import Minibatches
from lclr_torch.learning.model import LCLR


@dataclass(frozen=True)
class Terms:
    """A term for each example of `data`. Unless overridden, its target and its rival are empty."""

    data: Minibatches
    C: float
    loss: DualForm

    def targets(self, model: LCLR) -> Structures:
        return self._empty(model)

    def rivals(self, model: LCLR) -> Structures:
        return self._empty(model).plus(self.loss.margin)

    def _empty(self, model: LCLR) -> Structures:
        count = self.data.n_examples
        features = sparse.csr_array((count, len(model.scorer.u)))
        return Structures(features, np.zeros(count), np.ones(count, bool))


class Positives(Terms):
    def targets(self, model: LCLR) -> Structures:
        return best_structures(model, self.data)


class Negatives(Terms):
    def rivals(self, model: LCLR) -> Structures:
        return best_structures(model, self.data).plus(self.loss.margin)


def label_terms(data: Minibatches, C: float, loss: DualForm) -> list[Terms]:
    positives, negatives = data.by_label()
    return [Positives(positives, C, loss), Negatives(negatives, C, loss)]


@torch.no_grad()
def targets_of(model: LCLR, terms: Sequence[Terms]) -> Structures:
    return joined(some.targets(model) for some in terms)


@torch.no_grad()
def rivals_of(model: LCLR, terms: Sequence[Terms]) -> Structures:
    return joined(some.rivals(model) for some in terms)


def working_set(model: LCLR, terms: Sequence[Terms]) -> WorkingSet:
    """Each term with the target and the rival that the model now gives it."""
    counts = [some.data.n_examples for some in terms]
    C = np.repeat([float(some.C) for some in terms], counts)
    loss = np.repeat(np.array([some.loss[1:] for some in terms], np.float64), counts, axis=0)
    return WorkingSet(C, loss, targets_of(model, terms), rivals_of(model, terms))
