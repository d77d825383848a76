"""The compiler of diagrams: what it derives, and that its cost follows from a space's meaning."""

from functools import cache as remembered

import cvxpy as cp
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from scipy.special import comb

import lclr_torch as lclr
from experiments.diagram_benchmark import declared
from experiments.diagram_benchmark.shuffling import shuffle
from lclr_torch.diagrams import cache
from lclr_torch.diagrams.compiling import compiler, order
from lclr_torch.diagrams.compiling.search import Effort
from lclr_torch.spaces.diagram import FIRST_PART
from lclr_torch.spaces.program import program_from
from lclr_torch.support.interpreter import interpreted
from lclr_torch.support.memory import Memory
from tests.oracles import rngs
from tests.random_programs import draw_program

LAYER = lclr.ILPLayer()


def declare(shape, rule):
    x = cp.Variable(shape, boolean=True, name="x")
    return lclr.Space.from_cvxpy([x], rule(x))


def count(space):
    return LAYER.distribution(torch.zeros(space.n_parts).double(), space).log_partition.exp().item()


def nodes(space):
    return len(cache.diagram_of(space).children)


def derived(diagram):
    """Every structure as a bit mask, as often as the diagram derives it."""
    sets = [[], [0], *([1 << part] for part in range(diagram.first - FIRST_PART))]
    for low, left, right in diagram.children.tolist():
        sets.append(sets[low] + [a + b for a in sets[left] for b in sets[right]])
    return sorted(sets[diagram.root])


def assert_derives(space, structures, rng, shuffles):
    for _ in range(shuffles):
        other, parts = shuffle(space, rng)
        expected = structures[:, parts].astype(int) @ (1 << np.arange(len(parts)))
        assert derived(cache.diagram_with_mask(other, cache.MAX_NODES)) == sorted(set(expected))


@remembered
def bits(size):
    return (np.arange(2**size)[:, None] >> np.arange(size) & 1).astype(np.float32)


def draw_sparse(rng):
    """Many short rows, so that the columns fall apart and propagate. Some columns are auxiliary."""
    size = int(rng.integers(4, 14))
    n_parts, inside = size - rng.choice([0, 0, 1, 3]), rng.integers(0, 2, size)
    rows = np.zeros((rng.integers(1, rng.choice([1, 3]) * size), size))
    for row in rows:
        members = rng.choice(size, min(size, rng.choice([2, 2, 3, 3, 4, 6])), replace=False)
        row[members] = rng.choice([[1], [1, -1], [1, -1, 2, -3]][rng.integers(3)], len(members))
    room = rng.choice([0, 1, 1, 2, 9], (2, len(rows))) - (rng.random((2, len(rows))) < 0.005)
    lower, upper = rows @ inside - room[0], rows @ inside + room[1]
    space = lclr.Space({"x": (n_parts,)}).within(program_from(rows, lower, upper))
    sums = bits(size) @ rows.T.astype(np.float32)
    return space, bits(size)[((lower <= sums) & (sums <= upper)).all(axis=1), :n_parts]


@settings(max_examples=100)
@given(rngs)
def test_sparse_programs_equal_enumeration_under_shuffles(rng):
    assert_derives(*draw_sparse(rng), rng, 3)


@settings(max_examples=40)
@given(rngs)
def test_declarations_equal_enumeration_under_shuffles(rng):
    assert_derives(*draw_program(rng, 9), rng, 3)


@pytest.mark.slow
def test_thousands_of_sparse_programs_equal_enumeration_under_shuffles():
    for rng in map(np.random.default_rng, range(2000)):
        assert_derives(*draw_sparse(rng), rng, 3)


def one_of(items, rng):
    return [items[rng.integers(len(items))]]


def test_every_order_derives_the_same_after_a_forecast(monkeypatch):
    monkeypatch.setattr(compiler, "_BRIEF", Effort(1, 1))
    monkeypatch.setattr(compiler, "_BRIEF_IF_NARROW", Effort(1, 1))
    monkeypatch.setattr(cache, "memory", Memory(1))
    every = order.Candidates.all
    for rng in map(np.random.default_rng, range(150)):
        monkeypatch.setattr(order.Candidates, "all", lambda c, r=rng: one_of(every(c), r))
        assert_derives(*draw_sparse(rng), rng, 2)


