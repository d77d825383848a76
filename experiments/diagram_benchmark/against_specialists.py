"""General spaces against routines that solve just that one problem. Times are for a batch."""

from itertools import product

import numpy as np
import torch
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

import lclr_torch as lclr
from experiments.diagram_benchmark.timing import agree, duration, race, ratio, table
from experiments.diagram_benchmark.workload import BATCH, with_gradient

_LAYER = lclr.ILPLayer()


def specialists() -> None:
    rows = (
        [title, duration(ours), peer, duration(theirs), ratio(ours / theirs)]
        for title, peer, ours, theirs in [_shortest_paths(BATCH), _shortest_paths(1), *_ctc()]
    )
    table(["job", "ours", "peer", "its time", "ours over its"], rows)


def _shortest_paths(batch: int, side: int = 30) -> tuple:
    """Eight neighbours, and costs on the nodes. SciPy's matrices are made beforehand."""
    cells, last = list(product(range(side), repeat=2)), side * side - 1
    edges = [
        (i * side + j, (i + down) * side + j + right)
        for (i, j), (down, right) in product(cells, [(0, 1), (1, -1), (1, 0), (1, 1)])
        if i + down < side and 0 <= j + right < side
    ]
    space, costs = lclr.spaces.simple_path(last + 1, edges, 0, last), torch.rand(batch, last + 1)
    tails, heads = np.concatenate([edges, np.fliplr(edges)]).T.astype(np.int32)
    graphs = [sparse.csr_array((each[heads], (tails, heads))) for each in costs.double().numpy()]
    seconds, (ours, theirs) = race(
        lambda: _LAYER({"node": -costs}, space),
        lambda: [dijkstra(g, indices=0, return_predecessors=True)[0][last] for g in graphs],
        rounds=51,
    )
    agree(-ours.value - costs[:, 0], theirs, 1e-5)
    return f"{batch} × the shortest path on a {side} × {side} grid", "SciPy's `dijkstra`", *seconds


def _ctc(frames: int = 100, classes: int = 30, letters: int = 20) -> list[tuple]:
    """The loss and its gradient in the logits. Each example has a transcript of its own."""
    targets = torch.randint(1, classes, (BATCH, letters))
    logits = [torch.randn(BATCH, frames, classes, requires_grad=True)]

    def ours(x: torch.Tensor) -> torch.Tensor:
        return -_LAYER.distribution(x.log_softmax(-1), spaces).log_partition

    def theirs(x: torch.Tensor) -> torch.Tensor:
        scores, lengths = x.log_softmax(-1).transpose(0, 1), ([frames] * BATCH, [letters] * BATCH)
        return torch.nn.functional.ctc_loss(scores, targets, *lengths, reduction="none")

    [making], [spaces] = race(
        lambda: [_spellings(target, frames, classes) for target in targets.tolist()], rounds=1
    )
    (layer, peer), results = race(
        lambda: with_gradient(ours, logits), lambda: with_gradient(theirs, logits), rounds=31
    )
    for pair in zip(*results, strict=True):
        agree(*pair, tolerance=1e-3)
    title = f"{BATCH} × CTC of {letters} letters in {frames} frames, with {classes} classes"
    return [
        (title, "`ctc_loss`", layer, peer),
        ("the same, with making the spaces", "`ctc_loss`", layer + making, peer),
    ]


def _spellings(target: list[int], frames: int, classes: int) -> lclr.Space:
    def step(state: tuple[int, int], position: int, symbol: int) -> tuple[int, int] | None:
        done, last = state
        if symbol in (0, last):
            return done, symbol
        return (done + 1, symbol) if done < len(target) and target[done] == symbol else None

    machine = lclr.Automaton(classes, (0, 0), step)
    return machine.space(frames, lambda state: state[0] == len(target))
