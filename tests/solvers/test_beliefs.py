"""`approximate=True`: exact where the groups form no cycle, and near it elsewhere."""

from itertools import combinations, permutations

import cvxpy as cp
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from scipy.special import entr, logsumexp, softmax
from torch.autograd import gradcheck, gradgradcheck

import lclr_torch as lclr
from lclr_torch.diagrams.cache import memory
from lclr_torch.solvers.beliefs import fixed_point, groups
from lclr_torch.spaces.unions import UnionSpace
from tests.oracles import all_vectors, rngs
from tests.random_programs import draw_program

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
LAYER = lclr.ILPLayer()


def approximately(scores, spaces, **options):
    scores = torch.as_tensor(scores).ravel()
    return LAYER.distribution(scores, spaces, max_nodes=1, approximate=True, **options)


def flat(p):
    return torch.cat([block.flatten(1) for block in p.marginals.values()], dim=1)


def normal(*shape, seed=0):
    return torch.tensor(np.random.default_rng(seed).normal(size=shape))


def permutation(n):
    rows = np.vstack([np.kron(np.eye(n), np.ones(n)), np.kron(np.ones(n), np.eye(n))])
    return lclr.Space.from_matrices({"x": (n, n)}, rows, 1, 1)


def latin_square(n):
    x = cp.Variable((n, n, n), boolean=True, name="x")
    return lclr.Space.from_cvxpy([x], [cp.sum(x, axis=axis) == 1 for axis in range(3)])


def bracketing(n):
    """Binary trees, with an auxiliary variable for each way to split a span."""
    spans = {span: k for k, span in enumerate(combinations(range(n + 1), 2))}
    splits = list(combinations(range(n + 1), 3))
    parent, child = np.zeros((2, len(spans), len(splits)))
    for k, (i, middle, j) in enumerate(splits):
        parent[spans[i, j], k] = child[spans[i, middle], k] = child[spans[middle, j], k] = 1
    x, split = cp.Variable(len(spans), boolean=True, name="x"), cp.Variable(k + 1, boolean=True)
    wide, is_root = parent.any(axis=1), ~child.any(axis=1)
    return lclr.Space.from_cvxpy(
        [x], [x == child @ split + is_root, x[wide] == parent[wide] @ split]
    )


@pytest.fixture
def fresh_memory():
    memory.clear()
    yield
    memory.clear()


@pytest.fixture
def no_core(monkeypatch, fresh_memory):
    """Or else a small space would be one group."""
    monkeypatch.setattr(groups, "_core", lambda rows, bundles: (None, bundles < 0))


@pytest.fixture
def rows_apart(monkeypatch, no_core):
    monkeypatch.setattr(groups, "forests_of", lambda program, bundles: bundles)


def draw_acyclic(rng):
    """Each row has one part of those before it, and the rest are new."""
    size, rows, used = rng.integers(4, 10), [], 1
    while used < size - rng.integers(2):
        new = np.arange(used, used := min(used + rng.integers(1, 5), size))
        rows.append(np.zeros(size))
        rows[-1][[rng.integers(new[0]), *new]] = rng.choice([-2, -1, 1, 1, 3], len(new) + 1)
    matrix, vectors = rng.permutation(rows)[:, rng.permutation(size)], all_vectors(size)
    inside = matrix @ rng.choice(vectors)
    lower = inside - rng.choice([0, 1, np.inf], len(inside))
    upper = inside + rng.choice([0, 0, 1], len(inside))
    holds = ((vectors @ matrix.T >= lower) & (vectors @ matrix.T <= upper)).all(axis=1)
    return lclr.Space.from_matrices({"x": size}, matrix, lower, upper), vectors[holds]


