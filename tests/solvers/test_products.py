"""Rows multiplied into diagrams with product nodes, and the k best of a diagram."""

from math import comb

import cvxpy as cp
import numpy as np
import pytest
import torch
from hypothesis import given, settings

import lclr_torch as lclr
from lclr_torch.diagrams import cache, product
from lclr_torch.diagrams.k_best import runners_up
from lclr_torch.diagrams.reduction import FULL
from lclr_torch.spaces.diagram import FALSE, FIRST_PART, TRUE, Diagram, trimmed
from lclr_torch.spaces.program import program_from
from tests import oracles
from tests.oracles import assert_argmax, assert_distribution, draw_scores, rngs
from tests.random_rules import draw_base, draw_rows

S = lclr.spaces


def draw_diagram(rng, n_parts):
    """Random unions and products, whose sides are disjoint because a part tells them apart."""
    nodes, first = [], FIRST_PART + n_parts

    def add(*sides):
        nodes.append(sides)
        return first + len(nodes) - 1

    def over(parts):
        if not len(parts):
            return TRUE
        cut = rng.integers(1, len(parts) + 1)
        both = add(FALSE, over(parts[1:cut]), over(parts[cut:]))
        low = [FALSE, TRUE, both, over(rng.permutation(parts[1:])[:3])][rng.integers(4)]
        sides = FIRST_PART + parts[0], both
        return add(low, *(sides if rng.random() < 0.7 else (both, add(FALSE, sides[0], TRUE))))

    root = over(rng.permutation(n_parts))
    return trimmed(Diagram(np.array(nodes, np.uint32), first, root))


def derivations(diagram):
    """Each as a vector of counts, so that a structure or a part that comes twice shows."""
    parts = np.eye(diagram.first - FIRST_PART)
    sets = [parts[:0], 0 * parts[:1], *parts[:, None]]
    for low, left, right in diagram.children:
        joined = (sets[left][:, None] + sets[right]).reshape(-1, len(parts))
        sets.append(np.vstack([sets[low], joined]))
    return sets[diagram.root]


def as_sorted(structures):
    return sorted(map(tuple, structures.tolist()))


@settings(max_examples=300)
@given(rngs)
def test_a_product_derives_each_allowed_structure_once(rng):
    diagram = draw_diagram(rng, int(rng.integers(1, 12)))
    structures = derivations(diagram)
    matrix, lower, upper, holds = draw_rows(rng, structures)
    required, allowed = rng.random((2, structures.shape[1])) < [[0.03], [0.97]]
    holds &= ((required <= structures) & (structures <= allowed)).all(axis=1)
    rows = program_from(matrix, lower, upper, lower=required, upper=allowed)
    found = derivations(product.restricted(diagram, rows, 100_000))
    assert as_sorted(found) == as_sorted(structures[holds])


@settings(max_examples=40)
@given(rngs)
def test_rules_on_a_projective_tree_equal_enumeration(rng):
    arguments = 5, rng.random() < 0.5, True
    structures = oracles.all_trees(*arguments)
    *rows, holds = draw_rows(rng, structures)
    space = S.dependency_tree(*arguments).within(program_from(*rows))
    assert_argmax(lclr.ILPLayer(), space, draw_scores(rng, 25), structures[holds])
    assert_distribution(space, rng.normal(size=25), structures[holds])


def test_local_rules_on_a_long_tree_have_a_distribution():
    """If no word has two dependents, each word of the chain is at one end of those that remain."""
    n, layer = 30, lclr.ILPLayer()
    tree = S.dependency_tree(n, projective=True)
    chains = tree.where(lambda h: [cp.sum(cp.multiply(h["arc"], 1 - np.eye(n)), axis=1) <= 1])
    log_z = layer.distribution(torch.zeros(n * n).double(), chains).log_partition
    assert log_z.item() == pytest.approx((n - 1) * np.log(2))


