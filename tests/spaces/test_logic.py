"""Formulas against their truth tables."""

import operator
from functools import reduce

import cvxpy as cp
import numpy as np
import pytest
import torch
from hypothesis import given, settings

import lclr_torch as lclr
from lclr_torch.spaces.declaring import clauses
from tests.oracles import all_taggings, all_vectors, assert_distribution, assert_space, rngs

VECTORS = all_vectors(6)
OPERATORS = [operator.and_, operator.or_, operator.xor, operator.eq, operator.ne, operator.rshift]


def draw_formula(rng, v, depth):
    """A formula of two entries, and their truth under each vector."""
    if depth == 0 or rng.random() < 0.15:
        return v[at := rng.integers(6, size=2)], VECTORS[:, at] > 0
    a, of_a = draw_formula(rng, v, depth - 1)
    if rng.random() < 0.2:
        return ~a, ~of_a
    constants = rng.random(2) < 0.5
    b, of_b = (constants, constants) if rng.random() < 0.1 else draw_formula(rng, v, depth - 1)
    (a, of_a), (b, of_b) = [(a, of_a), (b, of_b)][:: rng.choice([1, -1])]
    combine = OPERATORS[rng.integers(len(OPERATORS))]
    return combine(a, b), ~of_a | of_b if combine is operator.rshift else combine(of_a, of_b)


def block(shape=6):
    return cp.Variable(shape, boolean=True, name="y")


@pytest.mark.parametrize("most_clauses", [1, 64])
@settings(max_examples=50)
@given(rng=rngs)
def test_a_formula_allows_its_models(most_clauses, rng):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(clauses, "_MOST_CLAUSES", most_clauses)
        formula, truth = draw_formula(rng, lclr.logic(y := block()), 3)
        if rng.random() < 0.5:
            formula, truth = formula.any(), truth.any(axis=1, keepdims=True)
        space = lclr.Space.from_cvxpy([y], [formula, cp.sum(y) <= 5])
    assert_space(rng, space, VECTORS[truth.all(axis=1) & (VECTORS.sum(axis=1) <= 5)])


@settings(max_examples=40)
@given(rng=rngs)
def test_a_soft_formula_says_where_it_is_false(rng):
    formula, truth = draw_formula(rng, lclr.logic(y := block()), 2)
    space = lclr.Space.from_cvxpy([y]).softly(lambda h: [formula])
    assert_space(rng, space, np.hstack([VECTORS, ~truth]))


def test_long_chains_stay_small():
    v = lclr.logic(y := block(300))
    odd = lclr.Space.from_cvxpy([y], reduce(operator.xor, v))
    some_pair = lclr.Space.from_cvxpy([y], (v[::2] & v[1::2]).any())
    for space, count in (odd, 2**299), (some_pair, 4**150 - 3**150):
        p = lclr.ILPLayer().distribution(torch.zeros(300).double(), space)
        assert p.log_partition.item() == pytest.approx(np.log(float(count)))


def test_formulas_index_broadcast_and_reduce_as_numpy_does():
    def rule(h):
        tag, first = lclr.logic(h["tag"]), lclr.logic(h["tag"].T[0])
        return [first[:-1, None] >> ~tag[1:, 1:].any(axis=1)[:, None], tag.T[1:].any(1).all()]

    structures = all_taggings(4, 3)
    tags = structures[:, :12].reshape(-1, 4, 3).argmax(axis=2)
    stays = ((tags[:, :-1] > 0) | (tags[:, 1:] == 0)).all(axis=1)
    has_both = (tags == 1).any(axis=1) & (tags == 2).any(axis=1)
    space = lclr.spaces.tagging(4, 3).where(rule)
    assert not space.has_auxiliaries
    assert_space(np.random.default_rng(0), space, structures[stays & has_both])


def test_a_family_and_a_structure_take_formulas():
    y, most = block(), cp.Parameter(name="most")
    allowed = VECTORS[(VECTORS[:, 0] <= VECTORS[:, 1]) & (VECTORS.sum(axis=1) <= 2)]

    class Implying(lclr.extend.Structure):
        blocks = property(lambda _: {"y": (6,)})

        def constraints(self, h):
            return [lclr.logic(h["y"][0]) >> h["y"][1], cp.sum(h["y"]) <= 2]

    family = lclr.Family([y], [lclr.logic(y)[0] >> lclr.logic(y)[1], cp.sum(y) <= most])
    for space in family(most=2), Implying().space():
        assert_distribution(space, np.arange(6.0), allowed)


def test_a_hierarchy_of_implications_keeps_its_kernel():
    rng, v = np.random.default_rng(0), lclr.logic(y := block(2000))
    children = np.repeat(np.arange(1, 2000), 2)
    space = lclr.Space.from_cvxpy([y], [v[children] >> v[rng.integers(children)]])
    assert (layer := lclr.ILPLayer())(torch.randn(2, 2000), space).optimal.all()
    assert layer.solves["kernel"] == 2


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda v: v[0] and v[1], "no truth value"),
        (lambda v: v | 2, "only with formulas and booleans"),
        (lambda v: v[:2] & v[:3], r"shapes \(2,\) and \(3,\)"),
        (lambda v: lclr.logic(cp.Variable(2)), "boolean=True"),
        (lambda v: lclr.logic(cp.sum(block())), "boolean=True"),
        (lambda v: lclr.spaces.tagging(2, 2).where(lambda h: [v]), "tied to none"),
    ],
)
def test_mistakes_are_named(use, message):
    with pytest.raises(lclr.LCLRError, match=message):
        use(lclr.logic(block()))
