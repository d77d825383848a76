"""Living with HiGHS: threads, limits, interrupts, ties, copies and child processes."""

import copy
import io
import multiprocessing
import pickle
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import cvxpy as cp
import numpy as np
import pytest
import torch

import lclr_torch as lclr
from lclr_torch.solvers import solver as solving
from lclr_torch.solvers import workers
from tests.oracles import SOLVERS, draw_forest

pytestmark = pytest.mark.slow
both_solvers = pytest.mark.parametrize("solver", SOLVERS)


def knapsack(size, rng):
    x, weights = cp.Variable(size, boolean=True, name="x"), rng.integers(1, 9, size)
    return lclr.Space.from_cvxpy([x], [weights @ x <= weights.sum() // 2])


def trees(size, rng):
    return lclr.spaces.graph_matching(size, size, draw_forest(rng, size), draw_forest(rng, size))


def tied_batch(seed=0):
    """Every kind of space, under scores with many optima."""
    rng = np.random.default_rng(seed)
    capped = trees(6, rng).where(lambda h: [cp.sum(h["match"]) <= 3])
    built_in = lclr.spaces.matching(4, 5), lclr.spaces.monotone_alignment(5, 4), trees(8, rng)
    spaces = [*built_in, capped, knapsack(8, rng), lclr.spaces.tour(5)] * 6
    return [torch.tensor(rng.integers(0, 2, space.n_parts) * 1.0) for space in spaces], spaces


def market_split():
    """A program that takes HiGHS hours. Choosing nothing is allowed, so it soon has an answer."""
    weights, x = np.random.default_rng(0).integers(100, size=(6, 60)), cp.Variable(60, boolean=True)
    space = lclr.Space.from_cvxpy([x], [weights @ x <= weights.sum(axis=1) // 2])
    return torch.tensor(weights.sum(axis=0) * 1.0), space


def hard_trees(size=400):
    """The largest common forest of two large trees, which takes the kernel a long time."""
    rng = np.random.default_rng(0)
    space = trees(size, rng)
    scores = np.zeros(space.n_parts)
    scores[space.slices["edge_match"]] = rng.choice(
        [-1, 1, 1.1], space.blocks["edge_match"]
    ).ravel()
    return torch.tensor(scores), space


def test_other_users_of_highs_may_ask_for_other_thread_counts():
    def their_optimum():
        x = cp.Variable(3, boolean=True)
        problem = cp.Problem(cp.Maximize([1, 2, 3] @ x), [cp.sum(x) <= 2])
        return problem.solve(cp.HIGHS, threads=2)

    def our_optimum():
        return lclr.ILPLayer("highs")({"match": torch.eye(3)[None]}, lclr.spaces.matching(3, 3))

    for order in ([their_optimum, our_optimum] * 2, [our_optimum, their_optimum] * 2):
        with ThreadPoolExecutor(1) as fresh_thread:
            results = [fresh_thread.submit(call).result() for call in order]
        assert sorted(float(getattr(result, "value", result)) for result in results) == [3, 3, 5, 5]


@both_solvers
@pytest.mark.parametrize("bad", [torch.nan, torch.inf])
def test_nan_and_infinity_are_named(solver, bad):
    match = torch.zeros(2, 2, 3)
    match[1, 1, 2] = bad
    message = rf"example second: the score of match\[1, 2\] is {bad}"
    with pytest.raises(lclr.LCLRError, match=message):
        lclr.ILPLayer(solver)({"match": match}, lclr.spaces.matching(2, 3), ids=["first", "second"])


@both_solvers
@pytest.mark.parametrize("warm_start", [False, True])
def test_an_infeasible_example_is_named(solver, warm_start):
    free = lclr.spaces.graph_matching(3, 3, [(0, 1)], [(0, 1)])
    crowded = free.where(lambda h: [cp.sum(h["match"]) >= 2, cp.sum(h["delete_a"]) >= 2])
    layer = lclr.ILPLayer(solver, warm_start=warm_start)
    with pytest.raises(lclr.InfeasibleError, match="example 1 is infeasible"):
        layer({"match": torch.ones(3, 3, 3)}, [free, crowded, free])


def busy_threads():
    alive = [thread for thread in threading.enumerate() if thread.name == "lclr-solver"]
    return len(alive) - len(workers._idle)


@pytest.mark.parametrize("problem", [market_split, hard_trees], ids=["highs", "kernel"])
def test_ctrl_c_returns_within_a_second(problem):
    (scores, space), layer, pressed = problem(), lclr.ILPLayer(), []
    easy_scores, easy_spaces = tied_batch()
    before = layer(torch.cat(easy_scores), easy_spaces)

    def press():
        pressed.append(time.monotonic())
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    timer, handler = (
        threading.Timer(1, press),
        signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            layer(scores, space)
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, handler)
    assert time.monotonic() - pressed[0] < 1
    assert torch.equal(layer(torch.cat(easy_scores), easy_spaces).flat, before.flat)
    while busy_threads() and time.monotonic() - pressed[0] < 30:
        time.sleep(0.05)
    assert not busy_threads(), "the abandoned solve goes on"


def test_the_time_limit_is_per_example_and_what_it_stops_is_flagged():
    scores, space = market_split()
    easy = knapsack(10, np.random.default_rng(0))
    lclr.ILPLayer()(torch.ones(10), easy)  # compiles
    layer = lclr.ILPLayer(time_limit=0.7)
    best = layer(torch.cat([scores, scores, torch.ones(10)]), [space, space, easy])
    assert best.optimal.tolist() == [False, False, True]
    assert layer.solves["unproven"] == 2
    assert (best.value > 0).all()
    assert (space.added.matrix @ best.flat[60:120].numpy() <= space.added.row_upper).all()


def test_a_kernel_that_is_stopped_still_gives_a_flagged_structure():
    scores, space = hard_trees(150)
    best = lclr.ILPLayer(time_limit=0.1)(scores, space)
    assert not best.optimal.item()
    assert best.value.item() > 0
    assert (best.h["match"].sum(1) + best.h["delete_b"] == 1).all()


@both_solvers
def test_ties_do_not_depend_on_history_batch_mates_or_workers(solver):
    scores, spaces = tied_batch()
    alone = [lclr.ILPLayer(solver)(*example).flat for example in zip(scores, spaces, strict=True)]
    for count in (1, 3):
        layer = lclr.ILPLayer(solver, workers=count)
        layer(torch.randn(sum(map(len, scores))), spaces)
        assert torch.equal(layer(torch.cat(scores), spaces).flat, torch.cat(alone))
        assert torch.equal(
            layer(torch.cat(scores[::-1]), spaces[::-1]).flat, torch.cat(alone[::-1])
        )


@pytest.mark.parametrize("count", [1, 2])
def test_warm_start_keeps_the_optima_as_scores_drift(count):
    rng = np.random.default_rng(0)
    spaces = [*tied_batch()[1], *(trees(11, rng) for _ in range(4))]
    scores = rng.normal(size=sum(space.n_parts for space in spaces))
    warm, cold = lclr.ILPLayer("highs", warm_start=True, workers=count), lclr.ILPLayer("highs")
    for drift in (0, 0, 0.001, 0.1, 2):
        scores = torch.as_tensor(scores) + drift * torch.tensor(rng.normal(size=len(scores)))
        assert torch.equal(warm(scores, spaces).flat, cold(scores, spaces).flat)
    assert len(warm.solver.settings.warm_starts) > 0
    assert cold.solver.settings.warm_starts is None


def test_saved_bases_are_bounded(monkeypatch):
    monkeypatch.setattr(solving, "_WARM_START_BYTES", 2000)
    rng, layer = np.random.default_rng(0), lclr.ILPLayer("highs", warm_start=True)
    for size in range(5, 25):
        layer(torch.tensor(rng.random(size)), knapsack(size, rng))
    assert 0 < len(layer.solver.settings.warm_starts) < 5


def through_torch_save(thing):
    file = io.BytesIO()
    torch.save(thing, file)
    return torch.load(io.BytesIO(file.getvalue()), weights_only=False)


@both_solvers
@pytest.mark.parametrize(
    "clone",
    [copy.deepcopy, lambda thing: pickle.loads(pickle.dumps(thing)), through_torch_save],
    ids=["deepcopy", "pickle", "torch.save"],
)
def test_used_layers_and_spaces_can_be_copied(solver, clone):
    (scores, spaces), layer = tied_batch(), lclr.ILPLayer(solver, warm_start=True, workers=2)
    expected = layer(torch.cat(scores), spaces)
    assert len(layer.solver.settings.warm_starts)
    layer, spaces = clone((layer, spaces))
    assert torch.equal(layer(torch.cat(scores), spaces).value, expected.value)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_child_processes_solve_after_their_parent_has(method):
    (scores, spaces), layer = tied_batch(), lclr.ILPLayer(workers=2)
    expected = layer(torch.cat(scores), spaces)
    with multiprocessing.get_context(method).Pool(1) as pool:
        best = pool.apply_async(layer, (torch.cat(scores), spaces)).get(timeout=300)
    assert torch.equal(best.flat, expected.flat)
