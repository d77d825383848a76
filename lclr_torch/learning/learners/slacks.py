"""The terms of the objective as a convex step takes them: C·ℓ(slack) for each example.

A slack is the score of the best rival, which includes the margin, less that of the target. A
positive has a target, its fixed structure, and one empty rival. A negative has only rivals.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from torch import Tensor

from lclr_torch.learning.examples import Batch
from lclr_torch.learning.losses.loss import DualForm
from lclr_torch.learning.minibatches import Minibatches
from lclr_torch.learning.model import LCLR
from lclr_torch.nn.by_example import sum_by_example
from lclr_torch.nn.solution import Solution


class Planes(NamedTuple):
    """A chosen structure for each example, as a function of u: constant + u · features."""

    features: sparse.csr_array
    constant: np.ndarray
    proven: np.ndarray

    @staticmethod
    def of(model: LCLR, batch: Batch, found: Solution) -> "Planes":
        def total(scores: Tensor) -> np.ndarray:
            return sum_by_example(scores.double().where(found.parts, 0), batch.spaces).numpy()

        constant = np.zeros(len(batch))
        if batch.fixed_scores is not None:
            constant += total(batch.fixed_scores)
        if (anchor := model.anchored(batch).anchor) is not None:
            constant += total(anchor.scores) - anchor.best.numpy()
        features = model.scorer.structure_features(batch, found.flat)
        return Planes(features, constant / batch.size.numpy(), found.optimal.numpy())

    @staticmethod
    def joined(planes: Iterable["Planes"]) -> "Planes":
        features, constants, proven = zip(*planes, strict=True)
        stacked = sparse.vstack(features, format="csr", dtype=np.float64)
        return Planes(stacked, np.concatenate(constants), np.concatenate(proven))

    def plus(self, margin: float | np.ndarray) -> "Planes":
        return self._replace(constant=self.constant + margin)


@dataclass(frozen=True)
class Slacks:
    """One for each example of `data`. Unless overridden, its target and its rival are empty."""

    data: Minibatches
    C: float
    loss: DualForm

    def targets(self, model: LCLR) -> Iterator[Planes]:
        yield self._empty(model)

    def rivals(self, model: LCLR) -> Iterator[Planes]:
        yield self._empty(model).plus(self.loss.margin)

    def _empty(self, model: LCLR) -> Planes:
        count = self.data.n_examples
        features = sparse.csr_array((count, len(model.scorer.u)))
        return Planes(features, np.zeros(count), np.ones(count, bool))


class Positives(Slacks):
    def targets(self, model: LCLR) -> Iterator[Planes]:
        for batch in self.data:
            yield Planes.of(model, batch, model(batch))


class Negatives(Slacks):
    def rivals(self, model: LCLR) -> Iterator[Planes]:
        for batch in self.data:
            yield Planes.of(model, batch, model(batch)).plus(self.loss.margin)
