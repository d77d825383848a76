"""The two-stage learner: fix every h by the heuristic, then fit an ordinary linear classifier."""

import logging
import warnings
from typing import Any

import numpy as np
import torch
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from lclr_torch.losses import Loss, hinge, logistic
from lclr_torch.nn.model import TwoStage
from lclr_torch.training.minibatches import Minibatches

log = logging.getLogger(__name__)
_MAX_PASSES = 10_000
_MOST_ENTRIES = 50_000_000  # of Φ, which liblinear needs in memory: about 2 GB with its copies


@torch.no_grad()
def fit_two_stage(
    model: TwoStage, data: Minibatches, loss: Loss, *, C: float, rng: np.random.Generator
) -> None:
    """Set the weights of `model.scorer` to the minimum of the objective with every h fixed."""
    classifier, u = _classifier(loss, C, seed=int(rng.integers(2**31))), None
    if shares := data.team.gathered(_own_features(model, data)):
        features, places = zip(*shares, strict=True)
        phi = sparse.vstack(features, format="csr")[np.argsort(np.concatenate(places))]
        del shares, features
        phi.indices, phi.indptr = sparse.safely_cast_index_arrays(phi)  # liblinear counts in int32
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            classifier.fit(phi, data.labels[: phi.shape[0]])
        if np.max(classifier.n_iter_) >= _MAX_PASSES:
            log.warning("two-stage stopped short of its optimum; a lower trainer.two_stage_C helps")
        u = torch.from_numpy(classifier.coef_[0])
    model.scorer.load_state_dict({"u": data.team.agreed(u)})


def _own_features(model: TwoStage, data: Minibatches) -> tuple[sparse.csr_array, np.ndarray]:
    """Φ(x, h) of this rank's examples, and their places in the order of all minibatches."""
    features, places, taken, entries = [], [], 0, 0.0
    for number, batch in enumerate(data):
        own = data.own(number)
        phi = model.scorer.structure_features(batch, model.align(batch).flat)
        features.append(phi[: len(own)])
        places.append(taken + own)
        taken += len(data.groups[number])
        entries += data.team.total(features[-1].nnz)
        if entries > _MOST_ENTRIES and taken < data.n_examples:
            log.warning("two-stage has room for %d of the %d examples", taken, data.n_examples)
            break
    return sparse.vstack(features, format="csr"), np.concatenate(places)


def _classifier(loss: Loss, C: float, seed: int) -> Any:
    # The bias is a feature, regularised like the others, so there is no intercept.
    shared = {"C": C, "fit_intercept": False, "max_iter": _MAX_PASSES, "random_state": seed}
    if loss is logistic:
        return LogisticRegression(solver="liblinear", **shared)
    return LinearSVC(loss=loss.__name__, dual=True, tol=0.01 if loss is hinge else 1e-3, **shared)