def test_plain_python_compiles_the_same_diagram(monkeypatch):
    for rng in map(np.random.default_rng, range(25)):
        space, _ = draw_sparse(rng) if rng.random() < 0.5 else draw_program(rng, 5)
        arguments = space.program(np.zeros(space.n_parts)), np.arange(space.n_parts), 2000
        with monkeypatch.context() as patch:
            for module in (compiler, order):
                for name, function in vars(module).items():
                    if hasattr(function, "py_func"):
                        patch.setattr(module, name, lambda *a, f=function: interpreted(f, *a))
            plain = compiler.compiled_diagram(*arguments)
        assert all(map(np.array_equal, plain, compiler.compiled_diagram(*arguments)))


@pytest.mark.parametrize(
    "name",
    ["path:12", "knapsack:32", "matching:8", "addition:15", "sudoku:2", "rationale", "bio_tags"],
)
def test_the_size_hardly_depends_on_the_numbering(name):
    function, *sizes = name.split(":")
    space = lclr.Space.from_cvxpy(*getattr(declared, function)(*map(int, sizes)))
    for rng in map(np.random.default_rng, range(3)):
        other, _ = shuffle(space, rng)
        assert nodes(other) <= 2 * nodes(space)
        assert count(other) == pytest.approx(count(space))


def test_a_tree_of_labels_is_linear_in_any_order():
    rng = np.random.default_rng(0)
    parents = [rng.integers(child) for child in range(1, 300)]
    ways = np.ones(300)  # for each label, the subsets of its subtree that have it
    for child in range(299, 0, -1):
        ways[parents[child - 1]] *= 1 + ways[child]
    space, _ = shuffle(declare(300, lambda x: [x[1:] <= x[parents]]), rng)
    assert nodes(space) <= 2 * 300
    assert count(space) == pytest.approx(1 + ways[0])


def test_independent_remainders_are_compiled_apart():
    """Each pair of 8 switches allows a part of its own."""
    first, second = np.triu_indices(8, 1)
    space = declare(36, lambda x: [x[8:] <= x[first], x[8:] <= x[second]])
    assert nodes(space) <= 1000
    assert count(space) == pytest.approx(sum(comb(8, on) * 2 ** comb(on, 2) for on in range(9)))


def test_an_automaton_is_followed_in_its_own_direction():
    following = np.random.default_rng(0).integers(0, 24, 72)
    state, symbol = np.divmod(np.arange(72), 3)
    leaves, reads, enters = np.eye(24)[state], np.eye(3)[symbol], np.eye(24)[following]
    arc, last = cp.Variable((30, 72), boolean=True), np.bincount(following).argmax()
    flow = [arc[0] @ leaves == np.eye(24)[0], arc[1:] @ leaves == arc[:-1] @ enters]
    space = declare((30, 3), lambda x: [x == arc @ reads, *flow, (arc[-1] @ enters)[last] == 1])
    words = np.linalg.matrix_power(leaves.T @ enters, 30)[0, last]
    for rng in map(np.random.default_rng, range(2)):
        other, _ = shuffle(space, rng)
        assert nodes(other) <= 30 * 72
        assert count(other) == pytest.approx(words)


def test_a_maximum_over_many_parts_is_remembered_as_one_value():
    space = declare((20, 6), lambda x: [cp.sum(x, axis=1) == 1, cp.sum(cp.max(x, axis=0)) <= 2])
    assert count(space) == pytest.approx(6 + comb(6, 2) * (2**20 - 2))


def test_a_long_side_of_an_assignment_is_not_remembered():
    space = declare((5, 80), lambda x: [cp.sum(x, axis=0) <= 1, cp.sum(x, axis=1) == 1])
    assert count(space) == pytest.approx(80 * 79 * 78 * 77 * 76)


