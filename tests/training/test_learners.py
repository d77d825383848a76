from dataclasses import replace
from functools import partial

import cvxpy as cp
import numpy as np
import pytest
import torch

import lclr_torch as lclr
from lclr_torch.data.rows import Row
from lclr_torch.learning.learners.subgradient import Subgradient
from lclr_torch.learning.learners.two_stage import TwoStageLearner
from lclr_torch.learning.minibatches import Minibatches
from lclr_torch.learning.models.linear import LinearSpec
from lclr_torch.learning.models.two_stage import TwoStage
from lclr_torch.learning.models.weights import zero_scorer
from lclr_torch.learning.problem import TrainingProblem
from tests.samples import TwoPeaks, two_peaks_rows
from tests.training.problems import CVXPY_LOSSES, LOSSES, rounds

TASK, ROWS, C = TwoPeaks(), two_peaks_rows(40), 0.5


def batches(**options):
    rows, rng = [Row(x, bool(label)) for x, label in ROWS], np.random.default_rng(0)
    return Minibatches(rows, TASK.encode, batch_size=15, rng=rng, **options)


def optimum(loss):
    """While the one weight is positive every argmax is fixed, so the problem is convex."""
    phi = np.array([[max(x[i] + x[j] for j in range(5) for i in range(j - 1)), 1] for x, _ in ROWS])
    y, u = np.array([1 if label else -1 for _, label in ROWS]), cp.Variable(2)
    losses = CVXPY_LOSSES[loss](-cp.multiply(y, phi @ u))
    return cp.Problem(cp.Minimize(cp.sum_squares(u) / 2 + C * cp.sum(losses))).solve(cp.CLARABEL)


def positive_scorer():
    scorer = zero_scorer(TASK)
    scorer.load_state_dict({"u": torch.tensor([0.5, 0.0])})
    return scorer


@pytest.mark.parametrize("loss", LOSSES)
def test_two_stage_reaches_cvxpys_optimum(loss):
    model = TwoStage(zero_scorer(TASK), positive_scorer(), lclr.ILPLayer())
    [(reached, _)] = rounds(TwoStageLearner(C=C), model, batches(), loss)
    assert reached == pytest.approx(optimum(loss), rel=2e-3)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.slow
def test_subgradient_steps_reach_cvxpys_optimum(loss):
    learner = Subgradient(
        C=C,
        epochs=40,
        optimizer=partial(torch.optim.Adam, lr=0.1),
        schedule=partial(torch.optim.lr_scheduler.CosineAnnealingLR, T_max=40),
    )
    reached, _ = rounds(learner, lclr.LCLR(positive_scorer()), batches(), loss)[-1]
    assert reached == pytest.approx(optimum(loss), rel=5e-3)


def gradient_under(loss):
    model = lclr.LCLR(positive_scorer())
    TrainingProblem(model, LinearSpec(), batches(), loss, C, np.random.default_rng(0)).backward(0)
    return model.scorer.u.grad


def test_a_loss_may_be_of_the_value_or_of_the_model_and_the_batch():
    class OfValue(lclr.extend.Loss):
        def __call__(self, value, label):
            return lclr.losses.logistic(value, label)

    class OfBatch(lclr.extend.Loss):
        def of_batch(self, model, batch):
            return lclr.losses.logistic(model(batch).value, batch.label)

    assert gradient_under(OfValue()).equal(gradient_under(OfBatch()))
    with pytest.raises(lclr.LCLRError, match="Loss must write __call__"):
        gradient_under(lclr.extend.Loss())


def test_a_line_search_gets_fresh_gradients():
    learner = Subgradient(
        C=C, epochs=3, optimizer=partial(torch.optim.LBFGS, line_search_fn="strong_wolfe")
    )
    data = replace(batches(), batch_size=len(ROWS))
    reached, _ = rounds(learner, lclr.LCLR(positive_scorer()), data, "logistic")[-1]
    assert reached == pytest.approx(optimum("logistic"), rel=1e-3)


def test_batches_past_the_cache_are_encoded_again():
    data = batches(cache_bytes=1)
    assert data[0] is data[0]
    assert data[1] is not data[1]
    assert data[1].features["pick"].equal(data[1].features["pick"])
    assert sum(map(len, data)) == len(ROWS)
