"""Every structure of a small space, listed from its definition and not from our rows."""

import pickle
from functools import cache
from itertools import combinations, permutations, product
from xml.etree import ElementTree

import numpy as np
import pytest
import torch
from hypothesis import strategies as st
from scipy.special import entr, logsumexp, softmax

import lclr_torch as lclr

SOLVERS = ["auto", "highs"]
rngs = st.integers(0, 2**32).map(np.random.default_rng)


def partner_lists(n, m, *, monotone=False):
    """Each matching as a list of (i, j)."""
    choose = combinations if monotone else permutations
    for size in range(min(n, m) + 1):
        for rows, columns in product(combinations(range(n), size), choose(range(m), size)):
            yield list(zip(rows, columns, strict=True))


def flat_matching(n, m, pairs):
    match = np.zeros((n, m))
    for pair in pairs:
        match[pair] = 1
    return np.concatenate([match.ravel(), 1 - match.sum(1), 1 - match.sum(0)])


def all_matchings(n, m, *, monotone=False):
    return np.array([flat_matching(n, m, p) for p in partner_lists(n, m, monotone=monotone)])


def all_vectors(size):
    return np.array(list(product([0.0, 1.0], repeat=size)))


def draw_scores(rng, size):
    """Smooth or heavily tied, at any scale, with some parts forbidden."""
    scores = rng.normal(size=size) if rng.random() < 0.5 else rng.integers(-2, 3, size) * 1.0
    scores *= rng.choice([1e-9, 1, 1, 1e6, 1e25])
    scores[rng.random(size) < rng.choice([0, 0, 0.2])] = -np.inf
    return scores


def assert_argmax(layer, space, scores, structures):
    """The layer returns one of `structures` with the top score, or raises if there is none."""
    values = totals_of(structures, scores)
    top = values.max(initial=-np.inf)
    try:
        best = layer(torch.tensor(scores), [space])
    except lclr.InfeasibleError:
        assert top == -np.inf
        return None
    found = (structures == best.flat.numpy()).all(axis=1)
    assert found.any(), "h is not an allowed structure"
    tolerance = 1e-10 * np.abs(structures[values.argmax()] * scores.clip(-1e300)).sum()
    assert values[found][0] >= top - tolerance > -np.inf
    assert abs(best.value.item() - top) <= 2 * tolerance
    assert best.optimal.all()
    return best


def all_graph_matchings(n, m, edges_a, edges_b):
    structures = []
    for pairs in partner_lists(n, m):
        ends_match = [
            (k, number)
            for k, (p, i) in enumerate(edges_a)
            for number, (q, j) in enumerate(edges_b)
            if (p, q) in pairs and (i, j) in pairs
        ]
        edges = flat_matching(len(edges_a), len(edges_b), ends_match)
        structures.append(np.concatenate([flat_matching(n, m, pairs), edges]))
    return np.array(structures)


def draw_forest(rng, n, *, roots=0.15):
    """(head, dependent) pairs, with the nodes and the edges in any order."""
    name = rng.permutation(n).tolist()
    edges = [(name[rng.integers(i)], name[i]) for i in range(1, n) if rng.random() >= roots]
    return [edges[k] for k in rng.permutation(len(edges))]


def draw_graph(rng, n):
    """Any directed graph: it may have cycles, loops and nodes with two heads."""
    return [edge for edge in product(range(n), repeat=2) if rng.random() < 0.3]


def assert_distribution(space, scores, structures, **options):
    """log Z, the marginals and the entropy are those of `structures`, or none is allowed."""
    totals = totals_of(structures, scores)
    if totals.max(initial=-np.inf) == -np.inf:
        with pytest.raises(lclr.InfeasibleError):
            lclr.ILPLayer().distribution(torch.tensor(scores), [space], **options)
        return None
    p = lclr.ILPLayer().distribution(torch.tensor(scores), [space], **options)
    marginals = np.concatenate([np.zeros(0), *(block.ravel() for block in p.marginals.values())])
    scale = max(1, np.abs(scores[np.isfinite(scores)]).max(initial=0))
    assert p.log_partition.item() == pytest.approx(logsumexp(totals), abs=1e-12 * scale)
    assert marginals == pytest.approx(softmax(totals) @ structures, abs=1e-9)
    assert p.entropy.item() == pytest.approx(entr(softmax(totals)).sum(), abs=1e-8)
    return p


def draw_soft_scores(rng, size):
    """From nearly flat to nearly an argmax, with some parts forbidden."""
    scores = rng.normal(size=size) * rng.choice([0, 0.1, 1, 1, 30, 1e3, 1e6, 1e30])
    scores[rng.random(size) < rng.choice([0, 0, 0.2])] = -np.inf
    return scores


def all_taggings(n, k):
    structures = []
    for tags in product(range(k), repeat=n):
        tag = np.eye(k)[list(tags)]
        structures.append(np.append(tag, tag[:-1, :, None] * tag[1:, None, :]))
    return np.array(structures)


def all_segmentations(n, longest):
    structures = []
    for is_cut in product([False, True], repeat=max(n - 1, 0)):
        cuts = np.flatnonzero([True, *is_cut, True][: n + 1])
        if (np.diff(cuts) <= longest).all():
            segment = np.zeros((n, longest))
            segment[cuts[:-1], np.diff(cuts) - 1] = 1
            structures.append(segment.ravel())
    return np.array(structures)


def all_paths(edges, source, target):
    def onward(node):
        if node == target:
            yield np.zeros(len(edges))
        for k, (tail, head) in enumerate(edges):
            if tail == node:
                yield from (rest + np.eye(len(edges))[k] for rest in onward(head))

    structures = list(onward(source))
    return np.array(structures).reshape(len(structures), len(edges))


