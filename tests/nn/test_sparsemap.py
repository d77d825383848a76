import cvxpy as cp
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from scipy.optimize import nnls
from torch.autograd import gradcheck, gradgradcheck

import lclr_torch as lclr
from lclr_torch import spaces
from lclr_torch.solvers import active_set, notices
from tests import oracles
from tests.nn.test_autograd import DEVICES
from tests.nn.test_distribution import randn
from tests.random_programs import draw_program


@settings(max_examples=60)
@given(oracles.rngs)
def test_h_is_in_the_hull_and_no_structure_improves_on_it(rng):
    space, structures = draw_program(rng, 8)
    scores = oracles.draw_soft_scores(rng, space.n_parts).round(rng.choice([0, 9]))
    structures = structures[~structures[:, scores == -np.inf].any(axis=1)]
    if len(structures):
        near = lclr.SparseMAP()(torch.tensor(scores), space)
        h, finite = near.flat.numpy(), np.where(scores > -np.inf, scores, 0)
        assert near.optimal.all()
        assert nnls(np.vstack([structures.T, np.ones(len(structures))]), np.append(h, 1))[1] < 1e-9
        assert ((structures - h) @ (finite - h)).max() < 1e-9 * max(1, abs(finite).max())
        assert near.value.item() == pytest.approx(finite @ h - h @ h / 2)


@pytest.mark.parametrize("solver", oracles.SOLVERS)
def test_equals_the_quadratic_program_over_the_birkhoff_polytope(solver):
    scores, match = randn(3, 6, 6), cp.Variable((6, 6), nonneg=True)
    near = lclr.SparseMAP(lclr.ILPLayer(solver))({"match": scores}, spaces.matching(6, 6))
    for given_scores, value, h in zip(scores.numpy(), near.value, near.h["match"], strict=True):
        deleted = cp.hstack([1 - cp.sum(match, axis) for axis in (0, 1)])
        gain = (
            cp.sum(cp.multiply(given_scores, match))
            - (cp.sum_squares(match) + cp.sum_squares(deleted)) / 2
        )
        assert value.item() == pytest.approx(
            cp.Problem(cp.Maximize(gain), [deleted >= 0]).solve("CLARABEL")
        )
        assert h.numpy() == pytest.approx(match.value, abs=1e-4)


@pytest.mark.parametrize("space", [spaces.tour(4), spaces.dependency_tree(3)], ids=repr)
def test_derivatives(space):
    def results(scores):
        near = lclr.SparseMAP()(scores, space)
        return near.value, *near.h.values()

    scores = randn(2 * space.n_parts)
    scores[1] = -torch.inf
    assert gradcheck(results, scores.requires_grad_())
    assert gradgradcheck(lambda tensor: results(tensor)[0], scores)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32])
def test_padding_dtype_and_device_are_as_for_the_argmax(dtype, device):
    match = randn(2, 3, 3).to(device, dtype)
    match[0, 1:] = torch.nan
    near = lclr.SparseMAP()(
        {"match": match.requires_grad_()}, [spaces.matching(1, 3), spaces.matching(3, 3)]
    )
    near.value.sum().backward()
    assert isinstance(near, lclr.Solution)
    torch.testing.assert_close(match.grad, near.h["match"])
    assert "<svg" in near._repr_html_()


def test_the_cap_on_steps_is_flagged_and_errors_name_the_example():
    scores, space = torch.stack([100 * torch.eye(5), randn(5, 5).float()]), spaces.matching(5, 5)
    assert lclr.SparseMAP(max_steps=2)({"match": scores}, space).optimal.tolist() == [True, False]
    with pytest.raises(lclr.LCLRError, match="example b: the score of match"):
        lclr.SparseMAP()({"match": scores / torch.tensor([1, 0])[:, None, None]}, space, ids="ab")


def test_the_gradient_is_exact_on_a_face_that_h_is_found_without_spanning():
    space, near = spaces.tagging(40, 4), lclr.SparseMAP()
    scores, direction = 0.1 * randn(2, space.n_parts)
    near(scores.requires_grad_(), space).flat.backward(direction)
    ahead, behind = (near(scores.detach() + step * direction, space).flat for step in (1e-7, -1e-7))
    assert scores.grad == pytest.approx((ahead - behind) / 2e-7, abs=1e-3)


def test_a_gradient_that_is_cut_short_says_so():
    space = lclr.Space.from_matrices({"x": 30}, np.zeros((0, 30)))
    scores = torch.full((30,), 0.5, requires_grad=True)
    lclr.SparseMAP()(scores, space).flat[0].backward()
    assert scores.grad == pytest.approx(torch.eye(30)[0], abs=1e-6)
    near = lclr.SparseMAP(max_steps=5)(scores, space)
    assert near.optimal.all()
    with pytest.warns(UserWarning, match="max_steps=5 for the exact gradient"):
        near.flat[0].backward()


def test_a_slow_one_says_so(caplog, monkeypatch):
    monkeypatch.setattr(notices, "_SLOW", 0.0)
    monkeypatch.setattr(active_set, "_notices", notices.SlowNotices())
    lclr.SparseMAP()(randn(24), spaces.matching(4, 4))
    assert caplog.text.count("SparseMAP is at step") == 1
