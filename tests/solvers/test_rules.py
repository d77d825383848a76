"""Rows that are brought in on demand, against enumeration and HiGHS."""

import cvxpy as cp
import numpy as np
import pytest
import torch
from hypothesis import given, settings

import lclr_torch as lclr
from lclr_torch.solvers import by_diagram
from lclr_torch.solvers.rules import search
from lclr_torch.solvers.rules.relaxation import relaxation_of
from lclr_torch.spaces.program import program_from
from tests.oracles import all_taggings, all_vectors, assert_argmax, draw_scores, rngs
from tests.random_rules import draw_base, draw_rows

S = lclr.spaces


@pytest.fixture(scope="module", autouse=True)
def _no_space_has_a_whole_diagram():
    """So that spaces which are small enough to enumerate reach the search."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(by_diagram.Diagrams, "argmax", lambda *_: None)
        patch.setattr(by_diagram.Diagrams, "argmax_at_once", lambda *_: None)
        patch.setattr(by_diagram.Diagrams, "diagram", lambda *_: None)
        patch.setattr(by_diagram.Diagrams, "routing", lambda *_: "it is too wide")
        patch.setattr(by_diagram.WaitingDiagrams, "argmax", lambda *_: None)
        patch.setattr(by_diagram.MaskedDiagrams, "argmax", lambda *_: None)
        yield


def draw_built_in(rng):
    space, structures = draw_base(rng)
    *rows, holds = draw_rows(rng, structures, 6)
    required = rng.random(space.n_parts) < rng.choice([0, 0, 0.03])
    holds &= (structures >= required).all(axis=1)
    return space.within(program_from(*rows, lower=required)), structures[holds]


def draw_declared(rng):
    """No two neighbours on a ring, and a few long rows, with variables and rows shuffled."""
    size = int(rng.integers(8, 12))
    ring = (np.eye(size) + np.roll(np.eye(size), 1, axis=1))[:, rng.permutation(size)]
    vectors = all_vectors(size)
    structures = vectors[(vectors @ ring.T <= 1).all(axis=1)]
    matrix, lower, upper, holds = draw_rows(rng, structures, 3)
    rows = (
        np.vstack([ring, matrix]),
        np.append([-np.inf] * size, lower),
        np.append([1] * size, upper),
    )
    order = rng.permutation(len(rows[0]))
    return lclr.Space.from_matrices({"x": size}, *(each[order] for each in rows)), structures[holds]


def check_program(rng, layer):
    space, structures = (draw_built_in if rng.random() < 0.85 else draw_declared)(rng)
    scores = draw_scores(rng, space.n_parts)
    if rng.random() < 0.1:
        scores[rng.random(len(scores)) < 0.3] = -1e9
    assert_argmax(layer, space, scores, structures)


@pytest.mark.parametrize("first_passes", [1, 10])
@settings(max_examples=60)
@given(rng=rngs)
def test_random_rules_equal_enumeration(first_passes, rng):
    """With short turns, probes are cut off and the prices count."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search, "_FIRST_PASSES", first_passes)
        check_program(rng, lclr.ILPLayer())


@pytest.mark.slow
def test_thousands_of_random_rules_equal_enumeration():
    layer = lclr.ILPLayer()
    for seed in range(1500):
        check_program(np.random.default_rng(seed), layer)
    assert layer.solves["diagram"] > 750


def each_once(n, k):
    return S.tagging(n, k).where(lambda h: [cp.sum(h["tag"], axis=0) <= 1])


def capped_alignment(n, most):
    return S.monotone_alignment(n, n).where(lambda h: [cp.sum(h["match"]) <= most])


def weighted_tags(n, k):
    weights = np.random.default_rng(0).random((n, k))
    return S.tagging(n, k).where(lambda h: [cp.sum(cp.multiply(weights, h["tag"])) <= 0.3 * n])


