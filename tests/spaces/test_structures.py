"""The built-in structures other than matchings, against enumeration and cvxpy declarations."""

import pickle
from functools import partial
from itertools import combinations, product
from math import comb
from xml.etree import ElementTree

import cvxpy as cp
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

import lclr_torch as lclr
from lclr_torch import spaces
from tests import oracles
from tests.oracles import SOLVERS, assert_argmax, assert_distribution, draw_scores, rngs


def tagging(rng):
    n, k = rng.integers(0, 5), rng.integers(1, 4)
    return spaces.tagging(n, k), oracles.all_taggings(n, k)


def segmentation(rng):
    n, longest = rng.integers(0, 8), rng.integers(1, 5)
    return spaces.segmentation(n, longest), oracles.all_segmentations(n, longest)


def path(rng):
    """With parallel edges, dead ends, and edges beyond the target."""
    name = rng.permutation(6).tolist()
    pairs = rng.choice(list(combinations(range(6), 2)), rng.integers(0, 16))
    edges, ends = (
        [(name[i], name[j]) for i, j in pairs],
        (name[rng.integers(2)], name[rng.integers(1, 6)]),
    )
    return spaces.path(6, edges, *ends), oracles.all_paths(edges, *ends)


def tree(rng, projective):
    arguments = int(rng.integers(1, 6)), bool(rng.integers(2)), projective
    return spaces.dependency_tree(*arguments), oracles.all_trees(*arguments)


def tour(rng):
    return spaces.tour(n := rng.integers(2, 7)), oracles.all_tours(n)


def segment_alignment(rng):
    sizes = *rng.integers(0, 5, 2), *rng.integers(1, 4, 2)
    return spaces.segment_alignment(*sizes), oracles.all_segment_alignments(*sizes)


def links(rng):
    sizes = *rng.permutation([rng.integers(0, 4), rng.integers(1, 5)]), *rng.integers(1, 5, 2)
    return spaces.links(*sizes), oracles.all_links(*sizes)


def constituents(rng):
    sizes = int(rng.integers(1, 5)), int(rng.integers(1, 3))
    return spaces.constituency_tree(*sizes), oracles.all_constituency_trees(*sizes)


def draw_edges(rng):
    """With loops, parallel edges, and nodes that nothing reaches."""
    n = int(rng.integers(1, 7))
    return n, rng.integers(n, size=(rng.integers(0, 2 * n + 2), 2)).tolist()


def spanning(rng):
    return spaces.spanning_tree(*(graph := draw_edges(rng))), oracles.all_spanning_trees(*graph)


def simple_path(rng):
    n, edges = draw_edges(rng)
    arguments = n, edges, *rng.integers(n, size=2).tolist(), bool(rng.integers(2))
    return spaces.simple_path(*arguments), oracles.all_simple_paths(*arguments)


SUMMABLE = {
    "constituents": constituents,
    "spanning": spanning,
    "simple_path": simple_path,
    "segment_alignment": segment_alignment,
    "links": links,
    "tagging": tagging,
    "segmentation": segmentation,
    "path": path,
    "tree": partial(tree, projective=False),
    "projective": partial(tree, projective=True),
}
DRAWS = SUMMABLE | {"tour": tour}


def with_a_rule(rng, space, structures):
    """Half of the time."""
    if rng.random() < 0.5 or not space.n_parts:
        return space, structures
    weights, cap = rng.integers(-2, 4, space.n_parts), rng.integers(0, 6)

    def rule(h):
        return [weights @ cp.hstack([cp.vec(b, order="C") for b in h.values() if b.size]) <= cap]

    return space.where(rule), structures[structures @ weights <= cap]


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("kind", DRAWS)
@settings(max_examples=60)
@given(rng=rngs)
def test_the_argmax_equals_enumeration(kind, solver, rng):
    space, structures = with_a_rule(rng, *DRAWS[kind](rng))
    assert_argmax(lclr.ILPLayer(solver), space, draw_scores(rng, space.n_parts), structures)


