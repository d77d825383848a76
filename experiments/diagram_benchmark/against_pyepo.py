"""PyEPO on OR-Tools, on its own shortest path and knapsack: a forward pass, and SPO+."""

import os
from collections.abc import Callable
from multiprocessing import get_context
from multiprocessing.connection import Connection
from time import perf_counter

import numpy as np
import torch

from experiments.diagram_benchmark.timing import agree, duration, race, ratio, table

_TRAIN, _TEST, _BATCH, _EPOCHS = 4096, 1024, 32, 9


def _problem(name: str) -> tuple:
    """PyEPO's model, its features and true scores, and the same space in our terms."""
    from pyepo import data
    from pyepo.model import ort

    options = {"deg": 4, "noise_width": 0.5, "seed": 0}
    if name == "knapsack":
        weights, x, values = data.knapsack.genData(_TRAIN + _TEST, 5, 32, dim=2, **options)
        return ort.knapsackModel(weights, [20, 20]), x, values, weights
    x, costs = data.shortestpath.genData(_TRAIN + _TEST, 5, (5, 5), **options)
    model = ort.shortestPathModel((5, 5))
    return model, x, costs, model.arcs


def _trained(
    x: np.ndarray, outputs: int, loss: Callable, pipe: Connection
) -> tuple[float, np.ndarray]:
    """The median seconds of an epoch, and the predictions for the test rows.

    The two sides take turns: each waits for the other's word before an epoch.
    """
    torch.manual_seed(0)
    features, seconds = torch.tensor(x, dtype=torch.float32), []
    network = torch.nn.Linear(features.shape[1], outputs)
    optimizer = torch.optim.Adam(network.parameters(), lr=0.01)
    for _ in range(_EPOCHS):
        pipe.recv()
        began = perf_counter()
        for rows in torch.randperm(_TRAIN).split(_BATCH):
            optimizer.zero_grad()
            loss(network(features[rows]), rows).backward()
            optimizer.step()
        seconds.append(perf_counter() - began)
        pipe.send(None)
    return float(np.median(seconds)), network(features[_TRAIN:]).detach().numpy()


def _peer(name: str, pipe: Connection) -> None:
    """In a process of its own, since OR-Tools and highspy bring clashing builds of HiGHS."""
    os.environ["TQDM_DISABLE"] = "1"
    from pyepo.data.dataset import optDataset
    from pyepo.func import SPOPlus, blackboxOpt

    torch.set_num_threads(1)
    model, x, true, description = _problem(name)
    known = optDataset(model, x[:_TRAIN], true[:_TRAIN])
    targets = [
        torch.as_tensor(values, dtype=torch.float32)
        for values in (known.costs, known.sols, known.objs)
    ]
    forward, spo_plus, began = blackboxOpt(model), SPOPlus(model), perf_counter()
    optima = (forward(targets[0]) * targets[0]).sum(dim=1).numpy()
    seconds = perf_counter() - began
    pipe.send((x, true, description, seconds, optima))
    pipe.send(
        _trained(
            x,
            true.shape[1],
            lambda s, rows: spo_plus(s, *(values[rows] for values in targets)),
            pipe,
        )
    )
    pipe.recv()


def _rows(name: str) -> list[list[str]]:
    import lclr_torch as lclr

    ours, theirs = get_context("spawn").Pipe()
    get_context("spawn").Process(target=_peer, args=(name, theirs)).start()
    theirs.close()
    x, true, description, their_forward, optima = ours.recv()
    if name == "knapsack":
        space, sign = lclr.Space.from_matrices({"item": 32}, description, upper=20), 1
    else:
        space, sign = lclr.spaces.path(25, description, 0, 24), -1
    [block], layer, scores = space.blocks, lclr.ILPLayer(), sign * torch.tensor(true).float()

    def decide(guess: torch.Tensor) -> torch.Tensor:
        return layer({block: guess}, space).h[block]

    def loss(guess: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
        return lclr.losses.spo_plus(
            layer, {block: guess if sign > 0 else -guess}, space, {block: scores[rows]}
        ).mean()

    def regret(guess: np.ndarray) -> str:
        best, got = (
            (decide(values) * scores[_TRAIN:]).sum()
            for values in (scores[_TRAIN:], sign * torch.tensor(guess))
        )
        return f"{(best - got) / abs(best):.2%}"

    [forward], [h] = race(lambda: decide(scores[:_TRAIN]), rounds=101)
    agree(sign * (h * scores[:_TRAIN]).sum(dim=1), optima, 1e-4)  # OR-Tools stops at this gap
    ours.send(None)
    epoch, guess = _trained(x, space.n_parts, loss, ours)
    their_epoch, their_guess = ours.recv()
    pairs = {"forward pass": (their_forward, forward), "epoch of SPO+": (their_epoch, epoch)}
    return [
        *(
            [f"{name}, {what}", duration(a), duration(b), ratio(a / b)]
            for what, (a, b) in pairs.items()
        ),
        [f"{name}, regret", regret(their_guess), regret(guess), ""],
    ]


def pyepo() -> None:
    table(
        [f"{_TRAIN:,} examples", "PyEPO", "ours", "gain"],
        [*_rows("shortest path"), *_rows("knapsack")],
    )
