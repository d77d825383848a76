"""Declared assignments and implications, however they are written, against enumeration."""

import cvxpy as cp
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from scipy.optimize import linear_sum_assignment

import lclr_torch as lclr
from experiments.diagram_benchmark import declared, papers
from lclr_torch.solvers import by_diagram, plan
from lclr_torch.spaces.batch import SpaceBatch
from tests.oracles import all_matchings, all_vectors, assert_argmax, draw_scores, rngs

INF = np.inf


def assignment_rows(rng, n):
    """Each part is an edge of a bipartite graph, or a deletion, or free."""
    sizes = rng.integers(1, 2 + n // 3, 2)
    ends = [np.arange(size)[:, None] == rng.integers(-1, size, n) for size in sizes]
    share = rng.choice([0, 0.4, 1])
    return [(row, 1 if rng.random() < share else -INF, 1) for row in np.vstack(ends) if row.any()]


def implication_rows(rng, n):
    """Single ones, equalities, and one part against several in either direction."""
    rows = []
    for _ in range(rng.integers(1, 2 * n)):
        hub, *others = rng.permutation(n)[: rng.choice([2, 2, 3, 4])]
        row = np.zeros(n)
        row[hub], row[others] = -len(others), 1
        kind = rng.choice(4, p=[0.4, 0.4, 0.1, 0.1])
        row[hub] -= 100 * (kind == 3)
        rows.append((row, *[(-INF, 0), (0, INF), (0, 0), (-INF, 0)][kind]))
    return rows


def disguised(rng, rows, n):
    """With some parts fixed, and the rows split, repeated, scaled, negated and shuffled."""
    fixed = np.flatnonzero(rng.random(n) < rng.choice([0, 0, 0.15]))
    rows, written = [*rows, *((np.eye(n)[k], *[rng.integers(2)] * 2) for k in fixed)], []
    for row, lower, upper in rows:
        forms = [(lower, upper)], [(lower, upper)] * 2, [(lower, INF), (-INF, upper)]
        for bounds in forms[rng.integers(3)]:
            scale = rng.choice([1, -1, 3, -0.1, 1 / 3])
            written.append((scale * row, *sorted(scale * np.array(bounds))))
    return [written[k] for k in rng.permutation(len(written))]


def space_of(rows, n):
    return lclr.Space.from_matrices({"x": n}, *map(np.array, zip(*rows, strict=True)))


def structures_of(rows, n):
    matrix, lower, upper = map(np.array, zip(*rows, strict=True))
    sums = (vectors := all_vectors(n)) @ matrix.T
    return vectors[((lower - 1e-9 <= sums) & (sums <= upper + 1e-9)).all(axis=1)]


def check_by_kernel(rng, draw_rows):
    n, layer = rng.integers(4, 10), lclr.ILPLayer("kernels")
    rows = disguised(rng, [(np.ones(n), -INF, n), *draw_rows(rng, n)], n)
    space = space_of(rows, n)
    if assert_argmax(layer, space, draw_scores(rng, n), structures_of(rows, n)) and space.added:
        assert plan.route(space, "kernels").name == "kernel"
    return layer.solves["kernel"]


@pytest.mark.parametrize("draw_rows", [assignment_rows, implication_rows])
@settings(max_examples=100)
@given(rng=rngs)
def test_the_argmax_is_that_of_enumeration(draw_rows, rng):
    check_by_kernel(rng, draw_rows)


@pytest.mark.slow
@pytest.mark.parametrize("draw_rows", [assignment_rows, implication_rows])
def test_over_a_thousand_programs_go_through_each_kernel(draw_rows):
    rng = np.random.default_rng(0)
    assert sum(check_by_kernel(rng, draw_rows) for _ in range(1500)) > 1000


@pytest.mark.parametrize("draw_rows", [assignment_rows, implication_rows])
@settings(max_examples=100)
@given(rng=rngs)
def test_rows_that_only_look_alike_are_not_mistaken(draw_rows, rng):
    n = rng.integers(4, 9)
    odd = rng.integers(-2, 4, n) * (rng.random(n) < 0.5), -INF, rng.integers(-1, 4)
    clique = rng.random(n) < 0.4, *[(-INF, 1), (1, INF), (1, 1), (-INF, 2)][rng.integers(4)]
    rows = disguised(rng, [*draw_rows(rng, n), [odd, clique][rng.integers(2)]], n)
    layer = lclr.ILPLayer("kernels")
    assert_argmax(layer, space_of(rows, n), draw_scores(rng, n), structures_of(rows, n))


@pytest.mark.parametrize("draw_rows", [assignment_rows, implication_rows])
@settings(max_examples=15)
@given(rng=rngs)
def test_larger_ones_agree_with_highs_and_ignore_their_batch_mates(draw_rows, rng):
    space = space_of(draw_rows(rng, 300), 300)
    scores = np.concatenate([draw_scores(rng, 300) for _ in range(3)])
    batch = SpaceBatch([space] * 3)
    ours, theirs = (
        lclr.ILPLayer(name, workers=2).solve(batch, scores, strict=False)
        for name in ("kernels", "highs")
    )
    assert ours.values == pytest.approx(theirs.values, rel=1e-9, abs=0)
    assert all(map(space.obeys_added, ours.h.reshape(3, -1)[ours.found]))
    alone = lclr.ILPLayer("kernels").solve(SpaceBatch([space]), scores[600:], strict=False)
    assert np.array_equal(alone.h, ours.h[600:])


X, Y = cp.Variable(6, boolean=True, name="x"), cp.Variable(boolean=True)
SLACK, WHOLE = cp.Variable(), cp.Variable(integer=True, nonneg=True)
AUXILIARIES = {
    "max": ([cp.max(X[:3]) <= X[3]], lambda x: max(x[:3]) <= x[3], "kernel"),
    "min": ([X[3] <= cp.min(X[:3]), X[4] <= X[3]], lambda x: x[4] <= x[3] <= min(x[:3]), "kernel"),
    "abs": ([cp.abs(X[0] - X[1]) <= 0.5], lambda x: x[0] == x[1], "kernel"),
    "boolean": ([X[:2] <= Y, X[2:4] >= Y], lambda x: max(x[:2]) <= min(x[2:4]), "kernel"),
    "slack": ([cp.sum(X) + 0.3 * SLACK == 1, SLACK >= 0], lambda x: sum(x) <= 1, "kernel"),
    "0/1 slack": ([cp.sum(X) + Y == 1], lambda x: sum(x) <= 1, "kernel"),
    "whole slack": ([cp.sum(X) + WHOLE == 1], lambda x: sum(x) <= 1, "kernel"),
    "parity": ([cp.sum(X) + 2 * WHOLE == 1], lambda x: sum(x) == 1, "highs"),
    "two in a row": (
        [cp.max(X[:2]) + cp.max(X[2:]) <= 1],
        lambda x: max(x[:2]) + max(x[2:]) <= 1,
        "highs",
    ),
}


@pytest.mark.parametrize("name", AUXILIARIES)
def test_auxiliary_variables(name):
    constraints, is_allowed, route = AUXILIARIES[name]
    space, layer = lclr.Space.from_cvxpy([X], constraints), lclr.ILPLayer("kernels")
    assert layer.route(space).name == route
    structures, rng = np.array(list(filter(is_allowed, all_vectors(6)))), np.random.default_rng(0)
    for _ in range(20):
        assert_argmax(layer, space, draw_scores(rng, 6), structures)


@settings(max_examples=100)
@given(rngs)
def test_the_built_in_matching_proves_forbidden_deletions_itself(rng):
    (n, m), layer = rng.integers(1, 5, 2), lclr.ILPLayer()
    scores = rng.normal(size=n * m + n + m) - 500 * (np.arange(n * m + n + m) < n * m)
    scores[rng.random(len(scores)) < np.repeat([0.2, 0.5], [n * m, n + m])] = -INF
    assert_argmax(layer, lclr.spaces.matching(n, m), scores, all_matchings(n, m))
    assert sum(layer.solves.values()) == layer.solves["kernel"]


@pytest.mark.parametrize("space", [papers.permutation(30), papers.hierarchy(1000, 0.6, True)])
def test_a_wide_space_compiles_no_diagram(space, monkeypatch):
    monkeypatch.delattr(by_diagram, "diagram_of")
    layer, scores = lclr.ILPLayer(), torch.randn(2, space.n_parts, dtype=torch.float64).ravel()
    assert layer(scores, space).value == pytest.approx(lclr.ILPLayer("highs")(scores, space).value)
    assert layer.solves["kernel"] == 2


def test_costs_with_many_ties_agree_with_scipy():
    costs = np.random.default_rng(0).integers(1000, 1005, (40, 40))
    best = lclr.ILPLayer()(-torch.tensor(costs).double().ravel(), papers.permutation(40))
    assert -best.value.item() == costs[linear_sum_assignment(costs)].sum()


def test_small_and_narrow_spaces_keep_their_diagrams():
    x, band = cp.Variable(127, boolean=True), cp.Variable((30, 30), boolean=True)
    below, above = np.array(
        [(k - 1, (k >> up) - 1) for k in range(2, 128) for up in range(1, k.bit_length())]
    ).T
    far = abs(np.subtract.outer(range(30), range(30))) > 1
    spaces = [
        lclr.Space.from_cvxpy(*declared.matching(8)),
        lclr.Space.from_cvxpy([band], [band[far] == 0, *(cp.sum(band, k) == 1 for k in (0, 1))]),
        lclr.Space.from_cvxpy([x], [x[below] <= x[above]]),
        papers.hierarchy(200, 0.05),
    ]
    assert [lclr.ILPLayer().route(space).name for space in spaces] == ["diagram"] * 4