@pytest.mark.parametrize("kind", SUMMABLE)
@settings(max_examples=100)
@given(rng=rngs)
def test_the_distribution_equals_enumeration(kind, rng):
    space, structures = with_a_rule(rng, *SUMMABLE[kind](rng))
    assert_distribution(space, oracles.draw_soft_scores(rng, space.n_parts), structures)


def declared_tagging(n, k):
    tag = cp.Variable((n, k), boolean=True, name="tag")
    pairs = [cp.Variable((k, k), boolean=True, name=f"pair {i}") for i in range(n - 1)]
    rows = [cp.sum(pair, 1 - end) == tag[i + end] for i, pair in enumerate(pairs) for end in (0, 1)]
    return lclr.Space.from_cvxpy([tag, *pairs], [cp.sum(tag, 1) == 1, *rows])


def declared_segmentation(n, longest):
    segment = cp.Variable((n, longest), boolean=True, name="segment")
    start, extra = np.indices((n, longest))
    covers = [
        cp.sum(cp.multiply(segment, (start <= i) & (i <= start + extra))) for i in range(n + 1)
    ]
    return lclr.Space.from_cvxpy([segment], [cp.hstack(covers) == (np.arange(n + 1) < n)])


def declared_path(n, edges, source, target):
    edge, (tails, heads) = cp.Variable(len(edges), boolean=True, name="edge"), np.transpose(edges)
    node = np.eye(n)
    return lclr.Space.from_cvxpy(
        [edge], [edge @ (node[tails] - node[heads]) == node[source] - node[target]]
    )


def declared_tree(n, single_root, projective):
    """Every word is deeper than its head."""
    arc, depth = cp.Variable((n, n), boolean=True, name="arc"), cp.Variable((n, 1))
    rows = [cp.sum(arc, 0) == 1, depth.T - depth >= cp.multiply(1 - np.eye(n), 1 - n * (1 - arc))]
    rows += [cp.trace(arc) == 1] * single_root
    ends = {(h, d): sorted((h if h != d else -1, d)) for h, d in product(range(n), repeat=2)}
    crossing = [
        (e, f) for e, f in product(ends, ends) if ends[e][0] < ends[f][0] < ends[e][1] < ends[f][1]
    ]
    first, second = (tuple(np.transpose(side)) for side in zip(*crossing, strict=True))
    return lclr.Space.from_cvxpy([arc], rows + [arc[first] + arc[second] <= 1] * projective)


def declared_tour(n):
    """The formulation of Miller, Tucker and Zemlin."""
    edge, place = cp.Variable((n, n), boolean=True, name="edge"), cp.Variable((n - 1, 1))
    later = place.T - place >= 1 - n * (1 - edge[1:, 1:])
    return lclr.Space.from_cvxpy(
        [edge], [cp.sum(edge, 0) == 1, cp.sum(edge, 1) == 1, edge[0, 0] == 0, later]
    )


EDGES = [(i, j) for i, j in combinations(range(15), 2) if (i * j + j) % 3]
DECLARED = [
    (spaces.tagging, declared_tagging, (9, 5)),
    (spaces.segmentation, declared_segmentation, (20, 4)),
    (spaces.path, declared_path, (15, EDGES, 0, 14)),
    *((spaces.dependency_tree, declared_tree, (8, *flags)) for flags in product([0, 1], repeat=2)),
    (spaces.tour, declared_tour, (9,)),
]


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(("built_in", "declared", "arguments"), DECLARED)
def test_equals_its_cvxpy_declaration(built_in, declared, arguments, solver):
    space = built_in(*arguments)
    scores = torch.randn(4 * space.n_parts, generator=torch.Generator().manual_seed(0)).double()
    expected = lclr.ILPLayer("highs")(scores, declared(*arguments)).flat
    assert torch.equal(
        lclr.ILPLayer(solver)(scores, pickle.loads(pickle.dumps(space))).flat, expected
    )


