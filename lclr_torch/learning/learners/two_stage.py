"""The two-stage learner: fix every h by the heuristic, then fit an ordinary linear model."""

import logging
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import torch
from scipy import optimize, sparse
from sklearn.exceptions import ConvergenceWarning
from torch import Tensor

from lclr_torch.errors import UnsupportedError
from lclr_torch.learning.learners.learner import Learner, State
from lclr_torch.learning.losses.loss import Loss
from lclr_torch.learning.losses.regularised import half_squared_norm, regularised
from lclr_torch.learning.minibatches import Minibatches
from lclr_torch.learning.models.spec import ModelSpec
from lclr_torch.learning.models.two_stage import TwoStageSpec
from lclr_torch.learning.problem import EpochLoss
from lclr_torch.learning.temperature import best_bias

log = logging.getLogger(__name__)
_MAX_PASSES = 10_000
_MINING_ROUNDS = 2
_MOST_ENTRIES = 50_000_000  # of Φ, which liblinear needs in memory: about 2 GB with its copies
_STOPPED_SHORT = "two-stage stopped short of its optimum; a lower trainer.two_stage_C helps"


@dataclass(kw_only=True, eq=False)
class TwoStageLearner(Learner):
    """Sets the weights to the minimum of the objective with every h fixed, in one step.

    If the task mines negatives, it adds those that its last fit finds hard, and fits again.
    """

    epochs: int = field(default=1, init=False)
    ties: str = "solver"

    name = "two_stage"
    needs_linear_model: ClassVar = True
    mines_between_epochs: ClassVar = False
    takes_temperature: ClassVar = False
    allows_ranks: ClassVar = True
    _fitted = False

    def spec_for(self, chosen: ModelSpec) -> ModelSpec:
        return TwoStageSpec(ties=self.ties)

    def check_loss(self, loss: Loss) -> None:
        if all(kind.is_answer for kind in loss.label_kinds):
            raise UnsupportedError(
                "trainer=two_stage fixes each structure, and with it the answer; "
                "use trainer=subgradient"
            )

    def steps(self) -> Sequence[int]:
        return [0]

    def step(self, number: int) -> None:
        problem, data = self.problem, self.problem.data
        self._fit(data)
        if problem.mine:
            given = set(map(id, data.rows))
            for _ in range(_MINING_ROUNDS):
                mined = [r for r in problem.mine(problem.model, problem.rng) if id(r) not in given]
                self._fit(data := data.with_rows(mined, problem.rng))
        self._fitted = True

    def measure(self) -> EpochLoss | None:
        return super().measure() if self._fitted else None

    def load_state_dict(self, state: State) -> None:
        self._fitted = True  # nothing is saved before the fit

    def _fit(self, data: Minibatches) -> None:
        seed, u = int(self.problem.rng.integers(2**31)), None
        if shares := data.group.gather(self._own_features(data)):
            features, places = zip(*shares, strict=True)
            phi = sparse.vstack(features, format="csr")[np.argsort(np.concatenate(places))]
            del shares, features
            targets = data.targets[: phi.shape[0]]
            if data.sets is None:
                u = self._minimum(phi, targets, seed)
            else:
                u = self._within_sets(phi, targets, data.sets[: len(targets)])
        self.problem.model.scorer.load_state_dict({"u": torch.from_numpy(data.group.broadcast(u))})

    @torch.no_grad()
    def _own_features(self, data: Minibatches) -> tuple[sparse.csr_array, np.ndarray]:
        """Φ(x, h) of this rank's examples, and their places in the order of all minibatches."""
        model: Any = self.problem.model
        features, places, taken, entries = [], [], 0, 0.0
        for number, batch in enumerate(data):
            share = data.share(number)
            phi = model.scorer.structure_features(batch, model.align(batch).flat)
            features.append(phi[: len(share)])
            places.append(taken + share)
            taken += data.size_of(number)
            entries += data.group.all_sum(features[-1].nnz)
            if entries > _MOST_ENTRIES and taken < data.n_examples:
                log.warning(
                    "to fit in memory, two-stage is trained on %d of the %d examples",
                    *(taken, data.n_examples),
                )
                break
        return sparse.vstack(features, format="csr"), np.concatenate(places)

    def _minimum(self, phi: sparse.csr_array, targets: np.ndarray, seed: int) -> np.ndarray:
        # The bias is a feature, regularised like the others, so there is no intercept.
        options = {"fit_intercept": False, "max_iter": _MAX_PASSES, "random_state": seed}
        classifier = self.problem.loss.classifier(C=self.C, **options)
        if classifier is None or targets.dtype != bool:
            return self._by_lbfgs(phi, lambda f: self.problem.loss(f, torch.from_numpy(targets)))
        phi.indices, phi.indptr = sparse.safely_cast_index_arrays(phi)  # liblinear counts in int32
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            classifier.fit(phi, targets)
        if np.max(classifier.n_iter_) >= _MAX_PASSES:
            log.warning(_STOPPED_SHORT)
        return classifier.coef_[0]

    def _within_sets(
        self, phi: sparse.csr_array, targets: np.ndarray, sets: np.ndarray
    ) -> np.ndarray:
        loss, labels, numbers = self.problem.loss, torch.tensor(targets), torch.tensor(sets)
        u = self._by_lbfgs(phi, lambda f: loss(loss._compared(f, labels, numbers), labels))
        u[-1] += best_bias(loss, torch.from_numpy(phi @ u), labels).item()
        return u

    @torch.enable_grad()
    def _by_lbfgs(self, phi: sparse.csr_array, losses: Callable[[Tensor], Tensor]) -> np.ndarray:
        """For any loss. Where it has kinks, as a hinge does, this ends near the minimum."""
        shape, phi = self.problem.model.scorer.u.shape, phi.astype(np.float64)

        def value_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
            u = flat.reshape(shape)
            f = torch.from_numpy(phi @ u).requires_grad_()
            value = regularised(half_squared_norm(u), losses(f), self.C)
            [slopes] = torch.autograd.grad(value, f)
            return value.item(), (u + phi.T @ slopes.numpy()).ravel()

        limits = {"maxiter": _MAX_PASSES, "maxls": 50, "ftol": 1e-9}
        found = optimize.minimize(
            value_and_gradient, np.zeros(shape).ravel(), jac=True, method="L-BFGS-B", options=limits
        )
        if found.status == 1:
            log.warning(_STOPPED_SHORT)
        return found.x.reshape(shape)
