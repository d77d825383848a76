"""`layer.distribution`: batches, derivatives, `log_prob`, samples and refusals."""

import cvxpy as cp
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from scipy.special import comb, log_softmax, logsumexp, softmax
from scipy.stats import chisquare
from torch.autograd import gradcheck, gradgradcheck

import lclr_torch as lclr
from lclr_torch import spaces
from lclr_torch.spaces.narrowing import fixing
from lclr_torch.spaces.unions import UnionSpace, one_of
from tests import oracles
from tests.nn.test_autograd import DEVICES
from tests.oracles import all_matchings, assert_distribution, draw_soft_scores, rngs
from tests.random_programs import draw_program

LAYER = lclr.ILPLayer()
VECTORS = oracles.all_vectors(5)
SMALL = {
    "knapsack": (
        lclr.Space.from_matrices({"item": 5}, [[1, 2, 3, 4, 5]], upper=7),
        VECTORS[VECTORS @ [1, 2, 3, 4, 5] <= 7],
    ),
    "tagging": (spaces.tagging(3, 2), oracles.all_taggings(3, 2)),
    "alignment": (spaces.monotone_alignment(2, 3), oracles.all_matchings(2, 3, monotone=True)),
    "tree": (spaces.dependency_tree(3), oracles.all_trees(3)),
    "forest": (spaces.dependency_tree(3, False), oracles.all_trees(3, False)),
    "projective": (spaces.dependency_tree(4, False, True), oracles.all_trees(4, False, True)),
}


def randn(*shape, seed=0):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(seed)).double()


def flat(blocks, axis=1):
    return torch.cat([block.flatten(axis) for block in blocks.values()], dim=axis)


def everything(scores, space, h=None):
    p = LAYER.distribution(scores, space, temperature=0.7)
    return p.log_partition, p.entropy, flat(p.marginals), *([] if h is None else [p.log_prob(h)])


@settings(max_examples=60)
@given(rngs)
def test_matchings_and_alignments_equal_enumeration(rng):
    (n, m), monotone = rng.integers(0, 5, 2).tolist(), rng.random() < 0.5
    allowed = rng.random((n, m)) < rng.choice([0.6, 1])
    structures = oracles.all_matchings(n, m, monotone=monotone)
    structures = structures[(structures[:, : n * m] <= allowed.ravel()).all(axis=1)]
    space = (spaces.monotone_alignment if monotone else spaces.matching)(n, m, allowed)
    assert_distribution(space, draw_soft_scores(rng, space.n_parts), structures)


@settings(max_examples=30)
@given(rngs)
def test_small_graph_matchings_equal_enumeration(rng):
    graphs = 3, 3, oracles.draw_graph(rng, 3), oracles.draw_forest(rng, 3)
    space = spaces.graph_matching(*graphs)
    assert_distribution(space, rng.normal(size=space.n_parts), oracles.all_graph_matchings(*graphs))


def test_an_alignment_with_auxiliary_variables_counts_each_structure_once():
    structures = oracles.all_matchings(3, 3, monotone=True)
    space = spaces.monotone_alignment(3, 3).where(
        lambda h: [cp.norm1(h["delete_a"] - h["delete_b"]) <= 1]
    )
    kept = abs(structures[:, 9:12] - structures[:, 12:]).sum(1) <= 1
    assert_distribution(space, randn(15).numpy(), structures[kept])


def test_soft_rules_sum_over_their_alternatives():
    free, structures = SMALL["alignment"]
    obeys = free.where(lambda h: [h["match"][0, 0] == 0, cp.sum(h["match"]) <= 1])
    alternatives = [(obeys, np.array([False])), (free, np.array([True]))]
    kept = structures[(structures[:, 0] == 0) & (structures[:, :6].sum(1) <= 1)]
    listed = [
        np.pad(members, [(0, 0), (0, 1)], constant_values=k)
        for k, members in enumerate((kept, structures))
    ]
    assert_distribution(
        UnionSpace.of(free, 1, alternatives), randn(12).numpy(), np.concatenate(listed)
    )


def test_a_choice_among_spaces_has_the_structures_of_each():
    sizes, uses = [(1, 2), (2, 2)], np.array([[True, False, False], [False, True, True]])
    space, listed = one_of([lclr.spaces.matching(*size) for size in sizes], "used", uses), []
    for k, (size, rows) in enumerate(zip(sizes, (slice(0, 1), slice(1, 3)), strict=True)):
        for flat in all_matchings(*size):
            listed.append(np.zeros(space.n_parts))
            h, own = space.split(listed[-1]), lclr.spaces.matching(*size).split(flat)
            h["match"][rows], h["delete_a"][rows] = own["match"], own["delete_a"]
            h["delete_b"][2 * k : 2 * k + 2], h["choice"][k], h["used"][:] = (
                own["delete_b"],
                1,
                uses[k],
            )
    scores, structures = randn(space.n_parts).numpy(), np.array(listed)
    assert_distribution(space, scores, structures)
    best = lclr.ILPLayer().k_best(torch.tensor(scores), [space], k=len(listed))
    assert [each.value.item() for each in best] == pytest.approx(sorted(structures @ scores)[::-1])
    first = fixing(space, [0], [])
    assert_distribution(first, scores, structures[structures[:, 0] == 1])