def check_against_enumeration(rng, space, structures, *, derivatives=True):
    """Returns whether the example was approximate."""
    scores = rng.normal(size=space.n_parts) * rng.choice([0, 1e-9, 1, 1, 5, 50])
    may_mask = ~structures[rng.integers(len(structures))].astype(bool)
    forbidden = may_mask & (rng.random(space.n_parts) < rng.choice([0, 0.3]))
    structures = structures[~structures[:, forbidden].any(axis=1)] * 1.0
    chances, mask = softmax(structures @ scores), rng.choice([-np.inf, -1e9, np.finfo(float).min])
    given = torch.tensor(np.where(forbidden, mask, scores), requires_grad=True)
    p, means = approximately(given, space), chances @ structures
    assert p.converged.item()
    assert p.log_partition.item() == pytest.approx(logsumexp(structures @ scores), abs=1e-5)
    assert flat(p)[0].tolist() == pytest.approx(means, abs=1e-5)
    if derivatives:
        assert p.entropy.item() == pytest.approx(entr(chances).sum(), abs=1e-4)
        direction, centred = rng.normal(size=space.n_parts), structures - means
        [grad] = torch.autograd.grad(flat(p)[0] @ torch.tensor(direction), given)
        assert grad.tolist() == pytest.approx(chances * (centred @ direction) @ centred, abs=1e-4)
    return not p.exact.item()


@pytest.mark.usefixtures("rows_apart")
def test_groups_with_no_cycle_give_the_exact_sums():
    rngs = map(np.random.default_rng, range(60))
    assert sum(check_against_enumeration(rng, *draw_acyclic(rng)) for rng in rngs) > 30


@pytest.mark.slow
@pytest.mark.usefixtures("rows_apart")
def test_a_thousand_programs_with_no_cycle():
    approximate, rng = 0, np.random.default_rng(100)
    while approximate < 1000:
        approximate += check_against_enumeration(rng, *draw_acyclic(rng), derivatives=False)


@settings(max_examples=30)
@given(rngs)
def test_auxiliary_variables_count_a_structure_once(rng):
    """These programs are small enough to be one group."""
    space, structures = draw_program(rng, 5)
    if len(structures):
        check_against_enumeration(rng, space, structures)


def counted_chain():
    return lclr.spaces.tagging(10, 5).where(lambda h: [cp.sum(h["tag"][:, :3], axis=0) <= 1])


def counted_tree(projective):
    tree = lclr.spaces.dependency_tree(7 if projective else 5, projective=projective)
    return tree.where(lambda h: [cp.sum(h["arc"], axis=1) <= 3])


