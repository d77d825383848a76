"""A step of training with the scores on a device, beside the libraries that compute there.

A linear layer gives the scores, and the loss is the negative log-likelihood. Each library trains a
copy of one model, and their last losses must agree. Our time includes the transfers.
"""

from collections.abc import Callable
from copy import deepcopy
from itertools import chain
from pathlib import Path

import torch
from torch import Tensor, nn

from experiments.diagram_benchmark import against_crfs, against_klay
from experiments.diagram_benchmark.timing import table
from experiments.diagram_benchmark.workload import BATCH, OURS, Workload, compared, with_gradient

_FEATURES = 256
_LEARNING_RATE = 0.01


def step(data: Path | None, device: torch.device, torch_compile: bool) -> None:
    peers = *against_crfs.PEERS, *against_klay.PEERS
    workloads = chain(
        against_crfs.workloads(device), against_klay.workloads(data, device, torch_compile)
    )
    rows = ([each.title, *compared(each, _steps(each, device), peers)] for each in workloads)
    table([f"a step on {device}, batches of {BATCH}", OURS, *peers], rows)


def _steps(workload: Workload, device: torch.device) -> list[Callable[[], list[float]]]:
    """A function for each library, which takes one more step and returns the loss."""
    *positions, width = workload.shape
    features = torch.randn(BATCH, *positions, _FEATURES).to(device)
    model = nn.Linear(_FEATURES, width).to(device), workload.draw(device)[1:]
    # The counts of the gold parts, as expected under other scores.
    _, *counts = with_gradient(workload.methods[OURS], workload.draw(device))

    def trainer(log_z: Callable[..., Tensor]) -> Callable[[], list[float]]:
        linear, shared = deepcopy(model)
        optimizer = torch.optim.SGD([*linear.parameters(), *shared], lr=_LEARNING_RATE)

        def take_step() -> list[float]:
            optimizer.zero_grad()
            inputs = linear(features), *shared
            gold = sum((scores * count).sum() for scores, count in zip(inputs, counts, strict=True))
            loss = (log_z(*inputs).sum() - gold) / BATCH
            loss.backward()
            optimizer.step()
            if device.type != "cpu":
                torch.accelerator.synchronize(device)
            return [loss.item()]

        return take_step

    return list(map(trainer, workload.methods.values()))