@cache
def all_trees(n, single_root=True, projective=False):
    structures = []
    for heads in product(range(n), repeat=n):
        ancestors = [[word] for word in range(n)]
        for line, _ in product(ancestors, range(n)):
            line.append(heads[line[-1]])
        roots = [word for word in range(n) if heads[word] == word]
        between = ((h, k) for d, h in enumerate(heads) for k in range(min(h, d) + 1, max(h, d)))
        if (
            all(line[-1] in roots for line in ancestors)
            and (len(roots) == 1 or not single_root)
            and (not projective or all(head in ancestors[word] for head, word in between))
        ):
            structures.append(np.eye(n)[:, heads].ravel())
    return np.array(structures)


def all_tours(n):
    orders = ([0, *rest] for rest in permutations(range(1, n)))
    return np.array(
        [(np.eye(n)[order].T @ np.eye(n)[np.roll(order, -1)]).ravel() for order in orders]
    )


def all_segment_alignments(n, m, longest_a, longest_b):
    def matches_from(i, j):
        yield []
        starts = product(range(i, n), range(j, m), range(longest_a), range(longest_b))
        for k, g, p, q in starts:
            if k + p < n and g + q < m:
                yield from ([(k, g, p, q), *rest] for rest in matches_from(k + p + 1, g + q + 1))

    structures = []
    for matches in matches_from(0, 0):
        match, a, b = np.zeros((n, m, longest_a, longest_b)), np.ones(n), np.ones(m)
        for i, j, p, q in matches:
            match[i, j, p, q], a[i : i + p + 1], b[j : j + q + 1] = 1, 0, 0
        structures.append(np.concatenate([match.ravel(), a, b]))
    return np.array(structures)


@cache
def all_links(n, m, most_a, most_b):
    structures = []
    for flat in all_vectors(n * m):
        match, neighbour = flat.reshape(n, m), np.zeros((n, m, 4))
        if (match.sum(1) <= most_a).all() and (match.sum(0) <= most_b).all():
            made = set(map(tuple, np.argwhere(match).tolist()))
            for i, j in made:
                others = (i, j + 1), (i + 1, j), (i + 1, j + 1), (i + 1, j - 1)
                neighbour[i, j] = [other in made for other in others]
            structures.append(np.concatenate([flat, ~match.any(1), ~match.any(0), neighbour], None))
    return np.array(structures)


@cache
def all_constituency_trees(n, labels):
    def trees(i, j):
        splits = (a + b for k in range(i, j) for a in trees(i, k) for b in trees(k + 1, j))
        below = list(splits) if i < j else [[]]
        return [[(i, j, label), *spans] for spans in below for label in range(labels)]

    structures = np.zeros((len(found := trees(0, n - 1)), n, n, labels))
    for structure, spans in zip(structures, found, strict=True):
        structure[*np.transpose(spans)] = 1
    return structures.reshape(len(found), -1)


def all_spanning_trees(n_nodes, edges):
    structures = []
    for chosen in combinations(range(len(edges)), n_nodes - 1):
        reached = {0}
        for _, k in product(range(n_nodes), chosen):
            reached |= set(edges[k]) if reached & set(edges[k]) else set()
        if len(reached) == n_nodes:
            structures.append(np.isin(range(len(edges)), chosen))
    return np.array(structures, float).reshape(len(structures), len(edges))


def all_simple_paths(n_nodes, edges, source, target, directed):
    arcs = [(k, *edge[::way]) for k, edge in enumerate(edges) for way in (1, -1)[: 2 - directed]]

    def onward(nodes, taken):
        if nodes[-1] == target:
            yield np.append(np.isin(range(len(edges)), taken), np.isin(range(n_nodes), nodes))
            return
        for k, tail, head in arcs:
            if tail == nodes[-1] and head not in nodes:
                yield from onward([*nodes, head], [*taken, k])

    return np.array(list(onward([source], [])), float).reshape(-1, len(edges) + n_nodes)


def assert_space(rng, space, structures):
    """All that any space promises, after pickling: both solvers' argmax, the sums, the k best."""
    space = pickle.loads(pickle.dumps(space))
    for solver in SOLVERS:
        assert_argmax(lclr.ILPLayer(solver), space, draw_scores(rng, space.n_parts), structures)
    scores = rng.normal(size=space.n_parts)
    scores[rng.random(len(scores)) < 0.05] = -np.inf
    if (p := assert_distribution(space, scores, structures)) is None:
        return
    totals = np.sort(np.append(totals_of(structures, scores), [-np.inf] * 3))[::-1]
    found = lclr.ILPLayer().k_best(torch.tensor(scores), [space], 4)
    assert [best.value.item() for best in found] == pytest.approx(totals[:4])
    assert ElementTree.fromstring(found[0]._repr_html_()) is not None
    assert ElementTree.fromstring(space._repr_html_()) is not None
    sample = p.sample()
    flat = np.concatenate([np.zeros(0), *(block.ravel() for block in sample.values())])
    assert (structures == flat).all(axis=1).any()
    expected = totals_of(flat[None], scores).item() - logsumexp(totals)
    assert p.log_prob(sample).item() == pytest.approx(expected, abs=1e-9)


def totals_of(structures, scores):
    """A part at −inf forbids every value but zero."""
    is_forbidden = (structures[:, scores == -np.inf] != 0).any(axis=1)
    return np.where(
        is_forbidden, -np.inf, (structures * np.where(scores > -np.inf, scores, 0)).sum(axis=1)
    )


def grid_edges(side):
    nodes = np.arange(side * side).reshape(side, side)
    across, down = np.stack([nodes[:, :-1], nodes[:, 1:]]), np.stack([nodes[:-1], nodes[1:]])
    return np.concatenate([across.reshape(2, -1).T, down.reshape(2, -1).T])