def test_more_structures_than_a_float_can_count():
    p = LAYER.distribution({"tag": torch.zeros(1, 400, 10).double()}, spaces.tagging(400, 10))
    assert [p.log_partition.item(), p.entropy.item()] == pytest.approx([400 * np.log(10)] * 2)
    assert p.marginals["tag"].numpy() == pytest.approx(0.1)
    space = spaces.monotone_alignment(40, 25)
    log_z = LAYER.distribution(torch.zeros(space.n_parts), space).log_partition
    assert log_z.item() == pytest.approx(np.log(comb(65, 25)))


@pytest.mark.parametrize("name", SMALL)
def test_derivatives(name):
    space, structures = SMALL[name]
    scores, h = randn(2 * space.n_parts).requires_grad_(), torch.tensor(structures[-2:].ravel())
    assert gradcheck(
        lambda flat_scores: everything(flat_scores, space, h), scores, check_forward_ad=True
    )
    assert gradgradcheck(
        lambda flat_scores: LAYER.distribution(flat_scores, space).log_partition, scores
    )


@pytest.mark.parametrize("single_root", [True, False])
def test_derivatives_of_trees_whose_weights_underflow(single_root):
    scores = randn(4, 4)
    scores[[0, 1, 2, 3], [1, 0, 3, 2]] += 900  # two cycles, which no tree can have
    scores[0, 3], space = -torch.inf, spaces.dependency_tree(4, single_root)
    assert_distribution(space, scores.ravel().numpy(), oracles.all_trees(4, single_root))
    assert gradcheck(
        lambda flat_scores: everything(flat_scores, space),
        scores.ravel().requires_grad_(),
        eps=1e-4,
    )


@settings(max_examples=40)
@given(rngs)
def test_derivatives_on_random_programs_with_forbidden_parts(rng):
    space, structures = draw_program(rng, 7)
    if len(structures):
        forbidden = (rng.random(space.n_parts) < 0.3) & (structures[-1] == 0)
        scores = torch.tensor(np.where(forbidden, -np.inf, rng.normal(size=space.n_parts)))
        assert gradcheck(
            lambda flat_scores: everything(flat_scores, space), scores.requires_grad_()
        )


def test_the_hessian_is_the_covariance_and_the_third_derivative_is_refused():
    (space, structures), scores = SMALL["tagging"], randn(14).requires_grad_()

    def log_z(flat_scores):
        return LAYER.distribution(flat_scores, space).log_partition[0]

    weights = softmax(structures @ scores.detach().numpy())
    hessian = torch.func.hessian(log_z)(scores)
    assert hessian.detach().numpy() == pytest.approx(np.cov(structures.T, aweights=weights, ddof=0))
    with pytest.raises(lclr.LCLRError, match="two derivatives"):
        torch.autograd.functional.hessian(log_z, scores, create_graph=True).sum().backward()


def test_each_example_of_a_padded_batch_is_as_it_is_alone():
    batch = [spaces.tagging(1, 1), spaces.tagging(2, 5), spaces.tagging(4, 3), spaces.tagging(0, 2)]
    tag = torch.full((4, 6, 5), torch.nan).double()
    for k, space in enumerate(batch):
        tag[k, : space.structure.n, : space.structure.k] = randn(*space.blocks["tag"], seed=k)
    p = LAYER.distribution({"tag": tag.requires_grad_()}, batch)
    p.log_partition.sum().backward()
    expected = tag.detach().nan_to_num(-torch.inf)
    assert torch.equal(tag.grad, p.marginals["tag"])
    torch.testing.assert_close(tag.grad, expected.softmax(2).nan_to_num(0))
    torch.testing.assert_close(p.log_partition, expected.logsumexp(2).nan_to_num(neginf=0).sum(1))
    assert p.marginals["transition"].shape == (4, 3, 5, 5)
    assert p.sample(2)["tag"].sum((2, 3)).tolist() == [[1, 2, 4, 0]] * 2


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
def test_dtype_and_device_are_kept(dtype, device):
    tag = randn(2, 3, 2).to(device, dtype).requires_grad_()
    p = LAYER.distribution({"tag": tag}, spaces.tagging(3, 2))
    results = p.log_partition, p.entropy, p.marginals["tag"], p.log_prob(p.sample())
    sum(result.sum() for result in results).backward()
    for tensor in (*results, p.sample(2)["transition"], tag.grad):
        assert (tensor.dtype, tensor.device) == (dtype, tag.device)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_nothing_tracks_gradients_when_they_are_off(mode):
    scores = randn(14).requires_grad_()
    with mode():
        assert not any(result.requires_grad for result in everything(scores, spaces.tagging(3, 2)))


