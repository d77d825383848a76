"""Programs declared in cvxpy, against enumeration."""

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lclr_torch as lclr
from lclr_torch.solvers.highs import search
from tests.oracles import SOLVERS, all_vectors, assert_argmax, draw_scores, rngs


def space_where(size, rule):
    x = cp.Variable(size, boolean=True, name="x")
    return lclr.Space.from_cvxpy([x], rule(x))


@pytest.mark.parametrize(
    ("solver", "node_limit"),
    [("highs", 1), ("highs", 200), ("auto", 1)],
    ids=["mip", "branching", "diagram"],
)
@given(size=st.integers(1, 10), rng=rngs)
def test_random_programs(solver, node_limit, size, rng):
    rows = rng.integers(-4, 5, (4, size)) * (rng.random((4, size)) < rng.choice([0.4, 1]))
    rows[~rows.any(axis=1), 0] = 1
    bounds = rows @ rng.integers(0, 2, size) + rng.choice([0, 0, 0, 1, -1], 4)
    unit = rng.choice([1, 1, 0.1, 1e-10, 1e6])
    equalities = rng.integers(0, 3)
    space = space_where(
        size,
        lambda x: [
            unit * row @ x == unit * bound if k < equalities else unit * row @ x <= unit * bound
            for k, (row, bound) in enumerate(zip(rows, bounds, strict=True))
        ],
    )
    vectors = all_vectors(size)
    slack = bounds - vectors @ rows.T
    feasible = vectors[(slack >= 0).all(axis=1) & (slack[:, :equalities] == 0).all(axis=1)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search, "_NODE_LIMIT", node_limit)
        assert_argmax(lclr.ILPLayer(solver), space, draw_scores(rng, size), feasible)


@pytest.mark.parametrize(("base", "unit"), [(0, 1e-9), (1e6, 1), (1e20, 1e14), (0, 1e300)])
@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("solver", SOLVERS)
def test_small_differences_decide_at_any_scale(solver, base, unit, seed):
    rng = np.random.default_rng(seed)
    weights, vectors = rng.integers(3, 9, 10), all_vectors(10)
    space = space_where(10, lambda x: [weights @ x <= 23])
    scores = base + unit * rng.integers(1, 6, 10)
    assert_argmax(lclr.ILPLayer(solver), space, scores, vectors[vectors @ weights <= 23])


@pytest.mark.parametrize("solver", SOLVERS)
def test_one_huge_reward_does_not_drown_the_rest(solver):
    scores = np.array([1e18, 0.3, 0.1, 0.4, 0.2])
    vectors = all_vectors(5)
    space = space_where(5, lambda x: [cp.sum(x) <= 2])
    best = assert_argmax(lclr.ILPLayer(solver), space, scores, vectors[vectors.sum(axis=1) <= 2])
    assert best.flat.tolist() == [1, 0, 0, 1, 0]


@pytest.mark.parametrize("node_limit", [1, 200], ids=["mip", "branching"])
def test_a_program_that_highs_presolve_calls_infeasible(node_limit, monkeypatch):
    monkeypatch.setattr(search, "_NODE_LIMIT", node_limit)
    equal = np.array(
        [
            [4, 0, 4, -2, -4, 1, -5, -4, 4, -4, -3, 5],
            [2, -3, 4, 4, -4, 5, 5, -3, 4, 5, 1, -4],
            [5, -4, 0, -2, 1, -2, -2, -4, 2, 3, 3, 1],
            [4, 0, -5, 5, -5, -1, -1, 0, 3, -3, -2, -4],
        ]
    )
    at_most = np.array(
        [[3, -5, -2, 5, 3, -3, 0, 3, -3, 3, -4, -2], [2, -5, 4, -3, 3, -1, -4, 3, 0, 3, 1, -5]]
    )
    totals, caps = np.array([-8, 12, 1, -4]), np.array([0, -6])
    space = space_where(12, lambda x: [equal @ x == totals, at_most @ x <= caps])
    vectors = all_vectors(12)
    feasible = vectors[(vectors @ equal.T == totals).all(1) & (vectors @ at_most.T <= caps).all(1)]
    scores = np.array([-3, 1, 6, 0.2, 14, -4, 11, 6, 17, -16, 5, -13])
    assert assert_argmax(lclr.ILPLayer("highs"), space, scores, feasible) is not None