@pytest.mark.parametrize(("built_in", "arguments"), [(each[0], each[2]) for each in DECLARED])
def test_a_space_and_its_solution_draw_themselves(built_in, arguments):
    space = built_in(*arguments)
    best = lclr.ILPLayer()(torch.randn(space.n_parts), space)
    assert ElementTree.fromstring(space._repr_html_()).findall(".//circle")
    arrows = ElementTree.fromstring(best._repr_html_()).findall(".//path[@fill='#0072b2']")
    assert len(arrows) == list(best.h.values())[-1].sum()


@pytest.mark.parametrize("spread", [1, 30, 300, 1e4, 1e12])
@pytest.mark.parametrize("single_root", [True, False])
def test_sums_over_long_sentences_hold_at_any_spread(spread, single_root):
    layer, space = lclr.ILPLayer(), spaces.dependency_tree(20, single_root)
    arc = torch.randn(100, 20, 20, generator=torch.Generator().manual_seed(0)).double() * spread
    p, best = layer.distribution({"arc": arc}, space), layer({"arc": arc}, space).value
    marginals, rounding = p.marginals["arc"], 1e-11 * spread
    assert marginals.sum(1).numpy() == pytest.approx(1, abs=1e-9)
    assert (best - rounding <= p.log_partition).all()
    assert (p.log_partition <= best + p.entropy + rounding).all()
    expected = (marginals * arc).sum((1, 2)) + p.entropy
    assert p.log_partition.numpy() == pytest.approx(expected.numpy(), rel=1e-9)


@pytest.mark.parametrize(("single_root", "count"), [(True, 60**59), (False, 61**59)])
def test_trees_are_counted_as_cayley_says(single_root, count):
    space = spaces.dependency_tree(60, single_root)
    log_z = lclr.ILPLayer().distribution(torch.zeros(3600).double(), space).log_partition
    assert log_z.item() == pytest.approx(np.log(float(count)), rel=1e-13)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: spaces.tagging(3, 0), "k must be a whole number from 1"),
        (lambda: spaces.tagging(2.5, 2), "n must be"),
        (lambda: spaces.segmentation(3, 0), "longest must be"),
        (lambda: spaces.path(3, [(0, 1), (1, 2), (2, 1)], 0, 2), "no cycle"),
        (lambda: spaces.path(3, [(0, 3)], 0, 2), r"the edge \(0, 3\)"),
        (lambda: spaces.path(3, [(0, 1)], 0, 3), "nodes end at 2"),
        (lambda: spaces.dependency_tree(0), "n must be"),
        (lambda: spaces.segment_alignment(3, 3, 0, 1), "longest_a must be"),
        (lambda: spaces.links(3, 3, 1, 0), "most_b must be"),
        (lambda: spaces.tour(1), "from 2"),
        (lambda: spaces.constituency_tree(3, 0), "labels must be"),
        (lambda: spaces.spanning_tree(3, [(0, 3)]), r"the edge \(0, 3\)"),
        (lambda: spaces.simple_path(3, [(0, 1)], 0, 3), "nodes end at 2"),
        (lambda: spaces.simple_path(3, [(0, 1)], 0, 1, "yes"), "directed must be"),
        (lambda: spaces.tagging(torch.tensor(2.0), 2), "n must be"),
        (lambda: spaces.tagging(torch.tensor([2, 3]), 2), "n must be"),
    ],
)
def test_bad_arguments_are_refused(make, message):
    with pytest.raises(lclr.LCLRError, match=message):
        make()


