"""Chosen structures as linear functions of u, which is all that a convex step needs of them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import sparse
from torch import Tensor

from lclr_torch.learning.examples import Batch
from lclr_torch.learning.model import LCLR
from lclr_torch.nn.solution import Solution


class Structures(NamedTuple):
    """One structure for each example. It scores constant + u · features."""

    features: sparse.csr_array
    constant: np.ndarray
    proven: np.ndarray

    def scores(self, u: np.ndarray) -> np.ndarray:
        return self.constant + self.features @ u

    def plus(self, margin: float | np.ndarray) -> "Structures":
        return self._replace(constant=self.constant + margin)


def structures_of(model: LCLR, batch: Batch, found: Solution) -> Structures:
    constant, chosen = np.zeros(len(batch)), found.flat > 0
    if batch.fixed_scores is not None:
        constant += totals(batch, batch.fixed_scores.where(chosen, 0))
    if (anchor := model.anchored(batch).anchor) is not None:
        constant += totals(batch, anchor.scores.where(chosen, 0)) - anchor.best.numpy()
    features = model.scorer.structure_features(batch, found.flat)
    return Structures(features, constant / batch.size.numpy(), found.optimal.numpy())


def best_structures(model: LCLR, batches: Iterable[Batch]) -> Structures:
    return joined(structures_of(model, batch, model(batch)) for batch in batches)


def joined(structures: Iterable[Structures]) -> Structures:
    features, constants, proven = zip(*structures, strict=True)
    stacked = sparse.vstack(features, format="csr", dtype=np.float64)
    return Structures(stacked, np.concatenate(constants), np.concatenate(proven))


def totals(batch: Batch, flat: Tensor) -> np.ndarray:
    """The sum of each example's entries of a vector over the parts."""
    example = np.repeat(np.arange(len(batch)), np.diff(batch.spaces.offsets))
    return np.bincount(example, flat.numpy(), len(batch))