def knapsacks():
    weights = np.random.default_rng(0).integers(1, 100, (3, 16))
    return lclr.Space.from_matrices({"x": 16}, weights, upper=weights.sum(axis=1) // 4)


LOOPY = {
    "permutation": lambda: permutation(8),
    "matching": lambda: lclr.spaces.matching(7, 6),
    "chain": counted_chain,
    "tree": lambda: counted_tree(False),
    "projective": lambda: counted_tree(True),
    "knapsacks": knapsacks,
}


@pytest.mark.usefixtures("no_core")
@pytest.mark.parametrize("name", LOOPY)
def test_marginals_are_near_the_exact_ones(name):
    space = LOOPY[name]()
    scores = normal(4 * space.n_parts)
    p, exact = approximately(scores, space), LAYER.distribution(scores, space)
    assert p.converged.all()
    assert not p.exact.any()
    assert 1e-6 < (flat(p) - flat(exact)).abs().mean() < 0.02


@pytest.mark.usefixtures("no_core")
@pytest.mark.parametrize("space", [permutation(4), latin_square(3), counted_tree(False)], ids=repr)
def test_the_derivatives_are_those_of_the_estimates(space):
    def estimates(scores):
        p = approximately(scores, space, temperature=0.8)
        return p.log_partition, p.entropy, flat(p)

    scores = (0.5 * normal(space.n_parts)).requires_grad_()
    options = {"eps": 1e-3, "atol": 1e-3, "fast_mode": True}
    assert gradcheck(estimates, scores, check_forward_ad=True, **options)
    assert gradgradcheck(lambda scores: estimates(scores)[0], scores, **options)
    log_z, entropy, marginals = estimates(scores)
    assert (log_z - marginals @ scores / 0.8).item() == pytest.approx(entropy.item(), abs=1e-4)


@pytest.mark.usefixtures("no_core")
def test_shared_auxiliaries_and_crowded_choices_do_not_collapse(monkeypatch):
    space = bracketing(9)
    scores = normal(4 * space.n_parts)
    exact = LAYER.distribution(scores, space)
    monkeypatch.setattr(groups, "MAX_NODES", 100)
    assert max(group.columns.max() for group in groups.groups_of(space)) >= space.n_parts
    p = approximately(scores, space)
    assert p.converged.all()
    assert (flat(p) - flat(exact)).abs().mean() < 0.04  # Bethe's entropy alone gives over 0.1


@pytest.mark.usefixtures("no_core")
def test_auxiliaries_that_would_count_twice_are_not_shared(monkeypatch):
    x, opened = cp.Variable((12, 12), boolean=True, name="x"), cp.Variable((12, 1), boolean=True)
    space = lclr.Space.from_cvxpy([x], [x <= opened, cp.sum(opened) <= 6])
    monkeypatch.setattr(groups, "MAX_NODES", 50)
    with pytest.raises(lclr.LCLRError, match=r"example 0 has no .*auxiliary.*make them a block"):
        approximately(torch.zeros(144), space)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_row_with_no_small_diagram_is_rounded(sign):
    weights = 1 + 1e-3 * np.random.default_rng(0).random(60)  # so any twenty fit, and no more
    limit = {"upper" if sign > 0 else "lower": sign * 20.5}
    hard = lclr.Space.from_matrices({"x": 60}, [sign * weights], **limit)
    easy = lclr.Space.from_matrices({"x": 60}, [np.ones(60)], upper=20)
    scores = normal(60)
    assert torch.allclose(flat(approximately(scores, hard)), flat(LAYER.distribution(scores, easy)))


@settings(max_examples=30)
@given(rngs)
def test_a_rounded_row_allows_all_that_the_row_does(rng):
    weights, limit = rng.normal(size=(1, 8)), {rng.choice(["lower", "upper"]): rng.normal() / 4}
    if (row := lclr.Space.from_matrices({"x": 8}, weights, **limit).added) and len(row.row_lower):
        rounded = groups.rounded(row, 16)
        assert all(row.misses(x).any() for x in all_vectors(8) if rounded.misses(x).any())


def test_each_example_of_a_mixed_batch_is_exact_if_it_can_be():
    wide, narrow = permutation(24), lclr.spaces.tagging(3, 2)
    banded = normal(24, 24).masked_fill(
        torch.ones(24, 24).triu(2) + torch.ones(24, 24).tril(-2) > 0, -1e9
    )
    scores = [normal(24 * 24), normal(narrow.n_parts), banded.ravel(), 3 * normal(24 * 24, seed=1)]
    spaces = [wide, narrow, wide, wide]
    p = LAYER.distribution(torch.cat(scores), spaces, max_nodes=5000, approximate=True)
    assert p.exact.tolist() == [False, True, True, False]
    assert p.converged.all()
    for k, space in enumerate(spaces):
        alone = LAYER.distribution(scores[k], space, max_nodes=5000, approximate=not p.exact[k])
        assert p.log_partition[k].item() == pytest.approx(alone.log_partition.item(), abs=1e-10)
        assert p.entropy[k].item() == pytest.approx(alone.entropy.item(), abs=1e-10)
    with pytest.raises(lclr.LCLRError, match="example 0 is approximate, and so has no samples"):
        p.sample()


def test_an_exact_distribution_has_the_flags_too():
    p = LAYER.distribution(torch.zeros(2 * 9), permutation(3))
    assert p.exact.dtype == p.converged.dtype == torch.bool
    assert p.exact.tolist() == p.converged.tolist() == [True, True]


def test_the_refusal_mentions_the_option():
    with pytest.raises(lclr.LCLRError, match="approximate=True"):
        LAYER.distribution(torch.zeros(64), permutation(8), max_nodes=1)


@pytest.mark.usefixtures("no_core")
@pytest.mark.parametrize("max_nodes", [1, 20])
def test_log_prob_is_the_score_less_the_estimate_of_log_z(max_nodes):
    scores = normal(2, 6, 6).requires_grad_()
    p = LAYER.distribution({"x": scores}, permutation(6), max_nodes=max_nodes, approximate=True)
    h = torch.eye(6).repeat(2, 1, 1)
    h[1, 0] = h[1, 1]
    inside, outside = p.log_prob({"x": h})
    assert outside == -np.inf
    assert inside.item() == pytest.approx((scores[0].trace() - p.log_partition[0]).item())
    [grad] = torch.autograd.grad(inside, scores)
    assert torch.allclose(grad[0], h[0] - p.marginals["x"][0], atol=1e-6)


@pytest.mark.usefixtures("no_core")
@pytest.mark.parametrize("huge", [1e9, -1e9])
def test_huge_scores_that_every_structure_has_drown_nothing(huge):
    scores = normal(6, 6)
    shifted = scores + huge * (torch.arange(6) == 2)
    p, plain = approximately(shifted, permutation(6)), approximately(scores, permutation(6))
    assert p.converged.item()
    assert torch.allclose(flat(p), flat(plain), atol=1e-5)
    assert p.log_partition.item() == pytest.approx(plain.log_partition.item() + huge, rel=1e-4)


@pytest.mark.usefixtures("no_core")
def test_a_low_temperature_gives_the_argmax():
    scores, orders = normal(6, 6), np.array(list(permutations(range(6))))
    best = orders[scores[range(6), orders].sum(dim=1).argmax()]
    p = approximately(scores, permutation(6), temperature=1e-3)
    assert p.converged.item()
    assert torch.allclose(p.marginals["x"][0], torch.eye(6).double()[best], atol=1e-6)


def test_an_infeasible_example_is_named():
    scores = torch.zeros(2, 20, 20)
    scores[1, 3] = -np.inf
    with pytest.raises(lclr.errors.InfeasibleError, match="example b is infeasible"):
        approximately(scores, permutation(20), ids="ab")


@pytest.mark.usefixtures("no_core")
def test_an_example_that_does_not_converge_is_flagged_and_warned_of(monkeypatch):
    monkeypatch.setattr(fixed_point, "_STAGES", [fixed_point.Stage(3, 1.0, 0)])
    scores = torch.cat([3 * normal(64), 100 * torch.eye(8).ravel()]).requires_grad_()
    with pytest.warns(RuntimeWarning, match="did not converge"):
        p = approximately(scores, permutation(8))
    assert p.converged.tolist() == [False, True]
    with pytest.warns(RuntimeWarning, match="gradient"):
        flat(p)[:, 0].sum().backward()
    assert scores.grad.abs().max() <= 0.25


def test_lazy_and_soft_rules_are_refused():
    with pytest.raises(lclr.LCLRError, match=r"no exact or approximate distribution: .* lazy"):
        approximately(torch.zeros(lclr.spaces.tour(5).n_parts), lclr.spaces.tour(5))
    soft = UnionSpace.of(wide := permutation(8), 1, [(wide, np.array([True]))])
    with pytest.raises(lclr.LCLRError, match="takes no soft rules"):
        approximately(torch.zeros(65), soft)


@pytest.mark.usefixtures("no_core")
def test_vmap_maps_over_the_estimates():
    def marginals(scores):
        p = approximately(scores, permutation(5))
        return flat(p), p.exact

    scores = normal(3, 25)
    mapped, exact = torch.vmap(marginals)(scores)
    assert torch.allclose(mapped[:, 0], marginals(scores)[0])
    assert not exact.any()