def test_the_clues_of_a_puzzle_may_be_in_its_scores():
    space, layer = lclr.Space.from_cvxpy(*declared.sudoku(3)), lclr.ILPLayer()
    assert not layer.route(space).has_distribution
    row, column = np.divmod(np.arange(81), 9)
    solution = torch.eye(9)[(3 * row + row // 3 + column) % 9]
    scores = torch.randn(2, 81, 9, generator=torch.Generator().manual_seed(0)).double()
    for seed, example in enumerate(scores):
        given = np.random.default_rng(seed).permutation(81)[:36]
        example[given] += solution[given].log()
    best = layer({"filled": scores}, space)
    assert layer.solves["diagram"] == 2
    assert best.value.tolist() == pytest.approx(
        lclr.ILPLayer("highs")({"filled": scores}, space).value.tolist()
    )
    cold = layer.distribution({"filled": scores}, space, temperature=1e-4)
    assert torch.allclose(cold.marginals["filled"], best.h["filled"])


def limited(size, seed):
    """A knapsack whose diagram takes more than a brief search."""
    weights = np.random.default_rng(seed).integers(1, 500, size)
    return lclr.Space.from_matrices({"x": size}, weights, upper=weights.sum() // 2)


def test_a_long_compile_waits_until_its_space_is_reused():
    space, layer = limited(45, seed=1), lclr.ILPLayer()
    scores = torch.rand(8, 45, generator=torch.Generator().manual_seed(0)).double()
    cache.memory.clear()
    alone = [layer(scores[0], space).flat]
    assert layer.solves["diagram"] == 0
    alone += [layer(example, space).flat for example in scores[1:]]
    assert layer.solves["diagram"] == 2
    assert torch.equal(torch.cat(alone), layer(scores.ravel(), space).flat)


@pytest.mark.parametrize("unit", [1, 0.1])
def test_ties_do_not_depend_on_whether_a_space_was_used_before(unit):
    # Few items gain, so any of the others may fill the room that is left.
    space, scores = limited(45, seed=2), unit * (torch.arange(45) % 5 == 0).double()
    cache.memory.clear()
    first = (layer := lclr.ILPLayer())(scores, space).flat
    assert layer.solves["diagram"] == 1
    assert torch.equal(first, layer(scores.repeat(2), space).flat[:45])


def test_scores_that_might_tie_and_do_not_need_no_long_compile():
    space, scores = limited(45, seed=4), torch.rand(45, generator=torch.Generator().manual_seed(0))
    scores[:2] = -1
    cache.memory.clear()
    first = (layer := lclr.ILPLayer())(scores, space).flat
    assert cache.brief_diagram_of(space) is None
    assert torch.equal(first, layer(scores.repeat(2), space).flat[:45])


def test_a_graph_matching_gets_only_a_brief_compile_for_its_argmax():
    ring = [(k, (k + 1) % 10) for k in range(10)]
    space = lclr.spaces.graph_matching(10, 10, ring, ring)
    for each in space, space.softly(lambda h: [h["match"][0, 0] == 1]):
        assert "4,000 states" in cache.diagram_of(each)


def test_rules_of_single_examples_come_to_share_their_base():
    base, layer = limited(45, seed=3), lclr.ILPLayer()
    spaces = [base.where(lambda h, k=k: [h["x"][k] == 1]) for k in range(4)]
    cache.memory.clear()
    layer(torch.rand(4 * 45).double(), spaces)
    assert layer.solves["diagram"] >= 3


def capped_tree(**options):
    return lclr.spaces.dependency_tree(9, **options).where(lambda h: [cp.sum(h["arc"][0]) <= 2])


def weighted_tags():
    weights = np.sqrt(np.arange(2, 122)).reshape(40, 3)
    return lclr.spaces.tagging(40, 3).where(lambda h: [cp.vdot(weights, h["tag"]) <= 299])


@pytest.mark.parametrize(
    ("space", "reason"),
    [
        (
            lambda: lclr.Space.from_cvxpy(*declared.matching(25)),
            r"constraints, such as `paired\[\d+, \d+\] \+ .* \+ \.\.\. \+ paired.* <= 1`",
        ),
        (weighted_tags, r"keep track of `\S+ tag\[0, 0\] \+ \S+ tag\[0, 1\]"),
        (capped_tree, r"DependencyTree .* `arc\[0, 0\] \+ arc\[0, 1\] \+ ... \+ arc\[0, 8\] <= 2`"),
        (lambda: lclr.spaces.tour(4), "Tour has too many constraints"),
        (
            lambda: declare(2, lambda x: [cp.sum(x) <= cp.Variable(integer=True)]),
            r"without bounds, in `x\[0\] \+ x\[1\] - aux\[0\] <= 0`",
        ),
    ],
)
def test_a_refusal_shows_the_constraints_behind_it(space, reason):
    space = space()
    assert not LAYER.route(space).has_distribution
    with pytest.raises(lclr.LCLRError, match=reason):
        count(space)


def test_a_refusal_uses_the_names_of_its_own_space():
    for name in ("first", "second"):
        space = lclr.Space.from_matrices({name: 90}, np.sqrt(np.arange(2, 92)), upper=300)
        assert f" {name}[0] + " in LAYER.route(space).reason
