"""The kernel for forests, on trees too large to enumerate."""

import os
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest
import torch

import lclr_torch as lclr
from experiments.solver_benchmark import workloads
from lclr_torch.solvers.highs import engine
from lclr_torch.solvers.kernels import interface
from lclr_torch.solvers.kernels.interface import FlatBatch
from tests.oracles import draw_forest

pytestmark = pytest.mark.slow
RULES = {
    "none": lambda h: [],
    "few matches": lambda h: [cp.sum(h["match"]) <= 4],
    "few edges": lambda h: [cp.sum(h["edge_match"]) == 2],
    "required": lambda h: [h["match"][0, 1] == 1, h["delete_b"][0] == 1],
    "no deletion": lambda h: [h["delete_a"][:4] == 0, h["edge_delete_b"][0] == 0],
    "many rows": lambda h: [h["match"][1:, 1:] + h["match"][:-1, :-1] <= 1],
}


def solve(pairs, solver="auto", **options):
    layer = lclr.ILPLayer(solver, **options)
    scores = torch.tensor(np.concatenate([pair.scores for pair in pairs]))
    return layer(scores, [pair.space for pair in pairs]), layer.solves


def draw_pair(rng, rule, *, tied):
    n, m = rng.integers(7, 13, 2)
    space = lclr.spaces.graph_matching(n, m, draw_forest(rng, n), draw_forest(rng, m)).where(rule)
    scores = rng.integers(-1, 3, space.n_parts) if tied else rng.normal(0.5, 1, space.n_parts)
    scores[space.slices["edge_match"]] *= 2
    return workloads.Pair(space, scores.astype(float))


@pytest.mark.parametrize("tied", [False, True], ids=["smooth", "tied"])
@pytest.mark.parametrize("rule", RULES)
def test_the_kernel_proves_what_highs_proves(rule, tied):
    rng = np.random.default_rng(0)
    pairs = [draw_pair(rng, RULES[rule], tied=tied) for _ in range(25)]
    (ours, routes), (theirs, _) = solve(pairs), solve(pairs, "highs")
    assert routes["kernel"] == len(pairs)
    assert torch.allclose(ours.value, theirs.value, rtol=1e-9, atol=0)
    assert tied or torch.equal(ours.flat, theirs.flat)


@pytest.mark.parametrize("score", [-1, 0, 1])
def test_the_kernel_proves_a_cap_on_deletions_where_all_parts_score_the_same(score):
    rng, pairs = np.random.default_rng(0), []
    for n, m in rng.integers(15, 19, (3, 2)):
        space = lclr.spaces.graph_matching(n, m, draw_forest(rng, n), draw_forest(rng, m))
        space = space.where(lambda h: [cp.sum(h[f"delete_{side}"]) <= 3 for side in "ab"])
        pairs.append(workloads.Pair(space, np.full(space.n_parts, float(score))))
    (ours, routes), (theirs, _) = solve(pairs), solve(pairs, "highs")
    assert routes["kernel"] == len(pairs)
    assert torch.equal(ours.value, theirs.value)


def test_stars_with_more_children_than_a_word_has_bits():
    rng, star = np.random.default_rng(0), [(0, child) for child in range(1, 70)]
    space = lclr.spaces.graph_matching(4, 70, star[:3], star)
    pairs = [workloads.Pair(space, rng.normal(size=space.n_parts)) for _ in range(10)]
    (ours, routes), (theirs, _) = solve(pairs), solve(pairs, "highs")
    assert routes["kernel"] == len(pairs)
    assert torch.equal(ours.flat, theirs.flat)


@pytest.mark.parametrize("edges", [[(0, 1), (1, 0)], [(0, 2), (1, 2)], [(1, 1)]])
def test_other_graphs_go_to_highs(edges):
    space = lclr.spaces.graph_matching(3, 3, edges, edges)
    scores = np.zeros(space.n_parts)
    scores[space.slices["edge_match"]] = 1
    best, routes = solve([workloads.Pair(space, scores)])
    assert best.value.item() == len(edges)
    assert routes["kernel"] == 0


def test_a_search_that_runs_out_of_work_hands_over(monkeypatch):
    pairs, incumbents = workloads.trees("mixed", None, 20), []
    expected, _ = solve(pairs)

    def hurried(*fields):
        return FlatBatch(*fields)._replace(seconds=1e-3)

    class Watched(engine.Instance):
        def __init__(self, space, scores, incumbent):
            super().__init__(space, scores, incumbent)
            incumbents.append(incumbent is not None)

    monkeypatch.setattr(interface, "FlatBatch", hurried)
    monkeypatch.setattr(engine, "Instance", Watched)
    best, routes = solve(pairs)
    assert routes["kernel"] == len(pairs) - len(incumbents)
    assert any(incumbents)
    assert best.optimal.all()
    assert torch.allclose(best.value, expected.value, rtol=1e-9, atol=0)


@pytest.mark.corpora
@pytest.mark.parametrize("kind", ["positive", "mixed", "pruned"])
@pytest.mark.parametrize(("solver", "count"), [("auto", 300), ("highs", 40)])
def test_real_trees_have_their_recorded_optima(kind, solver, count):
    folder = Path(os.environ.get("LCLR_DATA", "")).resolve().parent / "bench"
    if "LCLR_DATA" not in os.environ or not (folder / f"{kind}.jsonl.gz").exists():
        pytest.skip("needs the tree workloads in $LCLR_DATA/../bench")
    pairs = workloads.trees(kind, folder, count)
    best, _ = solve(pairs, solver)
    assert best.value.tolist() == pytest.approx([pair.optimum for pair in pairs], rel=1e-6)
