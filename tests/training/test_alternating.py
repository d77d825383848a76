from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import torch

import lclr_torch as lclr
from lclr_torch.data.rows import Row
from lclr_torch.learning.learners.alternating import Alternating
from lclr_torch.learning.learners.shortcut import Shortcut
from lclr_torch.learning.minibatches import Minibatches
from tests.training.problems import (
    LOSSES,
    batches_of,
    draw_model,
    draw_rows,
    label_losses,
    minimum,
    rounds,
    true_objective,
    weights,
)

pytestmark = pytest.mark.slow
every_loss = pytest.mark.parametrize("loss", LOSSES)


@every_loss
@pytest.mark.parametrize("seed", range(12))
def test_the_convex_step_equals_cvxpy_over_all_structures(loss, seed):
    rng, C = np.random.default_rng(seed), [0.1, 1, 10][seed % 3]
    rows, model = draw_rows(rng, fixed=seed % 2), draw_model(rng)
    start = weights(model)
    least, best = minimum(lambda u: C * label_losses(rows, loss, u, start))
    learner = Alternating(C=C, epochs=1, tolerance=1e-12, min_drop=1e-5)
    [(_, u)] = rounds(learner, model, batches_of(rows), loss)
    assert u == pytest.approx(best, abs=1e-4)
    assert true_objective(rows, loss, C, u) <= least * (1 + 1e-8)


@every_loss
@pytest.mark.parametrize("tolerance", [1e-2, 1e-6])
@pytest.mark.parametrize("seed", range(6))
def test_the_true_objective_is_reported_and_never_rises(loss, tolerance, seed):
    rng = np.random.default_rng(seed)
    rows, model = draw_rows(rng, 30, fixed=seed % 2), draw_model(rng)
    start = true_objective(rows, loss, 3, weights(model))
    learner = Alternating(C=3, epochs=50, tolerance=tolerance, min_drop=1e-9)
    seen = rounds(learner, model, batches_of(rows), loss)
    true = [true_objective(rows, loss, 3, u) for _, u in seen]
    assert [reported for reported, _ in seen] == pytest.approx(true, rel=1e-9)
    assert all(after * (1 - tolerance) <= before for before, after in pairwise([start, *true]))
    assert 1 < len(seen) < 50


def test_the_rounds_do_not_depend_on_the_workers_or_the_solver():
    objectives = []
    for options in ({}, {"workers": 2}, {"solver": "highs", "workers": 2}):
        rng = np.random.default_rng(0)
        learner = Alternating(C=1, epochs=5, tolerance=1e-4, min_drop=1e-4)
        data, model = batches_of(draw_rows(rng)), draw_model(rng, **options)
        objectives.append([reported for reported, _ in rounds(learner, model, data, "hinge")])
    assert objectives[0] == objectives[1] == objectives[2]


def test_inference_that_misses_the_argmax_is_noticed():
    class Flaky(lclr.ILPLayer):
        calls = 0

        def forward(self, scores, spaces, **options):
            self.calls += 1
            return super().forward(scores if self.calls < 7 else -scores, spaces, **options)

    rng = np.random.default_rng(0)
    data, model = batches_of(draw_rows(rng)), draw_model(rng)
    model.layer = Flaky()
    with pytest.raises(RuntimeError, match="inference is broken"):
        rounds(Alternating(C=1, epochs=5, tolerance=1e-6, min_drop=1e-6), model, data, "hinge")


@every_loss
def test_a_shortcut_round_is_an_svm_on_the_structures_of_the_start(loss):
    rng = np.random.default_rng(0)
    rows, model = draw_rows(rng, fixed=True), draw_model(rng)
    start = weights(model)

    def frozen(x):
        best = [x.scores(start).argmax()]
        return replace(x, phi=x.phi[best], constant=x.constant[best])

    fixed = [replace(row, x=frozen(row.x)) for row in rows]
    best = minimum(lambda u: label_losses(fixed, loss, u, start))[1]
    learner = Shortcut(C=1, epochs=1, tolerance=1e-12)
    [(reported, u)] = rounds(learner, model, batches_of(rows), loss)
    assert u == pytest.approx(best, abs=1e-4)
    assert reported == pytest.approx(true_objective(rows, loss, 1, u))


def test_the_shortcut_ends_with_a_higher_objective():
    """The negative may take either of two features. The shortcut pushes down one at a time."""
    space = lclr.spaces.matching(1, 2).where(lambda h: [h["delete_a"] == 0])

    def encode(xs):
        return lclr.collate([lclr.Example(space, {"match": x}) for x in xs])

    rows = [Row(np.zeros((2, 2)), True), Row(np.eye(2), False)]
    learners = (
        Alternating(C=10, epochs=10, tolerance=1e-9, min_drop=1e-9),
        Shortcut(C=10, epochs=10, tolerance=1e-9),
    )
    objectives = []
    for learner in learners:
        model = lclr.LCLR(lclr.LinearScorer({"match": 2}))
        model.scorer.load_state_dict({"u": torch.tensor([1.0, 0, 0])})
        data = Minibatches(rows, encode, batch_size=2, rng=None)
        objectives.append([reported for reported, _ in rounds(learner, model, data, "hinge")])
    # By hand: the bias is 1. Both weights at −2 cost 4.5; one at −2 costs 2.5, and 10 × 2 in loss.
    assert objectives[0][-1] == pytest.approx(4.5, rel=1e-5)
    assert objectives[1] == pytest.approx([22.5] * 10, rel=1e-5)
