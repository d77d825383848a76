"""What labelled examples add to the objective, in the form that `WorkingSet` takes."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from lclr_torch.errors import LCLRError
from lclr_torch.losses import Loss, hinge, logistic, squared_hinge
from lclr_torch.nn.model import LCLR
from lclr_torch.training import dual
from lclr_torch.training.minibatches import Minibatches
from lclr_torch.training.working_set import Rivals

_DUAL_LOSSES = {hinge: dual.HINGE, squared_hinge: dual.SQUARED_HINGE, logistic: dual.LOGISTIC}


@dataclass
class Terms:
    """A term for each example of `data`. Unless overridden, its anchor and its rival are empty."""

    data: Minibatches
    C: float
    loss: Loss

    def anchors(self, model: LCLR) -> sparse.csr_array:
        return self._empty(model)

    def rivals(self, model: LCLR) -> Rivals:
        count = self.data.n_examples
        return Rivals(self._empty(model), np.full(count, self._margin), np.ones(count, bool))

    @property
    def dual_loss(self) -> int:
        if self.loss not in _DUAL_LOSSES:
            raise LCLRError(f"there is no dual step for {self.loss}; use trainer=subgradient")
        return _DUAL_LOSSES[self.loss]

    @property
    def _margin(self) -> float:
        return 0.0 if self.loss is logistic else 1.0

    def _empty(self, model: LCLR) -> sparse.csr_array:
        return sparse.csr_array((self.data.n_examples, len(model.scorer.u)))


class Positives(Terms):
    def anchors(self, model: LCLR) -> sparse.csr_array:
        return best_structures(model, self.data).features


class Negatives(Terms):
    def rivals(self, model: LCLR) -> Rivals:
        return best_structures(model, self.data, margin=self._margin)


def label_terms(data: Minibatches, C: float, loss: Loss) -> list[Terms]:
    positives, negatives = data.by_label()
    return [Positives(positives, C, loss), Negatives(negatives, C, loss)]


def best_structures(model: LCLR, data: Minibatches, *, margin: float = 0.0) -> Rivals:
    """Φ(x, h) of each example at the model's h."""
    found = []
    for batch in data:
        best = model(batch)
        features = model.scorer.structure_features(batch, best.flat)
        found.append(Rivals(features, np.full(len(batch), margin), best.optimal.numpy(force=True)))
    return joined(found)


def joined(rivals: Iterable[Rivals]) -> Rivals:
    features, margins, proven = zip(*rivals, strict=True)
    stacked = sparse.vstack(features, format="csr", dtype=np.float64)
    return Rivals(stacked, np.concatenate(margins), np.concatenate(proven))
