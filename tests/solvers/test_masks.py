"""Huge finite scores, against enumeration in exact arithmetic."""

from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
import torch
from hypothesis import given, settings

import lclr_torch as lclr
from lclr_torch.spaces import dependency_tree, graph_matching, matching, monotone_alignment, tagging
from lclr_torch.spaces.unions import UnionSpace
from tests.oracles import (
    SOLVERS,
    all_graph_matchings,
    all_matchings,
    all_vectors,
    draw_forest,
    draw_graph,
    rngs,
)

pytestmark = pytest.mark.slow
DTYPES = [torch.float16, torch.bfloat16, torch.float32, torch.float64]


def a_matching(rng):
    n, m = rng.integers(1, 4, 2).tolist()
    return matching(n, m), all_matchings(n, m)


def an_alignment(rng):
    n, m = rng.integers(1, 5, 2).tolist()
    return monotone_alignment(n, m), all_matchings(n, m, monotone=True)


def two_graphs(rng):
    (n, m), draw = rng.integers(1, 4, 2).tolist(), rng.choice([draw_forest, draw_graph])
    a, b = draw(rng, n), draw(rng, m)
    return graph_matching(n, m, a, b), all_graph_matchings(n, m, a, b)


def a_knapsack(rng):
    x, weights, every = (
        cp.Variable(6, boolean=True, name="x"),
        rng.integers(1, 5, 6),
        all_vectors(6),
    )
    space = lclr.Space.from_cvxpy([x], [weights @ x <= 9, cp.sum(x) >= 2])
    return space, every[(every @ weights <= 9) & (every.sum(axis=1) >= 2)]


def a_soft_rule(rng):
    base, every = matching(2, 2), all_matchings(2, 2)
    obeying = base.where(lambda h: [cp.sum(h["match"]) == 2])
    alternatives = [(obeying, np.array([False])), (base, np.array([True]))]
    full = every[every[:, :4].sum(axis=1) == 2]
    structures = [
        np.pad(h, ((0, 0), (0, 1)), constant_values=k) for k, h in enumerate([full, every])
    ]
    return UnionSpace.of(base, 1, alternatives), np.vstack(structures)


def masked_scores(rng, size, dtype):
    """Ordinary scores, with masks of one or two sizes that replace them or are added to them."""
    scores, least = torch.tensor(rng.normal(size=size)).to(dtype), torch.finfo(dtype).min
    usual = [mask for mask in (-1e4, -1e9, -1e30) if mask > least]
    for mask in rng.choice([least, least, least / 2, *usual], rng.integers(1, 3)).tolist():
        where = torch.tensor(rng.random(size) < rng.choice([0.1, 0.4, 0.8]))
        added = (scores + mask).clamp(min=least)
        scores = torch.where(where, added if rng.random() < 0.3 else mask, scores)
    return scores


def exact_values(structures, scores):
    exact = list(map(Fraction, scores.tolist()))
    return [sum((exact[k] for k in np.flatnonzero(h)), Fraction()) for h in structures]


def rounded(value, dtype):
    try:
        return torch.tensor(float(value), dtype=torch.float64).to(dtype)
    except OverflowError:
        return torch.tensor(-np.inf, dtype=dtype)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("solver", SOLVERS)
def test_two_masks_in_one_sum_do_not_overflow(solver, dtype):
    mask = torch.finfo(dtype).min
    scores = {"match": [[[1, 2]]], "delete_a": [[mask]], "delete_b": [[mask, 0]]}
    scores = {
        name: torch.tensor(values, dtype=dtype).requires_grad_() for name, values in scores.items()
    }
    best = lclr.ILPLayer(solver)(scores, matching(1, 2))
    best.value.backward()
    assert (best.value.item(), best.optimal.item()) == (1, True)
    assert scores["match"].grad.tolist() == best.h["match"].tolist() == [[[1, 0]]]


