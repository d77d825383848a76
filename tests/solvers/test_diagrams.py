"""The diagram route, against enumeration and HiGHS."""

import pickle

import cvxpy as cp
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from scipy.special import comb

import lclr_torch as lclr
from lclr_torch.diagrams import cache
from lclr_torch.support.memory import Memory
from tests.oracles import (
    all_matchings,
    all_vectors,
    assert_argmax,
    assert_distribution,
    draw_scores,
    draw_soft_scores,
    rngs,
)
from tests.random_programs import draw_program


def declared(shape, rule):
    x = cp.Variable(shape, boolean=True, name="x")
    return lclr.Space.from_cvxpy([x], rule(x))


def matching(side):
    return declared((side, side), lambda x: [cp.sum(x, axis=0) <= 1, cp.sum(x, axis=1) <= 1])


def check_program(rng):
    (space, structures), layer = draw_program(rng), lclr.ILPLayer()
    assert layer.route(space).name == "diagram"
    assert_argmax(layer, space, draw_scores(rng, space.n_parts), structures)
    assert sum(layer.solves.values()) == layer.solves["diagram"]
    assert_distribution(space, np.zeros(space.n_parts), structures)
    assert_distribution(space, draw_soft_scores(rng, space.n_parts), structures)


@settings(max_examples=60)
@given(rngs)
def test_random_programs_equal_enumeration(rng):
    check_program(rng)


@pytest.mark.slow
def test_thousands_of_random_programs_equal_enumeration():
    for seed in range(2000):
        check_program(np.random.default_rng(seed))


@settings(max_examples=60)
@given(rngs)
def test_rows_multiplied_into_a_diagram_equal_enumeration(rng):
    space, structures = draw_program(rng, 9)
    for _ in range(3):
        w = rng.integers(-300, 300, (2, space.n_parts)) / rng.choice([1, 100, 7])
        bound, part = w @ rng.integers(0, 2, space.n_parts), rng.integers(space.n_parts)
        rule, holds = [
            (lambda h, w=w, b=bound: [w @ h["x"] <= b], (structures @ w.T <= bound + 1e-9).all(1)),
            (
                lambda h, w=w, b=bound: [w[0] @ h["x"] == b[0]],
                abs(structures @ w[0] - bound[0]) < 1e-9,
            ),
            (lambda h, part=part: [h["x"][part] == 1], structures[:, part] == 1),
        ][rng.choice(3, p=[0.6, 0.1, 0.3])]
        space, structures = space.where(rule), structures[holds]
        assert_argmax(lclr.ILPLayer(), space, draw_scores(rng, space.n_parts), structures)
        assert_distribution(space, rng.normal(size=space.n_parts), structures)


@pytest.mark.parametrize("workers", [1, 2])
def test_ties_depend_on_neither_batch_mates_nor_workers(workers):
    spaces = [matching(4), declared(16, lambda x: [np.arange(16) @ x <= 30])] * 11
    scores = torch.randint(0, 2, (22, 16), generator=torch.Generator().manual_seed(0)).double()
    together = lclr.ILPLayer(workers=workers)(scores.ravel(), spaces).flat
    alone = [
        lclr.ILPLayer()(some, [space]).flat for some, space in zip(scores, spaces, strict=True)
    ]
    assert torch.equal(together, torch.cat(alone))


def addition(length):
    a, b, total = (cp.Variable((length, 10), boolean=True, name=name) for name in "abt")
    carry = cp.Variable(length, boolean=True)
    sums = (a + b - total) @ np.arange(10) + np.eye(length, k=-1) @ carry == 10 * carry
    return lclr.Space.from_cvxpy([a, b, total], [sums, *(cp.sum(n, 1) == 1 for n in (a, b, total))])


def test_an_order_is_found_where_the_declared_one_is_hopeless():
    space, layer = addition(15), lclr.ILPLayer()
    log_z = layer.distribution(torch.zeros(space.n_parts).double(), space).log_partition
    assert log_z.item() == pytest.approx(np.log(1e30))
    digits = layer(torch.randn(space.n_parts), space).h
    a, b, total = (
        int("".join(map(str, some[0].argmax(1).tolist()))[::-1]) for some in digits.values()
    )
    assert (a + b) % 10**15 == total
    assert layer.solves["diagram"] == 1


@pytest.mark.parametrize(
    ("space", "reason"),
    [
        (lambda: matching(20).where(lambda h: [cp.trace(h["x"]) <= 3]), "keep track of"),
        (lambda: declared(60, lambda x: [np.sqrt(np.arange(2, 62)) @ x <= 99]), "more than"),
        (lambda: declared(4, lambda x: [cp.sum_largest(x, 2) <= 1]), "continuous"),
        (
            lambda: declared(4, lambda x: [cp.sum(x) == [4, 6] @ cp.Variable(2, integer=True)]),
            "without bounds",
        ),
        (lambda: matching(2).lazily(lambda h: []), "lazy"),
    ],
)
def test_a_space_with_no_small_diagram_goes_to_highs_and_says_why(space, reason):
    space, layer = space(), lclr.ILPLayer()
    assert layer.route(space).name == "highs"
    assert reason in layer.route(space).reason
    scores = torch.randn(space.n_parts, generator=torch.Generator().manual_seed(0))
    assert torch.equal(layer(scores, space).flat, lclr.ILPLayer("highs")(scores, space).flat)
    assert layer.solves["diagram"] == 0


