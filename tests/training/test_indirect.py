from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest

import lclr_torch as lclr
from lclr_torch.learning.learners.indirect import Indirect
from tests.training.problems import (
    LOSSES,
    N_WEIGHTS,
    batches_of,
    draw_model,
    draw_rows,
    label_losses,
    minimum,
    rounds,
)

pytestmark = pytest.mark.slow
EXACT = {"tolerance": 1e-12, "min_drop": 1e-10}


def with_gold(rng, row, kind):
    space = row.x.example.space
    h = row.x.structures[rng.integers(len(row.x.structures))]
    whole = {name: h[span].reshape(space.blocks[name]) for name, span in space.slices.items()}
    gold = {
        "whole": whole,
        "partial": {"delete_a": whole["delete_a"]},
        "many-to-many": {"match": rng.random(space.blocks["match"]) < 0.6},
    }
    return replace(row, label=None, gold=gold[kind])


def gold_losses(rows, loss, u, anchored_at):
    slacks = []
    for row in rows:
        slices, size = row.x.example.space.slices, row.x.example.size
        wrong = [row.x.structures[:, slices[b]] != parts.ravel() for b, parts in row.gold.items()]
        distance = np.hstack(wrong).sum(axis=1)
        distance -= distance.min()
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
    data = batches_of(draw_rows(rng), gold_only=gold)
    reported, u = rounds(
        Indirect(C=1, labels=False, gold_C=2, epochs=9, **EXACT), draw_model(rng), data, loss
    )[-1]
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
    data = batches_of(rows, gold_only=gold[1:])

    def losses(u, anchored_at):
        return 2 * gold_losses(gold, loss, u, anchored_at) + label_losses(
            rows, loss, u, anchored_at
        )

    seen = rounds(Indirect(C=1, gold_C=2, epochs=2, **EXACT), draw_model(rng), data, loss)
    (_, first), (reported, second) = seen
    assert second == pytest.approx(minimum(lambda u: losses(u, first))[1], abs=1e-4)
    assert reported == pytest.approx(
        second @ second / 2 + losses(cp.Constant(second), second).value
    )


@pytest.mark.parametrize(
    ("gold", "message"),
    [
        (None, "needs gold structures"),
        ([(0, 0)], "row 0.*map one or more blocks"),
        ({"links": [[1]]}, "row 0.*'links'"),
        ({"match": np.ones((9, 9))}, "row 0.*shape"),
    ],
)
def test_bad_gold_is_named(gold, message):
    rng = np.random.default_rng(0)
    first, *rest = draw_rows(rng)
    data = batches_of([replace(first, gold=gold), *rest])
    with pytest.raises(lclr.LCLRError, match=message):
        rounds(Indirect(C=1, gold_C=1, epochs=1, **EXACT), draw_model(rng), data, "hinge")
