"""Rows of any scale and dtype, on every route, against enumeration in exact fractions."""

from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
import torch
from scipy import sparse

import lclr_torch as lclr
from lclr_torch.solvers.highs import search
from tests import oracles
from tests.oracles import SOLVERS, all_vectors, assert_argmax, assert_distribution

SIZE = 7
VECTORS = all_vectors(SIZE)


def printed(numbers):
    return np.array([Fraction(str(number)) for number in np.ravel(numbers)])


def exact_terms(weights, vectors=VECTORS):
    return vectors.astype(int).astype(object) * printed(weights)


def assert_every_route(space, structures, rng):
    scores = rng.normal(size=space.n_parts) + 1
    assert_argmax(lclr.ILPLayer(), space, scores, structures)
    for node_limit in (1, 200):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(search, "_NODE_LIMIT", node_limit)
            assert_argmax(lclr.ILPLayer("highs"), space, scores, structures)
    if lclr.ILPLayer().route(space).name != "highs":
        assert_distribution(space, scores, structures)


def digits_times(rng, powers):
    return np.array([float(f"{rng.integers(1, 10)}e{power}") for power in powers])


WEIGHTS = {
    "1e-7": lambda rng: digits_times(rng, [-7] * SIZE),
    "1e-13": lambda rng: digits_times(rng, [-13] * SIZE),
    "1e-6 to 1e2": lambda rng: digits_times(rng, rng.integers(-6, 3, SIZE)),
    "float32 prices": lambda rng: np.float32(rng.integers(1, 10**6, SIZE) / 100),
    "large whole": lambda rng: 1e9 * rng.integers(1, 3, SIZE) + rng.integers(0, 4, SIZE),
}
# Each in cvxpy and in NumPy, as a function of the terms w ⊙ x.
ATOMS = {
    "sum": (cp.sum, lambda terms: terms.sum(1)),
    "abs": (lambda terms: cp.abs(cp.sum(terms)), lambda terms: abs(terms.sum(1))),
    "max": (cp.max, lambda terms: terms.max(1)),
    "norm1": (cp.norm1, lambda terms: abs(terms).sum(1)),
    "norm_inf": (cp.norm_inf, lambda terms: abs(terms).max(1)),
    "cumsum": (lambda terms: cp.max(cp.cumsum(terms)), lambda terms: terms.cumsum(1).max(1)),
    "pos": (lambda terms: cp.sum(cp.pos(terms)), lambda terms: np.maximum(terms, 0).sum(1)),
    "sum_largest": (
        lambda terms: cp.sum_largest(terms, 2),
        lambda terms: np.sort(terms)[:, -2:].sum(1),
    ),
}


@pytest.mark.parametrize("atom", ATOMS)
@pytest.mark.parametrize("kind", WEIGHTS)
def test_an_atom_holds_at_any_scale(kind, atom):
    rng, (in_cvxpy, in_numpy) = np.random.default_rng(0), ATOMS[atom]
    for _ in range(2):
        weights = WEIGHTS[kind](rng) * rng.choice(np.int8([1, 1, -1]), SIZE)
        x, values = cp.Variable(SIZE, boolean=True), in_numpy(exact_terms(weights))
        limit = np.sort(values)[rng.integers(10, 60)]
        space = lclr.Space.from_cvxpy([x], [in_cvxpy(cp.multiply(weights, x)) <= float(limit)])
        assert_every_route(space, VECTORS[values <= limit], rng)


W = np.array([3, -1, 2, 1, -2, 1, 1])
SMALL_RULES = {
    "inside": lambda x: cp.abs(1e-7 * W @ x) <= 1e-7,
    "outside": lambda x: 1e-9 * cp.abs(W @ x) <= 1e-9,
    "undone": lambda x: 1e8 * cp.abs(1e-8 * W @ x) <= 1,
    "beside a large term": lambda x: cp.abs(1e-7 * W @ x) + x[0] + x[1] <= 1e-7 + x[1] + x[0],
    "beside a large argument": lambda x: cp.maximum(cp.abs(1e-8 * W @ x), x[0] - 2) <= 1e-8,
    "after a zero": lambda x: cp.abs(cp.cumsum(cp.hstack([0 * x, 1e-14 * W @ x]))) <= 1e-14,
}


@pytest.mark.parametrize("name", SMALL_RULES)
def test_a_small_factor_may_stand_anywhere(name):
    x = cp.Variable(SIZE, boolean=True)
    space = lclr.Space.from_cvxpy([x], [SMALL_RULES[name](x)])
    assert_every_route(space, VECTORS[abs(VECTORS @ W) <= 1], np.random.default_rng(0))


@pytest.mark.parametrize("seed", range(12))
def test_an_equality_from_1e_minus_9_to_3e4(seed):
    rng, vectors = np.random.default_rng(seed), all_vectors(9)
    weights = np.array([1e-9, 3e4, *digits_times(rng, rng.integers(-9, 4, 7))])
    x, sums = cp.Variable(9, boolean=True), exact_terms(weights, vectors).sum(1)
    total = rng.choice(sums)
    space = lclr.Space.from_cvxpy([x], [weights @ x == float(total)])
    assert_every_route(space, vectors[sums == total], rng)


def knapsack(weights, limit):
    x = cp.Variable(len(weights), boolean=True, name="x")
    return lclr.Space.from_cvxpy([x], [x @ weights <= limit])


def by_parameter(weights, limit):
    x = cp.Variable(len(weights), boolean=True, name="x")
    return lclr.Space.from_cvxpy([x], [cp.Parameter(len(weights), value=weights) @ x <= limit])


