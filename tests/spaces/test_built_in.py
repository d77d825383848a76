from itertools import combinations

import cvxpy as cp
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import lclr_torch as lclr
from tests.oracles import SOLVERS, all_matchings, assert_argmax, draw_scores, rngs

lengths = st.integers(0, 4)
BUILDERS = {False: lclr.spaces.matching, True: lclr.spaces.monotone_alignment}
pytestmark = pytest.mark.parametrize("monotone", BUILDERS, ids=["matching", "monotone"])


def declared(n, m, monotone):
    match = cp.Variable((n, m), boolean=True, name="match")
    delete_a = cp.Variable(n, boolean=True, name="delete_a")
    delete_b = cp.Variable(m, boolean=True, name="delete_b")
    rows = [cp.sum(match, axis=1) + delete_a == 1, cp.sum(match, axis=0) + delete_b == 1]
    if monotone:
        rows += [
            match[i, later] + match[k, j] <= 1
            for i, k in combinations(range(n), 2)
            for j, later in combinations(range(m), 2)
        ]
    return lclr.Space.from_cvxpy([match, delete_a, delete_b], rows)


@pytest.mark.parametrize("solver", SOLVERS)
@given(n=lengths, m=lengths, rng=rngs)
def test_equals_enumeration(monotone, solver, n, m, rng):
    allowed = rng.random((n, m)) < rng.choice([0.6, 1])
    structures = all_matchings(n, m, monotone=monotone)
    structures = structures[(structures[:, : n * m] <= allowed.ravel()).all(axis=1)]
    space = BUILDERS[monotone](n, m, allowed)
    assert_argmax(lclr.ILPLayer(solver), space, draw_scores(rng, space.n_parts), structures)


@pytest.mark.parametrize("solver", SOLVERS)
@settings(max_examples=60)
@given(n=lengths, m=lengths, rng=rngs)
def test_added_rows_equal_enumeration(monotone, solver, n, m, rng):
    weights, cap = rng.integers(-2, 4, n * m + n + m), rng.integers(-1, 6)
    space = BUILDERS[monotone](n, m).where(
        lambda h: [weights @ cp.hstack([cp.vec(block, order="C") for block in h.values()]) <= cap]
    )
    structures = all_matchings(n, m, monotone=monotone)
    structures = structures[structures @ weights <= cap]
    assert_argmax(lclr.ILPLayer(solver), space, draw_scores(rng, space.n_parts), structures)


@pytest.mark.parametrize("solver", SOLVERS)
@given(rng=rngs, huge=st.sampled_from([-1e9, -1e30, -3e38]))
def test_huge_negative_scores_do_not_drown_the_rest(monotone, solver, rng, huge):
    scores = np.where(rng.random(15) < 0.3, huge, rng.normal(size=15))
    structures = all_matchings(3, 3, monotone=monotone)
    assert_argmax(lclr.ILPLayer(solver), BUILDERS[monotone](3, 3), scores, structures)


def test_equals_its_cvxpy_declaration(monotone):
    scores = torch.randn(20 * 41, generator=torch.Generator().manual_seed(0)).double()
    ours = lclr.ILPLayer()(scores, BUILDERS[monotone](5, 6))
    assert torch.equal(ours.flat, lclr.ILPLayer()(scores, declared(5, 6, monotone)).flat)


def test_kernel_equals_highs_on_longer_texts(monotone):
    rng = np.random.default_rng(0)
    spaces = [BUILDERS[monotone](*rng.integers(1, 36, 2)) for _ in range(30)]
    scores = torch.tensor(rng.normal(size=sum(space.n_parts for space in spaces)))
    kernel, highs = lclr.ILPLayer("auto"), lclr.ILPLayer("highs")
    assert torch.equal(kernel(scores, spaces).flat, highs(scores, spaces).flat)
    assert kernel.solves["kernel"] == highs.solves["lp"] == 30


@pytest.mark.parametrize(
    "rule",
    [
        lambda h: [h["match"][0, 0] == 0],
        lambda h: [cp.sum(h["match"][0]) <= 0.5],
        lambda h: [h["match"] <= 1 - np.eye(3)],
        lambda h: [h["delete_a"][1] == 0, h["match"][0, 0] == 0],
    ],
)
def test_a_rule_that_only_forbids_stays_on_the_kernel(monotone, rule):
    layer = lclr.ILPLayer()
    best = layer({"match": torch.eye(3)[None]}, [BUILDERS[monotone](3, 3).where(rule)])
    assert best.h["match"][0, 0, 0] == 0
    assert layer.solves["kernel"] == 1


def test_only_a_binding_row_leaves_the_kernel(monotone):
    free = BUILDERS[monotone](3, 3)
    capped = [free.where(lambda h, cap=cap: [cp.sum(h["match"]) <= cap]) for cap in (2, 1)]
    layer = lclr.ILPLayer()
    best = layer({"match": torch.diag(torch.tensor([3.0, 2, -1])).expand(3, 3, 3)}, [free, *capped])
    assert best.value.tolist() == [5, 5, 3]
    assert layer.solves["kernel"] == 2


@pytest.mark.parametrize("arguments", [(-1, 2), (2.5, 2), (2, 2, np.ones((2, 3), bool))])
def test_bad_arguments_are_refused(monotone, arguments):
    with pytest.raises(lclr.LCLRError, match="must be"):
        BUILDERS[monotone](*arguments)