def with_integer(x):
    return [cp.sum(x) == 2 * cp.Variable(integer=True)]


def with_logic(x):
    p, q = cp.Variable(boolean=True), cp.Variable(boolean=True)
    return [p == x[0], q == x[1], cp.logic.Xor(p, q) == 1]


RULES = {
    "none": (lambda x: [], lambda v: True),
    "free variable": (lambda x: [x[0] + x[1] <= 1], lambda v: v[0] + v[1] <= 1),
    "fractional bound": (lambda x: [x[2] >= 0.45], lambda v: v[2] == 1),
    "abs": (lambda x: [cp.sum(cp.abs(cp.diff(x))) <= 1], lambda v: abs(np.diff(v)).sum() <= 1),
    "max": (lambda x: [cp.max(x[:2]) + x[3] <= 1], lambda v: v[:2].max() + v[3] <= 1),
    "integer": (with_integer, lambda v: v.sum() % 2 == 0),
    "logic": (with_logic, lambda v: v[0] != v[1]),
    "parameter": (lambda x: [cp.sum(x) <= cp.Parameter(value=1)], lambda v: v.sum() <= 1),
    "infinite bound": (lambda x: [cp.sum(x) <= np.inf], lambda v: True),
    "truth value": (lambda x: [np.sum([]) <= 1], lambda v: True),
    "falsehood": (lambda x: [False], lambda v: False),
    "contradiction": (lambda x: [x[0] == 1, x[0] == 0], lambda v: False),
    "half": (lambda x: [2 * cp.sum(x) == 3], lambda v: False),
}


@pytest.mark.parametrize("name", RULES)
@pytest.mark.parametrize("solver", SOLVERS)
def test_whatever_cvxpy_reduces_to_rows(solver, name):
    rule, holds = RULES[name]
    space, vectors = space_where(4, rule), all_vectors(4)
    feasible = vectors[[holds(vector) for vector in vectors]]
    for seed in range(10):
        assert_argmax(
            lclr.ILPLayer(solver), space, draw_scores(np.random.default_rng(seed), 4), feasible
        )


@pytest.mark.parametrize("feasible", [True, False])
@pytest.mark.parametrize("solver", SOLVERS)
def test_no_parts(solver, feasible):
    space = lclr.Space.from_cvxpy([], [feasible])
    assert_argmax(lclr.ILPLayer(solver), space, np.empty(0), np.empty((int(feasible), 0)))


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (lambda x: [cp.sum_squares(x) <= 1], "linear rows"),
        (lambda x: [x[0] * x[1] <= 0], "linear rows"),
        (lambda x: [cp.abs(x[0]) >= 1], "linear rows"),
        (lambda x: [np.array([np.nan, 1]) @ x <= 1], "NaN"),
        (lambda x: [x[0] <= np.nan], "NaN"),
        (lambda x: [x[0] <= cp.Parameter(name="cap")], "'cap' has no value"),
        (lambda x: None, "list of cvxpy constraints"),
        (lambda x: [x[0] + 1], "list of cvxpy constraints"),
    ],
)
def test_the_rest_is_refused_when_declared(rule, message):
    with pytest.raises(lclr.LCLRError, match=message):
        space_where(2, rule)


def test_blocks_must_be_boolean_and_distinct():
    with pytest.raises(lclr.LCLRError, match="boolean=True"):
        lclr.Space.from_cvxpy([cp.Variable(2, name="x")])
    with pytest.raises(lclr.LCLRError, match="two blocks are named 'x'"):
        lclr.Space.from_cvxpy([cp.Variable(2, boolean=True, name="x") for _ in range(2)])
