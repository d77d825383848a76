"""Integer blocks, against enumeration and SciPy."""

from itertools import product

import cvxpy as cp
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from scipy.optimize import linprog

import lclr_torch as lclr
from tests.oracles import SOLVERS, all_taggings, assert_space, rngs, totals_of

LAYER = lclr.ILPLayer()


def units(shape=3, **attributes):
    return cp.Variable(shape, integer=True, name="units", **attributes)


def draw_space(rng):
    """Three integers of either sign and a boolean, with bounds as attributes or as rows."""
    lower = rng.choice([0, 0, -3, 2, -1], 3)
    upper, on = lower + rng.integers(0, 6, 3), cp.Variable(boolean=True, name="on")
    x = units(bounds=[lower, upper]) if (as_bounds := rng.random() < 0.5) else units()
    structures = np.array(list(product(*map(range, lower, upper + 1), (0, 1))), float)
    weights = rng.integers(-30, 30, 4) / rng.choice([1, 10])
    limit = (structures[rng.integers(len(structures))] @ weights).round(1) - rng.choice([0, 0, 9])
    total, rows = weights[:3] @ x + weights[3] * on, [] if as_bounds else [lower <= x, x <= upper]
    gaps, is_equality = (structures @ weights - limit).round(7), rng.random() < 0.3
    space = lclr.Space.from_cvxpy(
        [x, on], [*rows, total == limit if is_equality else total <= limit]
    )
    return space, structures[gaps == 0 if is_equality else gaps <= 0]


@settings(max_examples=100)
@given(rng=rngs)
def test_integers_equal_enumeration(rng):
    space, structures = draw_space(rng)
    if rng.random() < 0.3:
        space = space.where(lambda h: [cp.abs(h["units"][0] - h["units"][1]) <= 2])
        structures = structures[abs(structures[:, 0] - structures[:, 1]) <= 2]
    if rng.random() < 0.3:
        space = space.softly(lambda h: [h["units"][1:] == 2])
        structures = np.hstack([structures, structures[:, 1:3] != 2])
    assert_space(rng, space, structures)


@settings(max_examples=30)
@given(rng=rngs)
def test_gradients_losses_and_divergences_equal_enumeration(rng):
    space, structures = draw_space(rng)
    if not len(structures):
        return
    listed, (s, t, direction) = torch.tensor(structures), torch.tensor(rng.normal(size=(3, 4)))
    p, log_p = LAYER.distribution(s.requires_grad_(), space), (listed @ s).log_softmax(0)
    contrast, best = listed @ (2 * s - t), (listed @ t).argmax()
    pairs = [
        (p.marginals["units"][0] @ direction[:3], log_p.exp() @ listed[:, :3] @ direction[:3]),
        (p.kl(LAYER.distribution(t, space)), log_p.exp() @ (log_p - (listed @ t).log_softmax(0))),
        (lclr.losses.spo_plus(LAYER, s, space, t), contrast.max() - contrast[best]),
        (lclr.losses.conditional_log_loss(LAYER, s, space, listed[best]), -log_p[best]),
        (LAYER(s, space).value, (listed @ s).max()),
    ]
    for pair in pairs:
        assert torch.allclose(*pair)
        gradients = (torch.autograd.grad(each.sum(), s, retain_graph=True)[0] for each in pair)
        assert torch.allclose(*gradients)
    for stray in 8, -8, 64:  # some of these have the digits of the same value
        assert p.log_prob(listed[best] + stray * torch.eye(4)[0]).item() == -np.inf