def by_sparse_constant(weights, limit):
    x = cp.Variable(len(weights), boolean=True, name="x")
    return lclr.Space.from_cvxpy([x], [3 * (sparse.csr_array(weights[None]) @ x - limit) <= 0])


def by_bounds(weights, limit):
    x, total = cp.Variable(len(weights), boolean=True, name="x"), cp.Variable(bounds=[0, limit])
    return lclr.Space.from_cvxpy([x], [x @ weights == total])


def by_family(weights, limit):
    x, w = cp.Variable(len(weights), boolean=True, name="x"), cp.Parameter(len(weights), name="w")
    family = lclr.Family([x], [w @ x <= cp.Parameter(name="limit")])
    return family(w=torch.tensor(weights), limit=limit)


def by_matrix(weights, limit, form=np.asarray):
    return lclr.Space.from_matrices({"x": len(weights)}, form(weights[None]), upper=limit)


def by_cut(weights, limit):
    def separate(h):
        is_over = exact_terms(weights, h["x"]).sum() > printed(limit)[0]
        return [({"x": weights}, limit)] if is_over else []

    return by_matrix(weights, None).lazily(separate)


WAYS = {
    "array": knapsack,
    "tensor": lambda weights, limit: knapsack(torch.tensor(weights), torch.tensor(limit)),
    "list": lambda weights, limit: knapsack(weights.tolist(), float(limit)),
    "parameter": by_parameter,
    "sparse constant": by_sparse_constant,
    "bounds": by_bounds,
    "family": by_family,
    "matrix": by_matrix,
    "sparse matrix": lambda weights, limit: by_matrix(weights, limit, sparse.coo_array),
    "cut": by_cut,
}


@pytest.mark.parametrize("way", WAYS)
def test_float32_prices_mean_what_they_print_as(way):
    rng, vectors = np.random.default_rng(0), all_vectors(4)
    baskets = [[7030, 2970, 9000, 9000], *rng.integers(1, 10**5, (4, 4))]
    for cents, short in zip(baskets, [0, 0, 0, 0, 1], strict=True):
        limit = cents[0] + cents[1] - short
        space = WAYS[way](np.float32(np.divide(cents, 100)), np.float32(limit / 100))
        for solver in SOLVERS:
            scores = np.array([10.0, 10, 1, 2])
            assert_argmax(lclr.ILPLayer(solver), space, scores, vectors[vectors @ cents <= limit])


@pytest.mark.parametrize("way", ["family", "matrix", "cut"])
def test_float16_too_where_its_dtype_is_known(way):
    space = WAYS[way](np.float16([70.3, 29.7, 0.01]), 100)
    assert lclr.ILPLayer()(torch.tensor([2.0, 2, 1]), space).flat.tolist() == [1, 1, 0]


@pytest.mark.parametrize(
    ("weights", "limit", "count"),
    [
        ([0.1, 0.2], 0.3, 2),
        ([1 / 3, 2 / 3], 1, 2),
        ([1000.1 - 1000, 10.3 - 10.1], 0.3, 2),
        ([70.3, 29.6], 1000 - 900.1, 2),
        ([513 / 1024, 7 / 1024], 520 / 1024, 2),
        ([2000000.75, 0.25], 2000001, 2),
        ([1, 1], 0.29 * 100 - 27, 2),
        ([1, 1], 2 - 1e-9, 1),
        ([0.5, 0.5 + 1e-12], 1, 1),
        ([70.3, 29.7000001], 100, 1),
        ([1e12, 1], 1e12, 1),
        (np.float32([2**30, 2**7]), 2**30 + 2**7 - 1, 1),
    ],
)
def test_only_rounding_is_forgiven(weights, limit, count):
    space, vectors = knapsack(np.array(weights), limit), all_vectors(2)
    assert_every_route(space, vectors[vectors.sum(1) <= count], np.random.default_rng(0))


BUILT_IN = {
    "matching": (lclr.spaces.matching(2, 2), oracles.all_matchings(2, 2)),
    "forests": (
        lclr.spaces.graph_matching(2, 2, [(0, 1)], [(0, 1)]),
        oracles.all_graph_matchings(2, 2, [(0, 1)], [(0, 1)]),
    ),
}


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("last", [np.float32(29.7), 29.7000001])
@pytest.mark.parametrize("name", BUILT_IN)
def test_kernels_and_k_best_use_the_same_rule(name, last, solver):
    (base, structures), weights = BUILT_IN[name], np.array([70.3, 1, 1, last], type(last))
    space = base.where(lambda h: [weights @ cp.vec(h["match"], order="C") <= 100])
    scores = np.zeros(space.n_parts)
    scores[:4] = 8, 1, 2, 4
    values = structures[exact_terms(weights, structures[:, :4]).sum(1) <= 100] @ scores
    found = lclr.ILPLayer(solver).k_best(torch.tensor(scores), space, 3)
    assert [best.value.item() for best in found] == sorted(values, reverse=True)[:3]


def test_a_long_recurrence_keeps_its_scale():
    x, state = cp.Variable(80, boolean=True), cp.Variable(82)
    steps = [state[:2] == 0, state[2:] == 1.5 * state[1:-1] - 0.7 * state[:-2] + x]
    space = lclr.Space.from_cvxpy([x], [*steps, state[-1] <= 2.49])
    scores = torch.tensor([-9.0] * 78 + [2, 1])  # the last two together would reach 2.5
    assert lclr.ILPLayer()(scores, space).value == 2