def roles(n, k):
    """A declared chain of BIO tags, in which each role begins at most once."""
    x, begin = cp.Variable((n, 2 * k + 1), boolean=True, name="x"), 1 + 2 * np.arange(k)
    inside = [x[0, begin + 1] == 0, x[1:, begin + 1] <= x[:-1, begin] + x[:-1, begin + 1]]
    once = cp.sum(x[:, begin], axis=0) <= 1
    return lclr.Space.from_cvxpy([x], [cp.sum(x, axis=1) == 1, once, *inside])


def with_auxiliaries(n, k):
    return each_once(n, k).where(lambda h: [cp.abs(h["tag"][0, 0] - h["tag"][1, 1]) <= 0])


@pytest.mark.parametrize(
    ("make", "sizes"),
    [
        (each_once, (7, 8)),
        (capped_alignment, (20, 4)),
        (weighted_tags, (12, 3)),
        (roles, (20, 4)),
        (with_auxiliaries, (4, 5)),
    ],
)
def test_longer_structures_equal_highs(make, sizes):
    """The scores are smooth, tied, and all zero."""
    space, layer, rng = make(*sizes), lclr.ILPLayer(), np.random.default_rng(0)
    smooth = rng.normal(size=(2, space.n_parts))
    scores = torch.tensor(np.vstack([smooth, smooth[0].round(), 0 * smooth[0]])).ravel()
    best, expected = layer(scores, space), lclr.ILPLayer("highs")(scores, space)
    assert best.value.tolist() == pytest.approx(expected.value.tolist())
    assert layer.solves["kernel"] + layer.solves["diagram"] == 4
    assert "brings in on demand" in layer.route(space).reason
    for h in best.flat.reshape(4, -1).numpy():
        assert space.has_auxiliaries or space.obeys_added(h)


def test_only_the_wide_rows_of_a_declaration_are_left_out():
    assert np.diff(relaxation_of(roles(20, 4)).rows.start).tolist() == [20] * 4
    knapsack = lclr.Space.from_matrices(
        {"x": 40}, np.random.default_rng(0).random((3, 40)), upper=5
    )
    assert str(lclr.ILPLayer().route(knapsack)) == "highs: it is too wide"


def test_ties_depend_on_neither_batch_mates_nor_workers():
    space = each_once(8, 9)
    scores = torch.tensor(np.random.default_rng(0).integers(0, 2, (6, space.n_parts)) * 1.0)
    alone = [lclr.ILPLayer()(some, space).flat for some in scores]
    assert torch.equal(lclr.ILPLayer(workers=2)(scores.ravel(), space).flat, torch.cat(alone))


def test_highs_takes_over_when_the_work_is_spent(monkeypatch):
    space, layer = each_once(6, 6), lclr.ILPLayer()
    scores = torch.tensor(np.random.default_rng(0).normal(size=space.n_parts))
    expected = layer(scores, space).flat
    monkeypatch.setattr(search, "_MOST_BUDGET", 0)
    assert torch.equal(layer(scores, space).flat, expected)
    assert (layer.solves["diagram"], sum(layer.solves.values())) == (1, 2)


def test_the_k_best_are_solved_again_by_the_search():
    space, layer = each_once(4, 4), lclr.ILPLayer()
    structures = all_taggings(4, 4)
    structures = structures[(structures[:, :16].reshape(-1, 4, 4).sum(axis=1) == 1).all(axis=1)]
    scores = np.random.default_rng(0).normal(size=space.n_parts)
    found = [best.value.item() for best in layer.k_best(torch.tensor(scores), space, 25)]
    assert found == pytest.approx([*-np.sort(-structures @ scores), -np.inf])
    assert layer.solves["diagram"] == 24


def test_highs_goes_on_from_a_structure_whose_rows_have_auxiliary_variables(monkeypatch):
    space, whole_run = capped_alignment(8, 3), search.Search.run
    scores = torch.tensor(np.random.default_rng(0).normal(size=space.n_parts))
    scores[:64] += 2
    expected = lclr.ILPLayer("highs")(scores, space).flat

    def unproven(self):
        whole_run(self)
        self._ceiling = np.inf

    monkeypatch.setattr(search.Search, "run", unproven)
    assert torch.equal((layer := lclr.ILPLayer())(scores, space).flat, expected)
    assert layer.solves["diagram"] == layer.solves["kernel"] == 0
