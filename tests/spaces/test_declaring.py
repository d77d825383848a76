"""`Family`, `Space.from_matrices` and `Space.lazily`."""

import pickle
from itertools import pairwise

import cvxpy as cp
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from scipy import sparse

import lclr_torch as lclr
from tests import oracles
from tests.oracles import (
    SOLVERS,
    all_vectors,
    assert_argmax,
    assert_distribution,
    draw_scores,
    rngs,
)

VECTORS = all_vectors(6)


@pytest.fixture(scope="module")
def family():
    """With parameters as coefficients, in a matrix, in `abs`, in an equality and as a bound."""
    x, z = cp.Variable((2, 3), boolean=True, name="x"), cp.Variable(2, boolean=True, name="z")
    weights, w = cp.Parameter((2, 3), name="weights"), cp.Parameter(3, nonneg=True, name="w")
    cap, half = (
        cp.Parameter(name="cap", value=2),
        cp.Variable(integer=True, bounds=[0, cp.Parameter(name="most")]),
    )
    rows = [
        cp.sum(cp.multiply(weights, x), axis=1) <= cap,
        cp.abs(w @ x[0] - cap) <= 3,
        cp.sum(x) + cap == 2 * half,
        z == x[:, 0],
    ]
    return pickle.loads(pickle.dumps(lclr.Family([x, z], rows)))


@settings(max_examples=60)
@given(rng=rngs)
def test_a_member_of_a_family_equals_enumeration(family, rng):
    weights, w = rng.integers(-3, 4, (2, 3)) / 2, rng.integers(0, 5, 3)
    cap, most = rng.integers(0, 5, 2)
    x = VECTORS.reshape(-1, 2, 3)
    halves = (VECTORS.sum(1) + cap) / 2
    holds = ((weights * x).sum(2) <= cap).all(1) & (abs(x[:, 0] @ w - cap) <= 3)
    structures = np.hstack([VECTORS, x[:, :, 0]])[holds & (halves % 1 == 0) & (halves <= most)]
    space = family(weights=torch.tensor(weights), w=w.tolist(), cap=cap, most=most)
    for solver in SOLVERS:
        assert_argmax(lclr.ILPLayer(solver), space, draw_scores(rng, 8), structures)
    assert_distribution(space, rng.normal(size=8), structures)


def test_a_family_calls_no_cvxpy_and_keeps_its_defaults(family, monkeypatch):
    monkeypatch.delattr(cp.Problem, "get_problem_data")
    values = {"weights": np.ones((2, 3)), "w": [1, 2, 3], "most": 3}
    assert family(**values).key == family(**values, cap=2).key != family(**values, cap=1).key


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"w": None}, "'w' needs a value"),
        ({"v": 1}, "no parameter 'v'"),
        ({"w": [1, 2]}, r"'w' needs the shape \(3,\), got \(2,\)"),
        ({"w": [1, -2, 3]}, "nonneg=True"),
        ({"w": ["a", "b", "c"]}, "must hold numbers"),
        ({"cap": np.nan}, "NaN"),
        ({"w": torch.ones(3, requires_grad=True)}, "'w' requires a gradient"),
    ],
)
def test_bad_values_are_refused(family, change, message):
    with pytest.raises(lclr.LCLRError, match=message):
        family(**{"weights": np.ones((2, 3)), "w": [1, 2, 3], "most": 3} | change)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (lambda x, p: [p * p * cp.sum(x) <= 1], "not linear in its parameters"),
        (lambda x, p: [cp.sum(x) <= p + cp.Parameter(name="p")], "two parameters are named 'p'"),
        (lambda x, p: [cp.sum_squares(x) <= p], "linear rows"),
        (lambda x, p: [cp.Parameter((2, 2), symmetric=True) @ x <= 1], "symmetric"),
    ],
)
def test_bad_families_are_refused(rule, message):
    x = cp.Variable(2, boolean=True, name="x")
    with pytest.raises(lclr.LCLRError, match=message):
        lclr.Family([x], rule(x, cp.Parameter(name="p")))


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("form", [np.asarray, sparse.coo_matrix, sparse.csr_array, torch.tensor])
@settings(max_examples=25)
@given(rng=rngs)
def test_matrices_equal_enumeration(form, solver, rng):
    rows, unit = (
        rng.integers(-3, 4, (3, 6)) * (rng.random((3, 1)) < 0.9),
        rng.choice([1, 0.1, 1e-10]),
    )
    unit = unit if rows.any(axis=1).all() else 1  # an empty row has no scale of its own
    middle = rows @ rng.integers(0, 2, 6)
    lower, upper = (
        middle - rng.choice([0, 2, np.inf], 3),
        middle + rng.choice([-1, 0, 2, np.inf], 3),
    )
    space = lclr.Space.from_matrices(
        {"a": (2, 2), "b": (), "c": 1}, form(rows * unit), lower * unit, upper * unit
    )
    holds = ((lower <= VECTORS @ rows.T) & (upper >= VECTORS @ rows.T)).all(1)
    assert_argmax(lclr.ILPLayer(solver), space, draw_scores(rng, 6), VECTORS[holds])


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_a_space_does_not_change_with_its_matrix(form):
    matrix = form([[1.0, 1.0, 1.0]])
    space = lclr.Space.from_matrices({"x": (3,)}, matrix, upper=1)
    matrix *= 0
    assert lclr.ILPLayer()(torch.ones(3), space).value == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (({"x": 3}, np.ones((1, 2)), None, 1), "each of 3 parts"),
        (({"x": 2}, np.ones((1, 2)), None, [1, 2]), r"upper must be a number or have shape \(1,\)"),
        (({"x": 2}, [[1, np.nan]], None, 1), "NaN"),
        (({"x": -2}, np.ones((1, 2)), None, 1), "whole numbers"),
        (([2], np.ones((1, 2)), None, 1), "map each name"),
    ],
)
def test_bad_matrices_are_refused(arguments, message):
    with pytest.raises(lclr.LCLRError, match=message):
        lclr.Space.from_matrices(*arguments)


