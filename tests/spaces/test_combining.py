"""`&`, `softly` and a family on a space, against joining lists of structures."""

from itertools import product

import cvxpy as cp
import numpy as np
import pytest
import torch
from hypothesis import given, settings

import lclr_torch as lclr
from tests import oracles
from tests.oracles import assert_argmax, assert_space, rngs
from tests.random_rules import draw_base, draw_machine, draw_rows, with_rows

S = lclr.spaces
EDGES = [(0, 1), (1, 2), (0, 2), (2, 3), (1, 3)]


def declared(rng, **blocks):
    free = lclr.Space.from_matrices(
        blocks, np.zeros((0, size := sum(map(np.prod, blocks.values()))))
    )
    return with_rows(rng, free, oracles.all_vectors(size))


# The spaces of one list have blocks in common.
KINDS = [
    [
        lambda rng: (S.tagging(3, 2), oracles.all_taggings(3, 2)),
        lambda rng: draw_machine(rng, 3, 2, "tag"),
        lambda rng: draw_machine(rng, 3, 2, "tag"),
        lambda rng: draw_machine(rng, 2, 2),
        lambda rng: declared(rng, more=(2,), tag=(3, 2)),
    ],
    [
        lambda rng: (S.matching(2, 3), oracles.all_matchings(2, 3)),
        lambda rng: (S.monotone_alignment(2, 3), oracles.all_matchings(2, 3, monotone=True)),
        lambda rng: draw_machine(rng, 2, 3, "match"),
        lambda rng: declared(rng, delete_b=(3,), more=(1,)),
    ],
    [
        lambda rng: (S.path(4, EDGES, 0, 3), oracles.all_paths(EDGES, 0, 3)),
        lambda rng: (S.spanning_tree(4, EDGES), oracles.all_spanning_trees(4, EDGES)),
        lambda rng: (S.simple_path(4, EDGES, 3, 0), oracles.all_simple_paths(4, EDGES, 3, 0, 0)),
        lambda rng: (S.constituency_tree(3), oracles.all_constituency_trees(3, 1)),
    ],
    [
        lambda rng: (S.dependency_tree(3), oracles.all_trees(3)),
        lambda rng: (S.dependency_tree(3, False, True), oracles.all_trees(3, False, True)),
        lambda rng: draw_machine(rng, 3, 3, "arc"),
    ],
]


def joined(left, right):
    (a, of_a), (b, of_b), rows = left, right, []
    for x, y in product(map(a.split, of_a), list(map(b.split, of_b))):
        if all((x[name] == y[name]).all() for name in x.keys() & y.keys()):
            rows.append(np.concatenate([block.ravel() for block in (x | y).values()]))
    both = a & b
    assert list(both.blocks) == list(a.blocks | b.blocks)
    return both, np.reshape(rows, (len(rows), both.n_parts))


def flat_of(h):
    return cp.hstack([cp.vec(block, order="C") for block in h.values() if block.size])


def softened(rng, space, structures, name="broken"):
    """With each kind of comparison, and the coefficients of `draw_rows`."""
    matrix, *_ = draw_rows(rng, structures)
    sums, ways = structures @ matrix.T, rng.integers(-1, 2, len(matrix))
    limits = sums[rng.integers(len(sums))].round(2) + rng.choice([0, 0, 1, -0.5, 99], len(matrix))

    def rule(h):
        gaps = [row @ flat_of(h) - limit for row, limit in zip(matrix, limits, strict=True)]
        return [[g == 0, g <= 0, g >= 0][way] for g, way in zip(gaps, ways, strict=True)]

    signs = np.sign((sums - limits).round(7))
    return space.softly(rule, name), np.hstack([structures, (signs != 0) & (signs != -ways)])


@settings(max_examples=120)
@given(rng=rngs)
def test_an_intersection_equals_the_join_of_its_spaces(rng):
    kinds = KINDS[rng.integers(len(KINDS))]
    first, second, third = (kinds[k](rng) for k in rng.integers(len(kinds), size=3))
    if rng.random() < 0.3:
        first = with_rows(rng, *first)
    if rng.random() < 0.3 and len(second[1]):
        second = softened(rng, *second)
    both = joined(first, second)
    assert_space(rng, *(joined(both, third) if rng.random() < 0.3 else both))


@settings(max_examples=120)
@given(rng=rngs)
def test_a_soft_part_is_1_exactly_when_its_row_is_broken(rng):
    kinds = KINDS[rng.integers(len(KINDS))]
    space, structures = (
        draw_base(rng) if rng.random() < 0.5 else kinds[rng.integers(len(kinds))](rng)
    )
    if len(structures):
        soft = softened(rng, space, structures)
        assert_space(
            rng, *[soft, softened(rng, *soft, "again"), with_rows(rng, *soft)][rng.integers(3)]
        )


@settings(max_examples=30)
@given(rng=rngs)
def test_soft_rows_on_independent_choices_and_of_arbitrary_numbers(rng):
    x, weights = cp.Variable((5, 3), boolean=True, name="x"), rng.normal(size=(5, 3))
    structures = oracles.all_taggings(5, 3)[:, :15]
    counts = structures.reshape(-1, 5, 3).sum(axis=1)

    def rule(h):
        return [cp.sum(x, axis=0) == 2, cp.sum(cp.multiply(weights, x)) <= 0.1]

    space = lclr.Space.from_cvxpy([x], [cp.sum(x, axis=1) == 1]).softly(rule)
    broken = np.column_stack([counts != 2, structures @ weights.ravel() > 0.1])
    assert_space(rng, space, np.hstack([structures, broken]))