@pytest.mark.parametrize("projective", [False, True])
@pytest.mark.parametrize("single_root", [False, True])
def test_the_k_best_trees_and_a_required_arc_stay_on_the_kernel(single_root, projective):
    arguments, layer = (4, single_root, projective), lclr.ILPLayer()
    space = spaces.dependency_tree(*arguments).where(lambda h: [h["arc"][0, 1] == 1])
    structures = oracles.all_trees(*arguments)
    structures, scores = structures[structures[:, 1] == 1], np.random.default_rng(0).normal(size=16)
    found = layer.k_best(torch.tensor(scores), space, len(structures) + 2)
    expected = [*np.sort(structures @ scores)[::-1], -np.inf, -np.inf]
    assert [best.value.item() for best in found] == pytest.approx(expected)
    assert layer.solves["kernel"] == len(structures)
    assert_distribution(space, scores, structures)
    with pytest.raises(lclr.InfeasibleError):
        layer(torch.tensor(scores), space.where(lambda h: [h["arc"][2, 1] == 1]))


def test_a_tagging_with_auxiliary_variables_keeps_its_distribution():
    space = spaces.tagging(30, 5).where(lambda h: [cp.norm1(cp.diff(h["tag"][:, 0])) <= 1])
    assert lclr.ILPLayer().route(space).name == "diagram"
    log_z = lclr.ILPLayer().distribution(torch.zeros(space.n_parts).double(), space).log_partition
    count = (
        1 + 4**30 + 2 * sum(4**others for others in range(1, 30))
    )  # tag 0 is a prefix or a suffix
    assert log_z.item() == pytest.approx(np.log(float(count)))


def test_a_projective_tree_past_its_limit_is_refused():
    with pytest.raises(lclr.LCLRError, match="600 words is too large"):
        lclr.ILPLayer()(torch.zeros(600 * 600), spaces.dependency_tree(600, projective=True))


def declared_links(n, m, most_a, most_b):
    shapes = spaces.links(n, m, most_a, most_b).blocks
    match, a, b, neighbour = h = [
        cp.Variable((n * m, 4) if name == "neighbour" else shape, boolean=True, name=name)
        for name, shape in shapes.items()
    ]
    rows = []
    for count, deleted, most in (cp.sum(match, 1), a, most_a), (cp.sum(match, 0), b, most_b):
        rows += [count >= 1 - deleted, count <= most * (1 - deleted)]
    for k, (down, right) in enumerate([(0, 1), (1, 0), (1, 1), (1, -1)]):
        other = np.eye(n, k=down) @ match @ np.eye(m, k=-right)
        both = cp.reshape(neighbour[:, k], (n, m), order="C")
        rows += [both <= match, both <= other, both >= match + other - 1]
    return lclr.Space.from_cvxpy(h, rows)


@pytest.mark.parametrize(("shift", "route"), [(-2.2, "kernel"), (-0.5, "highs")])
def test_links_of_sentence_length_equal_their_declaration(shift, route):
    """Where most links are worth keeping, the kernel gives up, and the answer is still exact."""
    rng, layer, sizes = np.random.default_rng(0), lclr.ILPLayer(), (12, 14, 2, 3)
    match = rng.normal(shift, 1, (3, 12, 14)) + 3 * np.eye(12, 14)
    others = rng.normal(0, 0.2, (3, 12 + 14 + 12 * 14 * 4))
    scores = torch.tensor(np.hstack([match.reshape(3, -1), others])).ravel()
    expected = lclr.ILPLayer("highs")(scores, declared_links(*sizes)).flat
    assert torch.equal(layer(scores, spaces.links(*sizes)).flat, expected)
    assert layer.solves["kernel"] == (3 if route == "kernel" else 0)


@pytest.mark.parametrize("kind", ["segment_alignment", "links"])
@settings(max_examples=15)
@given(rng=rngs)
def test_the_k_best_alignments_equal_enumeration(kind, rng):
    space, structures = DRAWS[kind](rng)
    scores, k = rng.normal(size=space.n_parts), min(len(structures), 4)
    found = lclr.ILPLayer().k_best(torch.tensor(scores), [space], k)
    assert [best.value.item() for best in found] == pytest.approx(
        -np.sort(-structures @ scores)[:k]
    )
    assert ElementTree.fromstring(found[0]._repr_html_()) is not None