def test_a_batch_mixes_integers_with_other_spaces():
    chain, x = lclr.spaces.tagging(3, 2), units((), bounds=[0, 5])
    counted = (chain & lclr.Space.from_cvxpy([x])).where(lambda h: [cp.sum(h["tag"][:, 0]) == x])
    structures = np.column_stack([tags := all_taggings(3, 2), tags[:, :6:2].sum(axis=1)])
    assert_space(rng := np.random.default_rng(0), counted, structures)
    scores = rng.normal(size=29)
    expected = [totals_of(tags, scores[:14]).max(), totals_of(structures, scores[14:]).max()]
    assert LAYER(torch.tensor(scores), [chain, counted]).value.tolist() == pytest.approx(expected)


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_large_flow_takes_one_lp_and_equals_scipys(solver):
    rng, flow = np.random.default_rng(0), units((20, 20), nonneg=True)
    supply, demand = cp.Parameter(20, name="supply"), cp.Parameter(20, name="demand")
    family = lclr.Family([flow], [cp.sum(flow, axis=1) == supply, cp.sum(flow, axis=0) == demand])
    amounts, costs = rng.integers(0, 50, (20, 20)), rng.random((20, 20))
    layer, space = lclr.ILPLayer(solver), family(supply=amounts.sum(1), demand=amounts.sum(0))
    best = layer(-torch.tensor(costs)[None], space)
    sums = np.vstack([np.kron(np.eye(20), np.ones(20)), np.kron(np.ones(20), np.eye(20))])
    expected = linprog(costs.ravel(), A_eq=sums, b_eq=sums @ amounts.ravel())
    assert best.value.item() == pytest.approx(-expected.fun)
    assert (sums @ best.flat.numpy() == sums @ amounts.ravel()).all()
    assert layer.solves["lp"] == 1


@pytest.mark.slow
def test_integers_and_a_bare_tensor_pass_through_torch_compile_and_vmap():
    space = lclr.Space.from_cvxpy([x := units(bounds=[-2, 5])], [cp.sum(x) <= 6])
    scores, expected = torch.tensor([[3.0, -1, 2]]), torch.tensor([[5.0, -2, 3]])

    def solve(scores):
        return LAYER(scores, space).h["units"]

    assert torch.equal(torch.compile(solve, backend="eager", fullgraph=True)(scores), expected)
    assert torch.equal(torch.func.vmap(solve)(scores[None]), expected[None])


def test_rows_that_bound_only_together_are_enough():
    x, signs = units(2), np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])
    structures = np.array([p for p in product(range(-2, 3), repeat=2) if sum(map(abs, p)) <= 2])
    for rule in signs @ x <= 2, cp.norm1(x) <= 2:
        assert_space(np.random.default_rng(0), lclr.Space.from_cvxpy([x], [rule]), structures)


@pytest.mark.parametrize("mask", [-1e9, torch.finfo(torch.float64).min])
def test_a_huge_mask_keeps_a_value_at_zero(mask):
    space = lclr.Space.from_cvxpy([x := units(nonneg=True)], [cp.sum(x) == 9])
    scores = torch.tensor([[mask, 1.0, 2.0]], dtype=torch.float64)
    assert LAYER(scores, space).h["units"].tolist() == [[0, 0, 9]]
    assert LAYER.distribution(scores, space).marginals["units"][0, 0] == 0


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda s: lclr.Space.from_cvxpy([units(nonneg=True)]), r"nothing bounds units\[0\]"),
        (lambda s: lclr.Space.from_cvxpy([units(bounds=[0, 1e9])]), "at most 16,777,216"),
        (lambda s: s & lclr.Space.from_matrices({"units": 3}, [1, 1, 1]), "boolean in the other"),
        (lambda s: s.lazily(lambda h: []), "lazily needs parts of 0 and 1"),
        (lambda s: lclr.Example(s), "Example needs parts of 0 and 1"),
        (lambda s: lclr.SparseMAP()(torch.ones(3), s), "SparseMAP needs"),
        (lambda s: lclr.losses.structured_hinge(LAYER, torch.ones(3), s, torch.ones(3)), "hinge"),
        (lambda s: LAYER(torch.tensor([0, 0, np.nan]), s), r"units\[2\] is nan"),
        (lambda s: LAYER.distribution(torch.ones(3), s).log_prob([0, 0, 0.5]), "whole numbers"),
    ],
)
def test_what_cannot_work_is_refused(use, message):
    with pytest.raises(lclr.LCLRError, match=message):
        use(lclr.Space.from_cvxpy([units(bounds=[0, 5])]))
