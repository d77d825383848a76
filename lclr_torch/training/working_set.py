"""The cutting planes of a convex step: the structures met so far, and their duals.

Every term of the objective is C·ℓ(max over its rivals of (margin + u · Φ(rival)) − u · anchor). A
positive has an anchor, its fixed structure, and one empty rival. A negative has only rivals.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from lclr_torch.spaces.batch import offsets_of
from lclr_torch.training.dual import Dual, descend, measure

_PASSES_PER_CHECK = 8
_MOST_CHECKS = 250
_SETTLED = 1e-3  # a term whose gap is under this share of the mean sits out until the next check
_IDLE_LIMIT = 8  # how many times in a row a rival may end with α = 0 before it is dropped
_ROUNDING = 1e-4  # of a structure's score in float32, relative to the sizes of its addends


class Rivals(NamedTuple):
    """The structure that inference found for each term."""

    features: sparse.csr_array
    margin: np.ndarray
    proven: np.ndarray


class Bounds(NamedTuple):
    """The objective over the working set is at most `gap` above its minimum."""

    objective: float
    gap: float
    losses: np.ndarray


class WorkingSet:
    """Holds plain arrays only. Rivals are sorted by term.

    Args:
        C, loss: for each term, its weight and the `dual` module's number for its loss.
        anchors, rivals: the first of each, a row per term.
    """

    def __init__(
        self, C: np.ndarray, loss: np.ndarray, anchors: sparse.csr_array, rivals: Rivals
    ) -> None:
        self.C, self.loss, self.anchors = C, loss, anchors
        self.features, self.margin = rivals.features, rivals.margin
        self.term, self.alpha = np.arange(len(C)), np.zeros(len(C))
        self.idle = np.zeros(len(C), np.int64)

    def add(self, found: Rivals, u: np.ndarray) -> None:
        """Take in each of `found` that beats its term's rivals under u, and drop the idle."""
        scores, fresh = self.margin + self.features @ u, found.margin + found.features @ u
        firsts = self._firsts()[:-1]
        best = np.maximum.reduceat(scores, firsts)
        scale = np.maximum.reduceat(abs(self.features) @ abs(u), firsts) + abs(best) + 1
        if len(broken := np.flatnonzero(found.proven & (fresh < best - _ROUNDING * scale))):
            raise RuntimeError(
                f"inference is broken: an argmax scores {fresh[broken[0]]}, and an earlier "
                f"structure of the same example scores {best[broken[0]]}"
            )
        self.idle = np.where((self.alpha > 0) | (scores == best[self.term]), 0, self.idle + 1)
        kept, new = np.flatnonzero(self.idle < _IDLE_LIMIT), np.flatnonzero(fresh > best)
        term = np.concatenate([self.term[kept], new])
        order = np.argsort(term, kind="stable")
        stacked = sparse.vstack([self.features[kept], found.features[new]], format="csr")
        self.term, self.features = term[order], stacked[order]
        self.margin = np.concatenate([self.margin[kept], found.margin[new]])[order]
        self.alpha = np.pad(self.alpha[kept], (0, len(new)))[order]
        self.idle = np.pad(self.idle[kept], (0, len(new)))[order]

    def bounds(self, u: np.ndarray | None = None) -> Bounds:
        """At the weights that the duals give. At any other u, the gap means nothing."""
        dual = self._dual()
        return _bounds(dual if u is None else dual._replace(u=u))[0]

    def solve(self, tolerance: float, rng: np.random.Generator) -> np.ndarray:
        """Descend until the gap is within `tolerance` of the objective, and return u."""
        dual = self._dual()
        for _ in range(_MOST_CHECKS):
            bounds, gaps = _bounds(dual)
            if bounds.gap <= tolerance * bounds.objective:
                break
            unsettled = np.flatnonzero(gaps > _SETTLED * gaps.mean())
            for _ in range(_PASSES_PER_CHECK):
                descend(dual, rng.permutation(unsettled))
        return dual.u

    def _firsts(self) -> np.ndarray:
        return offsets_of(np.bincount(self.term))

    def _dual(self) -> Dual:
        """u is rebuilt from the duals each time, so the anchors may change between calls."""
        z = self.anchors[self.term] - self.features
        z.sort_indices()
        rows = z.indptr.astype(np.int64), z.indices.astype(np.int32), z.data
        squared_norm, u = z.power(2).sum(axis=1), self.alpha @ z
        return Dual(
            *rows, squared_norm, self.margin, self.alpha, self._firsts(), self.C, self.loss, u
        )


def _bounds(dual: Dual) -> tuple[Bounds, np.ndarray]:
    losses, gaps = measure(dual)
    return Bounds(float(dual.u @ dual.u / 2 + dual.C @ losses), float(gaps.sum()), losses), gaps