@pytest.mark.parametrize("kind", ["constituents", "spanning", "simple_path"])
@settings(max_examples=40)
@given(rng=rngs)
def test_trees_and_paths_do_all_that_a_space_does(kind, rng):
    oracles.assert_space(rng, *with_a_rule(rng, *DRAWS[kind](rng)))


@given(rng=rngs)
def test_dijkstra_takes_every_path_without_a_gain(rng):
    (space, structures), layer = simple_path(rng), lclr.ILPLayer()
    if assert_argmax(layer, space, -abs(draw_scores(rng, space.n_parts)), structures):
        assert layer.solves["kernel"] == 1


def test_a_shortest_path_on_a_large_grid_equals_scipys_and_has_no_distribution():
    edges, costs = oracles.grid_edges(30), np.random.default_rng(0).random(900)
    space, layer = spaces.simple_path(900, edges, 0, 899), lclr.ILPLayer()
    tails, heads = np.concatenate([edges, edges[:, ::-1]]).T
    expected = costs[0] + dijkstra(csr_array((costs[heads], (tails, heads))), indices=0)[899]
    best = layer({"node": -torch.tensor(costs)[None]}, space)
    assert best.value.item() == pytest.approx(-expected)
    assert not layer.route(space).has_distribution


@pytest.mark.parametrize(
    ("space", "count"),
    [
        (spaces.simple_path(16, oracles.grid_edges(4), 0, 15), 184),
        (spaces.simple_path(36, oracles.grid_edges(6), 0, 35), 1_262_816),
        (spaces.spanning_tree(16, oracles.grid_edges(4)), 100_352),
        (spaces.spanning_tree(40, list(combinations(range(40), 2))), 40**38),  # Cayley
        (spaces.constituency_tree(30, 2), comb(58, 29) // 30 * 2**59),  # Catalan
    ],
)
def test_known_counts(space, count):
    p = lclr.ILPLayer().distribution(torch.zeros(space.n_parts).double(), space)
    assert p.log_partition.item() == pytest.approx(np.log(float(count)), rel=1e-13)


@settings(max_examples=40)
@given(rng=rngs)
def test_spanning_trees_have_exact_gradients_and_refuse_what_is_no_tree(rng):
    space, structures = spanning(rng)
    if not structures.size:
        return
    scores, direction = torch.tensor(rng.normal(size=(2, space.n_parts)))
    p = lclr.ILPLayer().distribution(scores.requires_grad_(), space)
    listed = (scores @ torch.tensor(structures).T).softmax(0) @ torch.tensor(structures)
    ours, expected = (
        torch.autograd.grad(each @ direction, scores)[0]
        for each in (p.marginals["edge"][0], listed)
    )
    assert torch.allclose(ours, expected, atol=1e-10)
    h = rng.random(space.n_parts) < 0.7
    is_tree = (structures == h).all(axis=1).any()
    assert p.log_prob(torch.tensor(h)).isfinite().item() == is_tree


def test_samples_of_spanning_trees_have_their_marginals():
    torch.manual_seed(0)
    space = spaces.spanning_tree(4, [(0, 1), (1, 0), (1, 2), (2, 3), (3, 1), (2, 3), (3, 0)])
    p = lclr.ILPLayer().distribution(torch.randn(2, 7), space)
    assert torch.allclose(p.sample(3000)["edge"].mean(0), p.marginals["edge"], atol=0.04)


def test_a_constituency_tree_past_its_limit_is_refused():
    with pytest.raises(lclr.LCLRError, match="too large"):
        lclr.ILPLayer()(torch.zeros(300 * 300), spaces.constituency_tree(300))


def test_sizes_may_be_tensors():
    n, k = torch.tensor([4, 3])
    assert spaces.tagging(n, k) is spaces.tagging(4, 3)
    assert spaces.dependency_tree(n, projective=n > 0) is spaces.dependency_tree(4, True, True)