def test_an_empty_batch_gives_empty_results():
    p = LAYER.distribution({"tag": torch.zeros(0, 3, 2)}, spaces.tagging(3, 2))
    assert p.log_partition.shape == p.entropy.shape == (0,)
    assert p.sample(4)["tag"].shape == (4, *p.marginals["tag"].shape) == (4, 0, 3, 2)


@pytest.mark.parametrize("name", SMALL)
def test_log_prob_of_every_structure_and_of_others(name):
    (space, structures), rng = SMALL[name], np.random.default_rng(0)
    scores = rng.normal(size=space.n_parts)
    flips = np.eye(space.n_parts)[rng.integers(space.n_parts, size=len(structures))]
    vectors = np.concatenate([structures, abs(structures - flips), np.ones((1, space.n_parts))])
    known = dict(zip(map(tuple, structures), log_softmax(structures @ scores), strict=True))
    p = LAYER.distribution(
        repeated := torch.tensor(np.tile(scores, len(vectors)), requires_grad=True), space
    )
    found = p.log_prob(torch.tensor(vectors.ravel()))
    assert found.tolist() == pytest.approx([known.get(tuple(h), -np.inf) for h in vectors])
    found.exp().sum().backward()
    assert repeated.grad.isfinite().all()


def test_a_block_that_is_left_out_is_summed_over():
    (space, structures), scores = SMALL["alignment"], randn(11)
    agrees = (structures[:, 6:8] == [0, 1]).all(axis=1)
    found = LAYER.distribution(scores, space).log_prob({"delete_a": np.array([[False, True]])})
    assert found.item() == pytest.approx(
        logsumexp(log_softmax(structures @ scores.numpy())[agrees])
    )


@pytest.mark.parametrize("name", SMALL)
def test_samples_follow_the_distribution_and_the_seed(name):
    (space, structures), count = SMALL[name], 4000
    p = LAYER.distribution(scores := randn(space.n_parts) / 2, space)
    torch.manual_seed(0)
    drawn = p.sample(count)
    counts = (flat(drawn, 2).numpy() == structures).all(axis=2).sum(axis=0)
    assert chisquare(counts, count * softmax(structures @ scores.numpy())).pvalue > 1e-3
    assert not torch.equal(flat(p.sample(count), 2), flat(drawn, 2))
    torch.manual_seed(0)
    torch.testing.assert_close(p.sample(count), drawn)
    assert p.log_prob(p.sample((2, 3))).isfinite().sum((1, 2)).tolist() == [3, 3]


@pytest.mark.parametrize("solver", oracles.SOLVERS)
@pytest.mark.parametrize(
    "space",
    [spaces.tour(4), spaces.matching(30, 30), spaces.tagging(2, 2).lazily(lambda h: [])],
    ids=repr,
)
def test_a_space_with_no_distribution_is_refused_by_example(space, solver):
    message = "example late has no exact.*max_nodes=.*SparseMAP.*PerturbedILP"
    with pytest.raises(lclr.LCLRError, match=message):
        lclr.ILPLayer(solver).distribution(
            torch.zeros(1 + space.n_parts), [spaces.tagging(1, 1), space], ids=["early", "late"]
        )


def test_max_nodes_and_masks_decide_what_fits():
    space = spaces.matching(11, 11)
    assert LAYER.route(space.where(lambda h: [cp.norm1(h["match"]) <= 11])).name == "diagram"
    assert LAYER.distribution(torch.zeros(space.n_parts), space).log_partition.isfinite()
    with pytest.raises(lclr.LCLRError, match="max_nodes=1_000 "):
        LAYER.distribution(torch.zeros(space.n_parts), space, max_nodes=1000)
    diagonal = spaces.matching(30, 30, np.eye(30))
    log_z = LAYER.distribution(torch.zeros(diagonal.n_parts), diagonal).log_partition
    assert log_z.item() == pytest.approx(30 * np.log(2))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s, x: LAYER.distribution(s, x, temperature=0), "temperature must be positive"),
        (lambda s, x: LAYER.distribution(s, x, max_nodes=10**10), "max_nodes must be"),
        (
            lambda s, x: LAYER.distribution(s / 0, x, temperature=2),
            r"example 0: .* tag\[0, 0\] is nan",
        ),
        (lambda s, x: LAYER.distribution(s - torch.inf, x), "example 0 is infeasible"),
        (lambda s, x: LAYER.distribution(s, x).sample(-1), "whole number"),
        (
            lambda s, x: LAYER.distribution(s, x).log_prob(s + 0.5),
            r"0 or 1, but tag\[0, 0\] is 0.5",
        ),
        (
            lambda s, x: LAYER.distribution(s, x).log_prob({"tags": s}),
            "no space has a block 'tags'",
        ),
        (lambda s, x: LAYER.distribution(s, x).log_prob({"tag": [[0, 1]]}), r"shape \(1, 2, 2\)"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(lclr.LCLRError, match=message):
        call(torch.zeros(8), spaces.tagging(2, 2))
