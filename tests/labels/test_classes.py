"""The model and the losses with a class axis, against enumeration, PyTorch and cvxpy."""

import cvxpy as cp
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from scipy import sparse
from torch import nn

import lclr_torch as lclr
from tests.oracles import all_matchings, rngs
from tests.samples import TiedPeaks, two_peaks_rows

SIZES, CLASSES = [(1, 1), (2, 3), (3, 2)], 3


@settings(max_examples=25)
@given(rng=rngs)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_each_class_has_its_own_best_structure_and_the_winners_is_kept(form, rng):
    features = [rng.normal(size=(n * m, 2)) for n, m in SIZES]
    examples = [
        lclr.Example(lclr.spaces.matching(n, m), {"match": form(matrix)}, size=n)
        for (n, m), matrix in zip(SIZES, features, strict=True)
    ]
    model = lclr.LCLR(lclr.LinearScorer({"match": 2}, classes=CLASSES).double())
    model.scorer.load_state_dict({"u": torch.from_numpy(u := rng.normal(size=(3, CLASSES)))})
    best = model(lclr.collate(examples))
    best.value.sum().backward()
    gradient = np.zeros_like(u)
    for k, ((n, m), matrix) in enumerate(zip(SIZES, features, strict=True)):
        h = all_matchings(n, m)[:, : n * m]
        phi = np.column_stack([h @ matrix / n, np.ones(len(h))])
        f = phi @ u
        assert best.value[k].tolist() == pytest.approx(f.max(axis=0))
        assert best.h["match"][k, :n, :m].ravel().tolist() == h[f.max(axis=1).argmax()].tolist()
        gradient += phi[f.argmax(axis=0)].T
    assert model.scorer.u.grad.numpy() == pytest.approx(gradient)
    assert "proven" in repr(best)


def test_blocks_with_a_class_axis_equal_one_model_for_each_class():
    scores, bias = torch.randn(3, CLASSES, 4, 4), torch.randn(3, CLASSES)
    batch = lclr.collate([lclr.Example(lclr.spaces.matching(n, m)) for n, m in SIZES])
    best = lclr.LCLR(lambda _: ({"match": scores}, bias))(batch)
    alone = [lclr.ILPLayer()({"match": of_class}, batch.spaces) for of_class in scores.unbind(1)]
    torch.testing.assert_close(best.value, torch.stack([a.value for a in alone], dim=1) + bias)
    for k, winner in enumerate(best.value.argmax(dim=1)):
        assert torch.equal(best.h["match"][k], alone[winner].h["match"][k])


def test_the_losses_take_a_score_for_each_class():
    value, label = torch.tensor([[2.0, 1.5, -1], [0, 3, 1]]), torch.tensor([0, 2])
    assert lclr.losses.hinge(value, label).tolist() == [0.5, 3]
    assert lclr.losses.squared_hinge(value, label).tolist() == [0.25, 9]
    expected = nn.functional.cross_entropy(value, label, reduction="none")
    torch.testing.assert_close(lclr.losses.logistic(value, label), expected)
    with pytest.raises(lclr.LCLRError, match="number the 3 classes"):
        lclr.losses.hinge(value, label + 1)


def multiclass_hinge(f, y):
    return cp.max(f + 1 - y, axis=1) - cp.sum(cp.multiply(f, y), axis=1)


@pytest.mark.parametrize(
    ("overrides", "losses", "tolerance"),
    [
        ("labels=classes", lambda f, y: cp.log_sum_exp(f, 1) - cp.sum(cp.multiply(f, y), 1), 1e-5),
        ("labels=classes loss=hinge", multiclass_hinge, 5e-3),
        ("labels=graded", lambda f, y: cp.square(f - y @ np.arange(3)[:, None]), 1e-5),
    ],
)
@pytest.mark.slow
def test_two_stage_reaches_cvxpys_optimum(overrides, losses, tolerance, scratch):
    rows = [(x, int(np.digitize(x.max(), [0.8, 1.4]))) for x, _ in two_peaks_rows(40)]
    data = dict.fromkeys(["train", "dev", "test"], rows)
    job = ["trainer=two_stage", "trainer.C=2", *overrides.split()]
    run = lclr.train(job, task=TiedPeaks(), data=data)
    batch = run.task.encode([x for x, _ in rows])
    phi = run.model.scorer.structure_features(batch, run.model.align(batch).flat).toarray()
    u, y = cp.Variable((3, 1 if "graded" in overrides else 3)), np.eye(3)[[c for _, c in rows]]
    objective = cp.sum_squares(u) / 2 + 2 * cp.sum(losses(phi @ u, y))
    least = cp.Problem(cp.Minimize(objective)).solve(cp.CLARABEL)
    assert run.metrics["objective"] == pytest.approx([least], rel=tolerance)