def test_the_route_names_kernels_and_their_fallback():
    layer, free = lclr.ILPLayer(), lclr.spaces.monotone_alignment(3, 3)
    assert str(layer.route(free)) == "kernel: MonotoneAlignment has a kernel"
    assert "on to diagram" in layer.route(free.where(lambda h: [cp.sum(h["match"]) <= 1])).reason
    assert lclr.ILPLayer("highs").route(free).name == "highs"


def test_equal_spaces_share_a_diagram_also_after_pickling():
    space = matching(5)
    copies = [
        matching(5),
        pickle.loads(pickle.dumps(space)),
        space.where(lambda h: [h["x"][0] == 0]),
    ]
    assert all(cache.diagram_of(other) is cache.diagram_of(space) for other in copies)
    assert cache.diagram_of(space.where(lambda h: [h["x"][0, 0] == 1])) is not cache.diagram_of(
        space
    )


def test_the_cache_forgets_before_it_outgrows_its_memory(monkeypatch):
    monkeypatch.setattr(cache, "memory", Memory(5000))
    first = cache.diagram_of(small := matching(3))
    cache.diagram_of(declared(200, lambda x: [cp.sum(x) <= 7]))
    assert (again := cache.diagram_of(small)) is not first
    assert np.array_equal(again.children, first.children)


@pytest.mark.parametrize("kind", ["alignment", "declared"])
def test_the_k_best_stay_in_the_dynamic_program(kind):
    space, structures = lclr.spaces.monotone_alignment(4, 3), all_matchings(4, 3, monotone=True)
    if kind == "declared":
        space, vectors = declared(8, lambda x: [np.arange(8) @ x <= 9]), all_vectors(8)
        structures = vectors[vectors @ np.arange(8) <= 9]
    layer, scores = lclr.ILPLayer(), np.random.default_rng(0).normal(size=space.n_parts)
    found = [
        best.value.item() for best in layer.k_best(torch.tensor(scores), space, len(structures) + 1)
    ]
    assert found == pytest.approx([*np.sort(structures @ scores)[::-1], -np.inf])
    assert layer.solves["kernel"] + layer.solves["diagram"] == len(structures)


def test_a_long_alignment_takes_rows_and_k_best_without_highs():
    layer, free = lclr.ILPLayer(), lclr.spaces.monotone_alignment(100, 100)
    capped = free.where(lambda h: [cp.sum(h["match"]) <= 30])
    scores = {"match": torch.diag(torch.arange(1.0, 101))[None] - 0.5}
    assert layer(scores, capped).h["match"][0].nonzero().tolist() == [
        [k, k] for k in range(70, 100)
    ]
    best, *others = (each.value.item() for each in layer.k_best(scores, free, 3))
    assert [best - other for other in others] == [0.5, 1.5]
    assert layer.solves["kernel"] + layer.solves["diagram"] == 4
    count = sum(comb(100, matches) ** 2 for matches in range(31))
    log_z = layer.distribution(torch.zeros(capped.n_parts).double(), capped).log_partition
    assert log_z.item() == pytest.approx(np.log(count))


def test_a_huge_space_is_given_up_on():
    weights = np.random.default_rng(0).random((2, 100_000))
    space = lclr.Space.from_matrices({"x": 100_000}, weights, upper=1000)
    assert "more than" in lclr.ILPLayer().route(space).reason


def test_a_rule_can_make_a_diagram_fit():
    wide = declared(60, lambda x: [np.sqrt(np.arange(2, 62)) @ x <= 99])
    assert lclr.ILPLayer().route(wide.where(lambda h: [cp.sum(h["x"]) <= 2])).name == "diagram"


def many_booleans(x):
    z = cp.Variable(30, boolean=True)
    return [z >= x[0], z >= x[1], z >= x[2], cp.sum(z) <= 15 + 15 * x[3]]


def wide_integers(x):
    z = cp.Variable(2, integer=True, bounds=[0, 5000])
    return [5000 * cp.sum(x) <= cp.sum(z), cp.sum(z) <= 7500]


@pytest.mark.parametrize(
    ("rule", "count"),
    [
        (many_booleans, 9),
        (wide_integers, 5),
        (lambda x: [cp.sum(x) <= cp.Variable(integer=True, bounds=[0, 10**7])], 16),
    ],
)
def test_few_parts_take_the_diagram_whatever_their_auxiliaries(rule, count):
    space, layer = declared(4, rule), lclr.ILPLayer()
    assert layer.route(space).name == "diagram"
    assert layer.distribution(torch.zeros(4), space).log_partition.exp().round() == count


def test_no_part_is_forbidden_for_what_is_only_rounding():
    tenths = lclr.Space.from_matrices({"x": 3}, torch.tensor([0.1, 0.2, 0.3]), upper=0.3)
    assert lclr.ILPLayer()(torch.tensor([1.0, 1, 5]), tenths).value == 5
    large = lclr.Space.from_matrices({"x": 2}, [30081018.3, 25376373.33], 25376373.33, 25376373.33)
    assert lclr.ILPLayer()(torch.ones(2), large).flat.tolist() == [0, 1]
