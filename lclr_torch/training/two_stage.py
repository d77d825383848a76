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


@torch.no_grad()
def fit_two_stage(
    model: TwoStage, data: Minibatches, loss: Loss, *, C: float, rng: np.random.Generator
) -> None:
    """Set the weights of `model.scorer` to the minimum of the objective with every h fixed."""
    features, labels = [], []
    for batch in data:
        features.append(model.scorer.structure_features(batch, model.align(batch).flat))
        labels.append(np.asarray(batch.label))
    phi = sparse.vstack(features, format="csr")
    phi.indices, phi.indptr = sparse.safely_cast_index_arrays(phi)  # liblinear counts in int32

    classifier = _classifier(loss, C, seed=int(rng.integers(2**31)))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        classifier.fit(phi, np.concatenate(labels))
    if np.max(classifier.n_iter_) >= _MAX_PASSES:
        log.warning("two-stage stopped short of its optimum; a lower trainer.two_stage_C helps")
    model.scorer.u.copy_(torch.from_numpy(classifier.coef_[0]))


def _classifier(loss: Loss, C: float, seed: int) -> Any:
    # The bias is a feature, regularised like the others, so there is no intercept.
    shared = {"C": C, "fit_intercept": False, "max_iter": _MAX_PASSES, "random_state": seed}
    if loss is logistic:
        return LogisticRegression(solver="liblinear", **shared)
    return LinearSVC(loss=loss.__name__, dual=True, tol=0.01 if loss is hinge else 1e-3, **shared)