def no_crossing(h):
    pairs, cuts = np.argwhere(h["match"]), []
    for (i, j), (k, later) in pairwise(pairs):
        if later < j:
            both = np.zeros_like(h["match"])
            both[[i, k], [j, later]] = 1
            cuts.append(({"match": both}, 1))
    return cuts


@pytest.mark.parametrize("solver", SOLVERS)
@settings(max_examples=40)
@given(rng=rngs)
def test_a_lazy_rule_equals_enumeration(solver, rng):
    space = pickle.loads(pickle.dumps(lclr.spaces.matching(4, 4).lazily(no_crossing)))
    structures = oracles.all_matchings(4, 4, monotone=True)
    if rng.random() < 0.5:
        space = space.where(lambda h: [cp.sum(h["match"]) >= 2])
        structures = structures[structures[:, :16].sum(1) >= 2]
    assert_argmax(lclr.ILPLayer(solver), space, draw_scores(rng, 24), structures)


@pytest.mark.parametrize("warm_start", [False, True])
def test_the_k_best_tours(warm_start):
    scores = np.random.default_rng(0).normal(size=(2, 25))
    found = lclr.ILPLayer(warm_start=warm_start).k_best(
        torch.tensor(scores.ravel()), lclr.spaces.tour(5), 6
    )
    expected = np.sort(oracles.all_tours(5) @ scores.T, axis=0)[::-1][:6]
    assert np.array([best.value for best in found]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("cuts", "message"),
    [
        (None, "list of cuts"),
        (({"tag": np.ones((1, 2))}, 0), "list of cuts"),
        ([({"tag": np.ones((1, 2))}, 1)], "breaks none of them"),
        ([({"tag": np.ones(3)}, 0)], r"'tag' of shape \(3,\)"),
        ([({}, -1)], "infeasible"),
    ],
)
def test_a_lazy_rule_that_goes_wrong_says_how(cuts, message):
    with pytest.raises(lclr.LCLRError, match=message):
        lclr.ILPLayer()(torch.zeros(2), lclr.spaces.tagging(1, 2).lazily(lambda h: cuts))


@pytest.mark.parametrize("sign", [1, -1], ids=["forbids", "requires"])
def test_a_cut_may_amount_to_a_mask(sign):
    row, bound = sign * np.eye(9)[1], min(sign, 0)
    space = lclr.spaces.dependency_tree(3).lazily(
        lambda h: [({"arc": row.reshape(3, 3)}, bound)] * int(h["arc"].ravel() @ row > bound)
    )
    structures = oracles.all_trees(3)
    assert_argmax(
        lclr.ILPLayer(time_limit=5),
        space,
        5 * row + np.arange(9) / 9,
        structures[structures @ row <= bound],
    )
