from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest

from lclr_torch.learning.learners.indirect import Indirect
from tests.training.problems import (
    LOSSES,
    N_WEIGHTS,
    batches_of,
    distances,
    draw_model,
    draw_rows,
    gold_term,
    label_losses,
    minimum,
    rounds,
    with_gold,
)

pytestmark = pytest.mark.slow
EXACT = {"tolerance": 1e-12, "min_drop": 1e-10}


def gold_losses(rows, loss, u, anchored_at):
    slacks = []
    for row in rows:
        size, distance = row.x.example.size, distances(row)
        nearest = np.where(distance == 0, row.x.scores(anchored_at), -np.inf).argmax()
        slacks.append(cp.max(distance / size + row.x.scores(u)) - row.x.scores(u)[nearest])
    slack = cp.pos(cp.hstack(slacks))
    return cp.sum(cp.square(slack) if loss == "squared_hinge" else slack)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("seed", range(4))
def test_gold_alone_is_a_structural_svm(loss, seed):
    rng = np.random.default_rng(seed)
    gold = [with_gold(rng, row, "whole") for row in draw_rows(rng, 8, fixed=seed % 2)]
    least, best = minimum(lambda u: 2 * gold_losses(gold, loss, u, np.zeros(N_WEIGHTS)))
    learner = Indirect(C=1, labels=False, gold_C=2, epochs=9, **EXACT)
    data = batches_of(draw_rows(rng))
    reported, u = rounds(learner, draw_model(rng), data, loss, gold_term(gold))[-1]
    assert u == pytest.approx(best, abs=1e-4)
    assert reported == pytest.approx(least, rel=1e-6)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("kind", ["whole", "partial", "many-to-many"])
@pytest.mark.parametrize("seed", range(2))
def test_each_round_minimises_the_joint_objective_at_the_last_anchors(loss, kind, seed):
    rng = np.random.default_rng(seed)
    rows = draw_rows(rng, fixed=seed % 2)
    gold = [with_gold(rng, row, kind) for row in draw_rows(rng, 6, fixed=seed % 2)]
    rows[0] = replace(gold[0], label=True)  # an example may have both

    def losses(u, anchored_at):
        return 2 * gold_losses(gold, loss, u, anchored_at) + label_losses(
            rows, loss, u, anchored_at
        )

    learner = Indirect(C=1, gold_C=2, epochs=2, **EXACT)
    seen = rounds(learner, draw_model(rng), batches_of(rows), loss, gold_term(gold))
    (_, first), (reported, second) = seen
    assert second == pytest.approx(minimum(lambda u: losses(u, first))[1], abs=1e-4)
    assert reported == pytest.approx(
        second @ second / 2 + losses(cp.Constant(second), second).value
    )