def test_soft_parts_are_row_major():
    limits = np.array([[0, 0, 1], [1, 1, 1]])
    space = S.tagging(2, 3).softly(lambda h: [h["tag"] <= limits, h["tag"][0, 0] == 1], "cost")
    best = lclr.ILPLayer()({"tag": torch.eye(3)[None, 1:]}, space)
    assert best.h["cost"].tolist() == [[0, 1, 0, 0, 0, 0, 1]]


def test_many_local_soft_rules_and_a_few_wide_ones_keep_a_small_diagram():
    local = S.tagging(60, 5).softly(lambda h: [h["tag"][1:, 1] <= h["tag"][:-1, 0]])
    wide = S.tagging(40, 5).softly(lambda h: [cp.sum(h["tag"], axis=0) <= 1])
    for space, n, most in (local, 60, 5_000), (wide, 40, 300_000):
        assert int(lclr.ILPLayer().route(space).reason.split()[-2].replace(",", "")) < most
        p = lclr.ILPLayer().distribution(torch.zeros(space.n_parts).double(), space)
        assert p.log_partition.item() == pytest.approx(n * np.log(5))


@pytest.mark.usefixtures("seeded")
def test_a_long_tagging_under_a_regular_expression_equals_the_masked_one():
    machine = lclr.Automaton.from_regex("(a|bc*|de*)*", "abcde")
    may_follow = torch.tensor([[1, 1, 0, 1, 0], *[[1, 1, 1, 1, 0]] * 2, *[[1, 1, 0, 1, 1]] * 2])
    scores = {"tag": torch.randn(3, 200, 5), "transition": torch.randn(3, 199, 5, 5)}
    layer, chain = lclr.ILPLayer(), S.tagging(200, 5)
    p = layer.distribution(scores, machine.space(200, block="tag") & chain)
    scores["transition"] += may_follow.log()
    scores["tag"][:, 0] += may_follow[0].log()
    assert torch.allclose(p.log_partition, layer.distribution(scores, chain).log_partition)


def test_a_structure_keeps_its_kernel_beside_rows_on_its_own_blocks():
    rows = lclr.Space.from_matrices({"delete_a": 9}, np.ones(9), upper=8)
    assert lclr.ILPLayer().route(S.matching(9, 9) & rows).name == "kernel"


@pytest.mark.parametrize(
    ("space", "structures"),
    [(S.tour(5), oracles.all_tours(5)), (S.dependency_tree(4), oracles.all_trees(4))],
)
def test_lazy_structures_take_soft_rules(space, structures, monkeypatch):
    monkeypatch.setattr(type(space.structure), "exact_rows", lambda _: None)
    for rng in map(np.random.default_rng, range(10)):
        soft, listed = softened(rng, space, structures)
        assert_argmax(lclr.ILPLayer("highs"), soft, rng.normal(size=soft.n_parts), listed)


def test_a_penalty_is_learnt_as_the_log_odds_of_breaking_its_rule():
    space = lclr.Space.from_cvxpy([x := cp.Variable(2, boolean=True, name="x")])
    soft, penalty = space.softly(lambda h: [cp.sum(x) <= 1]), torch.zeros(1, 1, requires_grad=True)
    gold, optimizer = {"x": torch.tensor([[1, 1]] + [[0, 1]] * 9)}, torch.optim.SGD([penalty], 5)
    for _ in range(50):
        optimizer.zero_grad()
        scores = {"broken": penalty.expand(10, 1)}
        lclr.losses.conditional_log_loss(lclr.ILPLayer(), scores, soft, gold).mean().backward()
        optimizer.step()
    assert penalty.item() == pytest.approx(np.log(1 / 3), abs=1e-3)


def test_a_family_builds_on_a_space():
    most, rng = cp.Parameter(3, name="most"), np.random.default_rng(0)
    family = lclr.Family(S.tagging(4, 3), lambda h: [cp.sum(h["tag"], axis=0) <= most])
    structures = oracles.all_taggings(4, 3)
    for limits in [(1, 1, 2), (0, 4, 4), (4, 4, 4), (1, 1, 1)]:
        holds = (structures[:, :12].reshape(-1, 4, 3).sum(axis=1) <= limits).all(axis=1)
        assert_space(rng, family(most=limits), structures[holds])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda s: s & S.tagging(3, 2), r"'tag' needs the shape \(2, 2\)"),
        (lambda s: s.softly(lambda h: [], "tag"), "a new name"),
        (lambda s: s.softly(lambda h: [cp.abs(h["tag"][0] - h["tag"][1]) <= 0]), "must be affine"),
        (lambda s: s.softly(lambda h: [h["tag"] <= cp.Variable()]), "only the space's blocks"),
        (lambda s: s.softly([]), "softly takes a function"),
        (lambda s: lclr.Family(s, []), "Family takes a function"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(lclr.LCLRError, match=message):
        make(S.tagging(2, 2))
