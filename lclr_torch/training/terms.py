"""What labelled examples add to the objective, in the form that `WorkingSet` takes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from lclr_torch.losses import Loss, hinge, logistic, squared_hinge
from lclr_torch.nn.model import LCLR
from lclr_torch.training import dual
from lclr_torch.training.minibatches import Minibatches
from lclr_torch.training.structures import Structures, best_structures, joined
from lclr_torch.training.working_set import WorkingSet

_DUAL_LOSSES: dict[Loss, int] = {
    hinge: dual.HINGE,
    squared_hinge: dual.SQUARED_HINGE,
    logistic: dual.LOGISTIC,
}


@dataclass(frozen=True)
class Terms:
    """A term for each example of `data`. Unless overridden, its anchor and its rival are empty."""

    data: Minibatches
    C: float
    loss: Loss

    def anchors(self, model: LCLR) -> Structures:
        return self._empty(model)

    def rivals(self, model: LCLR) -> Structures:
        return self._empty(model).plus(self.margin)

    @property
    def margin(self) -> float:
        return 0.0 if self.loss is logistic else 1.0

    def _empty(self, model: LCLR) -> Structures:
        count = self.data.n_examples
        features = sparse.csr_array((count, len(model.scorer.u)))
        return Structures(features, np.zeros(count), np.ones(count, bool))


class Positives(Terms):
    def anchors(self, model: LCLR) -> Structures:
        return best_structures(model, self.data)


class Negatives(Terms):
    def rivals(self, model: LCLR) -> Structures:
        return best_structures(model, self.data).plus(self.margin)


def label_terms(data: Minibatches, C: float, loss: Loss) -> list[Terms]:
    positives, negatives = data.by_label()
    return [Positives(positives, C, loss), Negatives(negatives, C, loss)]


def anchors_of(model: LCLR, terms: Sequence[Terms]) -> Structures:
    return joined(some.anchors(model) for some in terms)


def rivals_of(model: LCLR, terms: Sequence[Terms]) -> Structures:
    return joined(some.rivals(model) for some in terms)


def working_set(model: LCLR, terms: Sequence[Terms]) -> WorkingSet:
    """Each term with the anchor and the rival that the model now gives it."""
    counts = [some.data.n_examples for some in terms]
    C = np.repeat([float(some.C) for some in terms], counts)
    loss = np.repeat([_DUAL_LOSSES[some.loss] for some in terms], counts)
    return WorkingSet(C, loss, anchors_of(model, terms), rivals_of(model, terms))
