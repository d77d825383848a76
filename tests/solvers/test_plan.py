"""Solving, `route` and the sums all follow one plan, which a new engine joins from one file."""

from contextlib import suppress
from dataclasses import dataclass

import cvxpy as cp
import numpy as np
import pytest
import torch
from hypothesis import given, settings

import lclr_torch as lclr
from lclr_torch.errors import UnsupportedError
from lclr_torch.solvers.engine import SOLVERS, Engine, Formula
from lclr_torch.solvers.outcome import PROVEN, Route
from lclr_torch.solvers.plan import register
from lclr_torch.solvers.routing import Routing
from lclr_torch.solvers.sums import Sums
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.spaces.unions import UnionSpace
from tests.oracles import draw_forest, draw_graph, rngs
from tests.random_programs import draw_program

S = lclr.spaces
BASES = [
    lambda rng: S.matching(2, 3),
    lambda rng: S.monotone_alignment(3, 2),
    lambda rng: S.segment_alignment(3, 2, 2, 2),
    lambda rng: S.links(2, 2, 2, 1),
    lambda rng: S.graph_matching(3, 3, draw_forest(rng, 3), draw_forest(rng, 3)),
    lambda rng: S.graph_matching(3, 3, draw_graph(rng, 3), draw_graph(rng, 3)),
    lambda rng: S.tagging(3, 2),
    lambda rng: S.dependency_tree(rng.choice([3, 9]), projective=rng.random() < 0.5),
    lambda rng: S.tour(4),
    lambda rng: draw_program(rng, 6)[0],
]


def first_block(h):
    return cp.vec(next(iter(h.values())), order="C")


def capped(space):
    return space.where(lambda h: [cp.sum(first_block(h)[:3]) <= 1])


def softly_capped(space):
    waivers = (capped(space), np.array([False])), (space, np.array([True]))
    return UnionSpace.of(space, 1, waivers)


NARROWINGS = [
    lambda space: space,
    capped,
    lambda space: space.where(lambda h: [first_block(h)[0] == 0]),
    lambda space: space.where(lambda h: [cp.norm1(2 * first_block(h)[:3] - 1) <= 3]),
    lambda space: space.lazily(lambda h: []),
    softly_capped,
]


def draw_space(rng):
    return rng.choice(NARROWINGS)(rng.choice(BASES)(rng))


def routes_taken(layer):
    taken = {route for route, count in layer.solves.items() if count}
    return {route if route in ("kernel", "diagram") else "highs" for route in taken}


@pytest.mark.parametrize("solver", SOLVERS)
@settings(max_examples=100)
@given(rng=rngs)
def test_the_route_that_is_reported_is_the_route_that_is_taken(solver, rng):
    space, layer = draw_space(rng), lclr.ILPLayer(solver)
    routing, count = layer.route(space), rng.choice([1, 4])
    try:
        layer(torch.tensor(rng.normal(size=count * space.n_parts)), [space] * count)
    except lclr.InfeasibleError:
        return
    _, _, onward = routing.reason.partition("breaks an added row goes on to ")
    assert set() < routes_taken(layer) <= {routing.name, onward.partition(":")[0]}


@settings(max_examples=60)
@given(rngs)
def test_the_route_says_whether_there_is_a_distribution(rng):
    space, layer = draw_space(rng), lclr.ILPLayer(rng.choice(SOLVERS).item())
    try:
        with suppress(lclr.InfeasibleError):
            layer.distribution(torch.zeros(space.n_parts), [space])
    except UnsupportedError:
        assert not layer.route(space).has_distribution
    else:
        assert layer.route(space).has_distribution


@settings(max_examples=30)
@given(rngs)
def test_each_example_of_a_mixed_batch_follows_its_own_plan(rng):
    spaces, solver = [draw_space(rng) for _ in range(4)], lclr.ILPLayer().solver
    scores = [rng.integers(0, 2, space.n_parts) * 1.0 for space in spaces]
    together = solver.solve(SpaceBatch(spaces), np.concatenate(scores), strict=False)
    alone = [
        solver.solve(SpaceBatch([space]), some, strict=False)
        for space, some in zip(spaces, scores, strict=True)
    ]
    assert together.routes.tolist() == [each.routes.item() for each in alone]
    assert np.array_equal(together.h, np.concatenate([each.h for each in alone]))


def test_graphs_that_are_no_forests_are_not_promised_the_kernel():
    space = S.graph_matching(2, 2, [(0, 1), (1, 0)], [(0, 1)])
    assert lclr.ILPLayer().route(space).name == "diagram"
    assert "only forests" in lclr.ILPLayer("kernels").route(space).reason


def test_the_solver_kernels_uses_no_diagram():
    layer = lclr.ILPLayer("kernels")
    assert layer.route(S.matching(2, 2)).name == "kernel"
    assert str(layer.route(S.tagging(2, 2))) == 'highs: the layer has solver="kernels"'


def test_a_refusal_names_the_example_and_the_cause():
    spaces = SpaceBatch([S.tagging(2, 2), S.tour(4)])
    assert Sums(spaces, "ab").refusal().startswith("example b has no exact distribution: Tour has")
    assert Sums(SpaceBatch(spaces[:1]), "a").refusal() == ""


@dataclass(frozen=True)
class AnySubset(lclr.extend.Structure):
    @property
    def blocks(self):
        return {"x": (2,)}

    def constraints(self, h):
        return []


class EvenExamples(Engine):
    """It takes every other example, and its log Z is a mark and not a sum."""

    rank, solvers, route, has_sums = 5, ("auto",), Route.KERNEL, True

    def argmax(self, attempt, examples):
        for example in examples[examples % 2 == 0]:
            span = attempt.spaces.span(example)
            attempt.h[span], attempt.status[example] = attempt.scores[span] > 0, PROVEN

    def routing(self, space, solver):
        return Routing("kernel", "it is even")

    def sums(self, space, max_nodes):
        def partition(form, batch, examples, log_z, marginals):
            log_z[examples[examples % 2 == 0]] = 7
            return examples[examples % 2 == 1]

        return Formula(partition)


def test_a_new_engine_is_asked_first_and_passes_on_what_it_leaves():
    layer, space = lclr.ILPLayer(), AnySubset().space()
    assert layer.route(space).name == "diagram"
    register(AnySubset, EvenExamples())
    assert layer.route(space).reason == "it is even"
    assert layer(torch.tensor([1.0, -1, -1, 2]), space).value.tolist() == [1, 2]
    assert (layer.solves["kernel"], layer.solves["diagram"]) == (1, 1)
    p = layer.distribution(torch.zeros(4), space)
    assert p.log_partition.tolist() == pytest.approx([7, np.log(4)])
    assert p.entropy.tolist() == pytest.approx([np.log(4)] * 2)