def test_a_count_over_a_whole_tree_has_a_distribution():
    """Trees whose arcs all point right are the plane trees, which Catalan's numbers count."""
    n, layer = 20, lclr.ILPLayer()
    tree = S.dependency_tree(n, projective=True)
    rightward = tree.where(lambda h: [cp.sum(cp.multiply(h["arc"], 1 - np.tri(n))) >= n - 1])
    log_z = layer.distribution(torch.zeros(n * n).double(), rightward).log_partition
    assert log_z.item() == pytest.approx(np.log(comb(2 * n - 2, n - 1) / n))


def test_rows_that_keep_doubling_a_diagram_are_given_up_on_early(monkeypatch):
    sizes, times_row = [], product.times_row

    def counted(diagram, *arguments):
        sizes.append(len(diagram.children))
        return times_row(diagram, *arguments)

    monkeypatch.setattr(product, "times_row", counted)
    space = S.tagging(30, 20).where(lambda h: [cp.sum(h["tag"][:, 1:], axis=0) <= 1])
    assert product.restricted(space.structure.diagram(0), space.added, 2_000_000).root == FULL
    assert max(sizes) < 100_000


@settings(max_examples=200)
@given(rngs)
def test_the_runners_up_are_all_the_other_structures_in_order(rng):
    diagram = draw_diagram(rng, int(rng.integers(1, 10)))
    structures = derivations(diagram)
    scores = rng.integers(-2, 3, structures.shape[1]) * rng.choice([0.0, 1, 1])
    scores[(rng.random(len(scores)) < 0.2) & (structures[0] == 0)] = -np.inf
    values = np.where(structures > 0, scores, 0).sum(axis=1)
    h = np.zeros((rng.integers(1, len(structures) + 3), len(scores)), bool)
    h[0] = structures[rng.choice(np.flatnonzero(values == values.max()))]
    [count] = runners_up(diagram, scores, np.array([0, len(scores)]), np.array([0]), h)
    expected = -np.sort(-values[values > -np.inf])[: len(h)]
    assert np.where(h[:count], scores, 0).sum(axis=1).tolist() == expected.tolist()
    assert len(set(as_sorted(h[:count])) & set(as_sorted(structures))) == count
    assert not h[count:].any()


@settings(max_examples=40)
@given(rngs)
def test_the_k_best_of_a_mixed_batch_start_with_the_argmax(rng):
    """A lazy rule leaves its space no diagram, so that example is solved again."""
    spaces, listed = map(list, zip(*(draw_base(rng) for _ in range(3)), strict=True))
    if rng.random() < 0.3:
        spaces[1] = spaces[1].lazily(lambda h: [])
    scale, layer, k = rng.choice([1e-9, 1, 1e25]), lclr.ILPLayer(), 5
    scores = [rng.integers(-1, 2, space.n_parts) * scale for space in spaces]
    flat = torch.tensor(np.concatenate(scores))
    ranked = layer.k_best(flat, spaces, k)
    assert torch.equal(ranked[0].flat, layer(flat, spaces).flat)
    for number, structures in enumerate(listed):
        expected = -np.sort(-structures @ scores[number])[:k]
        values = [each.value[number].item() for each in ranked]
        assert values == pytest.approx(expected, abs=1e-9 * scale)
        span = slice(*ranked[0].offsets[number : number + 2])
        chosen = {tuple(each.flat[span].tolist()) for each in ranked}
        assert len(chosen & set(as_sorted(structures))) == k


def test_the_k_best_of_a_diagram_take_one_solve(monkeypatch):
    monkeypatch.setattr("lclr_torch.solvers.k_best.without", None)
    scores = {"tag": torch.tensor([0.0, -1]) * 2 ** torch.arange(12.0)[None, :, None]}
    ranked = lclr.ILPLayer().k_best(scores, S.tagging(12, 2), 100)
    assert [each.value.item() for each in ranked] == list(range(0, -100, -1))


def test_the_k_best_of_two_forests_compile_no_diagram():
    edges, layer = [(word // 2, word) for word in range(1, 12)], lclr.ILPLayer()
    space = S.graph_matching(12, 12, edges, edges)
    layer.k_best(torch.tensor(np.random.default_rng(0).normal(size=space.n_parts)), space, 10)
    assert layer.solves["kernel"] == 10
    assert cache.memory.get((cache.MAX_NODES, cache.key_of(space))) is None
