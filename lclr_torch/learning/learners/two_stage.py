"""The two-stage learner: fix every h by the heuristic, then fit an ordinary linear model."""

import logging
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np
import torch
from scipy import optimize, sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.extmath import row_norms
from sklearn.utils.sparsefuncs import inplace_row_scale
from torch import Tensor

from lclr_torch.data.rows import Row
from lclr_torch.errors import UnsupportedError
from lclr_torch.learning.learners import dual
from lclr_torch.learning.learners.learner import Learner, State
from lclr_torch.learning.losses.loss import DualForm, Loss
from lclr_torch.learning.losses.regularised import half_squared_norm, regularised
from lclr_torch.learning.minibatches import Minibatches
from lclr_torch.learning.models.spec import ModelSpec
from lclr_torch.learning.models.two_stage import TwoStageSpec
from lclr_torch.learning.problem import EpochLoss
from lclr_torch.learning.temperature import best_bias

log = logging.getLogger(__name__)
_MAX_PASSES = 10_000
_MINING_ROUNDS = 2
_MOST_FOR_LIBLINEAR = 10_000_000  # entries of Φ, of which it makes copies of 28 bytes each
_DUALITY_GAP = 1e-4  # as a share of the objective
_STOPPED_SHORT = "two-stage stopped short of its optimum; a lower trainer.two_stage_C helps"


@dataclass(kw_only=True, eq=False)
class TwoStageLearner(Learner):
    """Sets the weights to the minimum of the objective with every h fixed, in one step.

    If the task mines negatives, it adds those that its last fit finds hard, and fits again.
    """

    epochs: int = field(default=1, init=False)
    gold_weight: float = field(default=0.0, init=False)

    name = "two_stage"
    needs_linear_model: ClassVar = True
    mines_between_epochs: ClassVar = False
    takes_temperature: ClassVar = False
    allows_ranks: ClassVar = True
    sets_bias: ClassVar = True
    _fitted = False

    def spec_for(self, chosen: ModelSpec) -> ModelSpec:
        return TwoStageSpec()

    def check_loss(self, loss: Loss) -> None:
        if not any(kind.from_score for kind in loss.label_kinds):
            raise UnsupportedError(
                "trainer=two_stage fixes each structure, and with it the answer; "
                "use trainer=subgradient"
            )

    def steps(self) -> Sequence[int]:
        return [0]

    def step(self, number: int) -> None:
        problem, data = self.problem, self.problem.data
        rows, phi = list(data.dealt()), self._features(data)
        self._fit(phi, rows)
        if problem.mine:
            data.use(data.rows)  # the epochs mine too, and so have little use for its cache
            given = set(map(id, rows))
            for _ in range(_MINING_ROUNDS):
                mined = [r for r in problem.mine(problem.model, problem.rng) if id(r) not in given]
                more = replace(data.of(mined), cache_bytes=0)
                rows, phi = rows + mined, sparse.vstack([phi, self._features(more)], format="csr")
                self._fit(phi, rows)
        self._fitted = True

    def measure(self) -> EpochLoss | None:
        return super().measure() if self._fitted else None

    def load_state_dict(self, state: State) -> None:
        self._fitted = True  # nothing is saved before the fit

    @torch.no_grad()
    def _features(self, data: Minibatches) -> sparse.csr_array:
        """Φ(x, h) of the examples as they are dealt, in 8 bytes an entry. Only rank 0 gets any."""
        model: Any = self.problem.model
        blocks = [sparse.csr_array((0, len(model.scorer.u)), dtype=np.float32)]
        for number, batch in enumerate(data):
            share = data.share(number)
            phi = model.scorer.structure_features(batch, model.align(batch).flat)[: len(share)]
            if shares := data.group.gather((phi.astype(np.float32), share)):
                features, places = zip(*shares, strict=True)
                phi = sparse.vstack(features, format="csr")[np.argsort(np.concatenate(places))]
                phi.indices, phi.indptr = sparse.safely_cast_index_arrays(phi)
                blocks.append(phi)
        return sparse.vstack(blocks, format="csr")

    def _fit(self, phi: sparse.csr_array, rows: Sequence[Row]) -> None:
        seed, group = int(self.problem.rng.integers(2**31)), self.problem.data.group
        u = group.on_rank_zero(lambda: self._minimum(phi, rows, seed))
        self.problem.model.scorer.load_state_dict({"u": torch.from_numpy(u)})

    def _minimum(self, phi: sparse.csr_array, rows: Sequence[Row], seed: int) -> np.ndarray:
        data, loss = self.problem.data, self.problem.loss
        targets = data.label_kind.targets([row.label for row in rows])
        labels = torch.from_numpy(targets)
        if data.sets_of is not None:
            sets = torch.tensor(data.sets_of(rows))
            u = self._by_lbfgs(phi, lambda f: loss(f, labels, sets))  # type: ignore[call-arg]
            u[-1] += best_bias(loss, torch.from_numpy(phi @ u), labels).item()
            return u
        if targets.dtype == bool and loss.dual and phi.nnz > _MOST_FOR_LIBLINEAR:
            return self._by_dual_descent(phi, targets, loss.dual, seed)
        # The bias is a feature, regularised like the others, so there is no intercept.
        options = {"fit_intercept": False, "max_iter": _MAX_PASSES, "random_state": seed}
        classifier = loss.classifier(C=self.C, **options)
        if classifier is None or targets.dtype != bool:
            return self._by_lbfgs(phi, lambda f: loss(f, labels))
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            classifier.fit(phi, targets)
        if np.max(classifier.n_iter_) >= _MAX_PASSES:
            log.warning(_STOPPED_SHORT)
        return classifier.coef_[0]

    def _by_dual_descent(
        self, phi: sparse.csr_array, is_yes: np.ndarray, loss: DualForm, seed: int
    ) -> np.ndarray:
        """As liblinear, but with no copy of Φ. Each example is a term with the one member y·Φ."""
        (count, width), signs = phi.shape, np.where(is_yes, np.int8(1), np.int8(-1))
        problem = dual.Dual(
            start=phi.indptr,
            column=phi.indices,
            value=phi.data,
            squared_norm=row_norms(phi, squared=True),
            margin=np.full(count, float(loss.margin)),
            alpha=np.zeros(count),
            first=np.arange(count + 1),
            C=np.full(count, float(self.C)),
            loss=np.full((count, 3), [loss.bound, loss.quadratic, loss.entropy], float),
            u=np.zeros(width),
        )
        inplace_row_scale(phi, signs)
        if not dual.solve(problem, _DUALITY_GAP, np.random.default_rng(seed)):
            log.warning(_STOPPED_SHORT)
        inplace_row_scale(phi, signs)
        return problem.u

    @torch.enable_grad()
    def _by_lbfgs(self, phi: sparse.csr_array, losses: Callable[[Tensor], Tensor]) -> np.ndarray:
        """For any loss. Where it has kinks, as a hinge does, this ends near the minimum."""
        shape = self.problem.model.scorer.u.shape
        phi = sparse.csr_array(phi, dtype=np.float64)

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