@pytest.mark.parametrize("draw", [a_matching, an_alignment, two_graphs, a_knapsack, a_soft_rule])
@pytest.mark.parametrize("solver", SOLVERS)
@settings(max_examples=100)
@given(rng=rngs)
def test_the_optimum_is_exact_even_if_it_must_take_a_masked_part(solver, draw, rng):
    (space, structures), dtype = draw(rng), DTYPES[rng.integers(4)]
    batch = [masked_scores(rng, space.n_parts, dtype) for _ in range(3)]
    best = lclr.ILPLayer(solver)(torch.cat(batch), space)
    assert best.optimal.all()
    for scores, h, value in zip(batch, best.flat.view(3, -1).float(), best.value, strict=True):
        values = exact_values(structures, scores)
        [[found]] = np.nonzero((structures == h.numpy()).all(axis=1))
        assert max(values) - values[found] < 1e-6
        torch.testing.assert_close(value, rounded(max(values), dtype))


@pytest.mark.parametrize("solver", SOLVERS)
@settings(max_examples=40)
@given(rng=rngs)
def test_the_k_best_keep_their_order(solver, rng):
    space, structures = matching(2, 2), all_matchings(2, 2)
    scores = masked_scores(rng, space.n_parts, torch.float64)
    found = [best.flat.numpy() for best in lclr.ILPLayer(solver).k_best(scores, space, 7)]
    expected = sorted(exact_values(structures, scores), reverse=True)
    assert all(
        abs(a - b) < 1e-6 for a, b in zip(exact_values(found, scores), expected, strict=True)
    )


@pytest.mark.parametrize("solver", SOLVERS)
def test_huge_rewards_that_cancel_leave_the_rest(solver):
    huge = torch.finfo(torch.float64).max
    forced = matching(2, 4).where(lambda h: [h["delete_b"][2:] == 1])
    scores = {"match": [[[huge, 0, 0, 0], [0, huge, 0, 0]]], "delete_b": [[0, 0, -huge, -huge]]}
    scores = {name: torch.tensor(values, dtype=torch.float64) for name, values in scores.items()}
    assert lclr.ILPLayer(solver)(scores, forced).value.tolist() == [0]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    "module", [lclr.PerturbedILP(samples=10, noise=30), lclr.InterpolatedILP(strength=1000)]
)
def test_a_mask_that_must_be_taken_stays_finite_when_the_scores_move(module, dtype):
    torch.manual_seed(0)
    mask = torch.finfo(dtype).min
    scores = torch.tensor([mask, mask, 0], dtype=dtype, requires_grad=True)
    best = module(scores, matching(1, 1).where(lambda h: [h["match"] == 1]))
    (best.value.sum() + best.flat.sum()).backward()
    assert best.flat.tolist() == [1, 0, 0]
    assert best.value.item() == pytest.approx(mask, rel=1e-2)
    assert scores.grad.isfinite().all()


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_sum_over_structures_treats_a_mask_as_forbidden(dtype):
    mask, spaces = torch.finfo(dtype).min, monotone_alignment(1, 2)
    scores = torch.tensor([1, 2, mask, mask, 0], dtype=dtype, requires_grad=True)
    (log_z := lclr.ILPLayer().distribution(scores, spaces).log_partition).backward()
    assert (log_z.item(), scores.grad.tolist()) == (1, [1, 0, 0, 0, 1])


@pytest.mark.parametrize("temperature", [1, 0.25])
@pytest.mark.parametrize("mask", [-1e9, -1e30, torch.finfo(torch.float64).min / 8])
@pytest.mark.parametrize("space", [tagging(3, 3), dependency_tree(3)], ids=repr)
def test_a_mask_that_every_structure_needs_leaves_the_distribution_alone(space, mask, temperature):
    plain = torch.randn(space.n_parts, generator=torch.Generator().manual_seed(0)).double()
    needed = torch.zeros_like(plain, dtype=torch.bool)
    needed[slice(3) if "tag" in space.blocks else slice(0, 9, 3)] = True  # all of word 0's choices
    plain[needed] = 0
    p, q = (
        lclr.ILPLayer().distribution(values, space, temperature)
        for values in (plain, plain.masked_fill(needed, mask))
    )
    torch.testing.assert_close(q.marginals, p.marginals)
    torch.testing.assert_close(q.entropy, p.entropy)
    assert q.log_partition.item() == pytest.approx(
        p.log_partition.item() + mask / temperature, rel=1e-14
    )
