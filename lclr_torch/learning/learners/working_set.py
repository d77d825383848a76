"""The cutting planes of a convex step: the structures met so far, and their duals.

Every term of the objective is C·ℓ(the score of its best rival − the score of its target), and a
rival's score includes the margin. A positive has a target, its fixed structure, and one empty
rival. A negative has only rivals.
"""

import numpy as np
from scipy import sparse
from torch import Tensor

from lclr_torch.learning.learners.dual import Dual, descend, measure
from lclr_torch.learning.learners.learner import State
from lclr_torch.learning.learners.structures import Structures
from lclr_torch.learning.losses.regularised import half_squared_norm, regularised
from lclr_torch.learning.problem import EpochLoss
from lclr_torch.nn.transfers import as_float64
from lclr_torch.spaces.batch import offsets_of

_PER_RIVAL = "constant", "term", "alpha", "idle"
_PASSES_PER_CHECK = 8
_MOST_CHECKS = 250
_SETTLED = 1e-3  # a term whose gap is under this share of the mean sits out until the next check
_IDLE_LIMIT = 8  # how many times in a row a rival may end with α = 0 before it is dropped
_ROUNDING = 1e-4  # of a structure's score in float32, relative to the sizes of its addends


class WorkingSet:
    """Holds plain arrays only. Rivals are sorted by term.

    Args:
        C, loss: for each term, its weight and its loss as `Dual` holds it.
        targets, rivals: the first of each, one for each term. `targets` may be set again.
    """

    def __init__(
        self, C: np.ndarray, loss: np.ndarray, targets: Structures, rivals: Structures
    ) -> None:
        self.C, self.loss, self.targets = C, loss, targets
        self.features, self.constant = rivals.features, rivals.constant
        self.term, self.alpha = np.arange(len(C)), np.zeros(len(C))
        self.idle = np.zeros(len(C), np.int64)

    def add(self, found: Structures, u: np.ndarray) -> None:
        """Take in each of `found` that beats its term's rivals under u, and drop the idle."""
        scores, fresh = self.constant + self.features @ u, found.scores(u)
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
        self.constant = np.concatenate([self.constant[kept], found.constant[new]])[order]
        self.alpha = np.pad(self.alpha[kept], (0, len(new)))[order]
        self.idle = np.pad(self.idle[kept], (0, len(new)))[order]

    def solve(self, tolerance: float, rng: np.random.Generator) -> np.ndarray:
        """Descend until `gap` is within `tolerance`, and return u."""
        dual = self._dual()
        for _ in range(_MOST_CHECKS):
            losses, gaps = measure(dual)
            if gaps.sum() <= tolerance * _objective(dual, losses):
                break
            unsettled = np.flatnonzero(gaps > _SETTLED * gaps.mean())
            for _ in range(_PASSES_PER_CHECK):
                descend(dual, rng.permutation(unsettled))
        return dual.u

    def gap(self) -> float:
        """The most that the objective at the duals' u exceeds its minimum, as a share of it."""
        dual = self._dual()
        losses, gaps = measure(dual)
        return float(gaps.sum()) / (_objective(dual, losses) or 1.0)

    def measure(self, u: Tensor) -> EpochLoss:
        """The true objective at u, if targets and rivals were both found under it."""
        dual = self._dual()._replace(u=as_float64(u))
        losses = measure(dual)[0]
        return EpochLoss(_objective(dual, losses), float(losses.mean()))

    def state_dict(self) -> State:
        """The rivals and their duals. The targets follow from the weights."""
        rivals = self.features.data, self.features.indices, self.features.indptr
        return {"features": rivals} | {name: getattr(self, name) for name in _PER_RIVAL}

    def load_state_dict(self, state: State) -> None:
        shape = len(state["term"]), self.features.shape[1]
        self.features = sparse.csr_array(state["features"], shape)
        for name in _PER_RIVAL:
            setattr(self, name, state[name])

    def holds_the_same_as(self, other: "WorkingSet") -> bool:
        pairs = (self.features, other.features), (self.targets.features, other.targets.features)
        return all((mine != theirs).nnz == 0 for mine, theirs in pairs)

    def _firsts(self) -> np.ndarray:
        return offsets_of(np.bincount(self.term))

    def _dual(self) -> Dual:
        """u is rebuilt from the duals each time, so the targets may change between calls."""
        z = self.targets.features[self.term] - self.features
        z.sort_indices()
        return Dual(
            start=z.indptr.astype(np.int64),
            column=z.indices.astype(np.int32),
            value=z.data,
            squared_norm=z.power(2).sum(axis=1),
            margin=self.constant - self.targets.constant[self.term],
            alpha=self.alpha,
            first=self._firsts(),
            C=self.C,
            loss=self.loss,
            u=self.alpha @ z,
        )


def _objective(dual: Dual, losses: np.ndarray) -> float:
    return float(regularised(half_squared_norm(dual.u), losses, dual.C))
