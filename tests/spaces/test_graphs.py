"""Graph matching against enumeration, and against its declaration in cvxpy."""

from itertools import product

import cvxpy as cp
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import lclr_torch as lclr
from tests.oracles import (
    SOLVERS,
    all_graph_matchings,
    assert_argmax,
    draw_forest,
    draw_graph,
    draw_scores,
    rngs,
)

pytestmark = pytest.mark.slow
sizes = st.sampled_from([4, 5, 3, 4, 2, 1, 0])
both_solvers = pytest.mark.parametrize("solver", SOLVERS)
any_shape = pytest.mark.parametrize("draw", [draw_forest, draw_graph])


def flat(h):
    return cp.hstack([cp.vec(block, order="C") for block in h.values() if block.size])


@both_solvers
@any_shape
@given(n=sizes, m=sizes, rng=rngs)
def test_equals_enumeration(solver, draw, n, m, rng):
    graphs = n, m, draw(rng, n), draw(rng, m)
    allowed = rng.random((n, m)) < rng.choice([0.6, 1])
    structures = all_graph_matchings(*graphs)
    structures = structures[(structures[:, : n * m] <= allowed.ravel()).all(axis=1)]
    space, layer = lclr.spaces.graph_matching(*graphs, allowed), lclr.ILPLayer(solver)
    assert_argmax(layer, space, draw_scores(rng, space.n_parts), structures)
    assert_argmax(layer, space, np.zeros(space.n_parts), structures)


@both_solvers
@any_shape
@settings(max_examples=80)
@given(n=sizes.filter(bool), m=sizes, rng=rngs)
def test_added_rows_equal_enumeration(solver, draw, n, m, rng):
    graphs = n, m, draw(rng, n), draw(rng, m)
    structures = all_graph_matchings(*graphs)
    shape = 3, structures.shape[1]
    rows = rng.integers(-2, 4, shape) * (rng.random(shape) < rng.choice([0.05, 0.3, 1]))
    bounds = rows @ rng.choice(structures) + rng.choice([0, 0, 0, 1, -1], 3)
    equalities = rng.integers(2)
    space = lclr.spaces.graph_matching(*graphs).where(
        lambda h: [rows @ flat(h) <= bounds, *[rows[0] @ flat(h) >= bounds[0]] * equalities]
    )
    slack = bounds - structures @ rows.T
    structures = structures[(slack >= 0).all(axis=1) & (slack[:, :equalities] == 0).all(axis=1)]
    assert_argmax(lclr.ILPLayer(solver), space, draw_scores(rng, space.n_parts), structures)


@both_solvers
@settings(max_examples=80)
@given(rng=rngs, huge=st.sampled_from([-1e9, -1e30, -1.7e308 / 40]))
def test_huge_negative_scores_do_not_drown_the_rest(solver, rng, huge):
    graphs = 4, 4, draw_forest(rng, 4), draw_forest(rng, 4)
    space = lclr.spaces.graph_matching(*graphs)
    scores = np.where(rng.random(space.n_parts) < 0.15, huge, rng.normal(size=space.n_parts))
    assert_argmax(lclr.ILPLayer(solver), space, scores, all_graph_matchings(*graphs))


@both_solvers
@settings(max_examples=40)
@given(rng=rngs, scale=st.sampled_from([(1e6, 1), (0, 1e-9), (0, 1e300)]))
def test_small_differences_decide_at_any_scale(solver, rng, scale):
    graphs = 5, 4, draw_forest(rng, 5), draw_forest(rng, 4)
    space = lclr.spaces.graph_matching(*graphs)
    scores = scale[1] * rng.integers(-3, 4, space.n_parts).astype(float)
    scores[:20] += scale[0]
    assert_argmax(lclr.ILPLayer(solver), space, scores, all_graph_matchings(*graphs))


def declared(n, m, edges_a, edges_b):
    """The paper's rows: three for each pair of edges."""
    blocks = lclr.spaces.graph_matching(n, m, edges_a, edges_b).blocks
    variables = [cp.Variable(shape, boolean=True, name=name) for name, shape in blocks.items()]
    x, z, rows = variables[0], variables[3], []
    for match, delete_a, delete_b in (variables[:3], variables[3:]):
        rows += [cp.sum(match, axis=1) + delete_a == 1, cp.sum(match, axis=0) + delete_b == 1]
    for (e, (p, i)), (f, (q, j)) in product(enumerate(edges_a), enumerate(edges_b)):
        rows += [z[e, f] <= x[p, q], z[e, f] <= x[i, j], z[e, f] >= x[p, q] + x[i, j] - 1]
    return lclr.Space.from_cvxpy(variables, rows)


@both_solvers
@any_shape
def test_equals_its_cvxpy_declaration(solver, draw):
    rng = np.random.default_rng(0)
    graphs = 6, 6, draw(rng, 6), draw(rng, 6)
    space = lclr.spaces.graph_matching(*graphs)
    scores = torch.tensor(rng.normal(size=5 * space.n_parts))
    ours, theirs = lclr.ILPLayer(solver)(scores, space), lclr.ILPLayer()(scores, declared(*graphs))
    assert torch.equal(ours.flat, theirs.flat)


@both_solvers
def test_a_losing_edge_is_paid_for_when_its_ends_match(solver):
    space = lclr.spaces.graph_matching(2, 2, [(0, 1)], [(0, 1)])
    edge = torch.tensor([-1.0, -3, -torch.inf]).reshape(3, 1, 1)
    match = torch.diag(torch.tensor([3.0, 2])).expand(3, 2, 2)
    best = lclr.ILPLayer(solver)({"match": match, "edge_match": edge}, space)
    assert best.value.tolist() == [4, 3, 3]
    assert best.h["edge_match"].flatten().tolist() == [1, 0, 0]


@pytest.mark.parametrize("edges", [np.array([[0, 1], [0, 2]]), torch.tensor([[0, 1], [0, 2]])])
def test_edges_may_be_arrays(edges):
    assert lclr.spaces.graph_matching(3, 2, edges, []).blocks["edge_match"] == (2, 0)


@pytest.mark.parametrize(
    ("edges", "message"),
    [
        ([(0, 3)], r"edges_b has the edge \(0, 3\), but the nodes are 0 to 2"),
        ([(-1, 0)], r"edge \(-1, 0\)"),
        ([(0, 1), (1, 2), (1, 2)], r"edge \(1, 2\) more than once"),
        ([0, 1], "pairs"),
        ([(0, 1, 2)], "pairs"),
        ([(0, 1), (2,)], "pairs"),
        ([(0.5, 1)], "whole numbers"),
        (None, "pairs"),
    ],
)
def test_bad_edges_are_refused(edges, message):
    with pytest.raises(lclr.LCLRError, match=message):
        lclr.spaces.graph_matching(3, 3, [], edges)
