"""The cutting planes of a convex step: the structures met so far, and their duals."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy import sparse

from lclr_torch.learning.learners.dual import Dual, measure, objective, solve
from lclr_torch.learning.learners.learner import State
from lclr_torch.learning.learners.slacks import Planes, Slacks
from lclr_torch.learning.model import LCLR
from lclr_torch.learning.problem import EpochLoss, finite
from lclr_torch.nn.transfers import as_float64
from lclr_torch.spaces.batch import offsets_of

_PER_RIVAL = "constant", "term", "alpha", "idle"
_IDLE_LIMIT = 8  # how many times in a row a rival may end with α = 0 before it is dropped
_ROUNDING = 1e-4  # of a structure's score in float32, relative to the sizes of its addends


class WorkingSet:
    """Each slack is a term. It starts with the target and the rival that the model now gives it.

    Rivals are sorted by term.

    Attributes:
        C, loss: for each term, its weight and its loss as `Dual` holds it.
    """

    def __init__(self, model: LCLR, slacks: Sequence[Slacks]) -> None:
        self.model, self.slacks = model, slacks
        counts = [some.data.n_examples for some in slacks]
        self.C = np.repeat([float(some.C) for some in slacks], counts)
        self.loss = np.repeat(np.array([some.loss[1:] for some in slacks], float), counts, axis=0)
        self.fix_targets()
        self.features, self.constant, _ = self._best_rivals()
        self.term, self.alpha = np.arange(sum(counts)), np.zeros(sum(counts))
        self.idle = np.zeros(sum(counts), np.int64)

    @torch.no_grad()
    def fix_targets(self) -> None:
        """To those that are best under the model's present weights."""
        self.targets = Planes.joined(p for some in self.slacks for p in some.targets(self.model))

    @torch.no_grad()
    def solve(self, tolerance: float, rng: np.random.Generator) -> np.ndarray:
        """Descend until `gap` is within `tolerance`. The model gets u, rounded to its dtype."""
        solve(dual := self._dual(), tolerance, rng)
        finite(self.model.scorer.u.copy_(torch.from_numpy(dual.u)).sum())
        return dual.u

    def cut(self, tolerance: float, rng: np.random.Generator) -> None:
        """Solve, take in each fresh rival that beats its term's others, and drop the idle."""
        u, found = self.solve(tolerance, rng), self._best_rivals()
        scores, fresh = self.constant + self.features @ u, found.constant + found.features @ u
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

    def gap(self) -> float:
        """The most that the objective at the duals' u exceeds its minimum, as a share of it."""
        dual = self._dual()
        losses, gaps = measure(dual)
        return float(gaps.sum()) / (objective(dual, losses) or 1.0)

    def measure(self) -> EpochLoss:
        """The true objective at the model's u, if targets and rivals were found under it."""
        dual = self._dual()._replace(u=as_float64(self.model.scorer.u))
        losses = measure(dual)[0]
        return EpochLoss(objective(dual, losses), float(losses.mean()))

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
        rivals = self.features != other.features
        return rivals.nnz == 0 and (self.targets.features != other.targets.features).nnz == 0

    @torch.no_grad()
    def _best_rivals(self) -> Planes:
        return Planes.joined(p for some in self.slacks for p in some.rivals(self.model))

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
