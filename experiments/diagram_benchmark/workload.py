"""What the comparisons of log Z share."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn

from experiments.diagram_benchmark.timing import agree, duration, race, ratio

BATCH, OURS = 32, "ours"
_SECONDS = 3.0  # for the rounds of one workload, if they are short


@dataclass(frozen=True)
class Workload:
    """Each library's function from the scores, and any weights that examples share, to log Z."""

    title: str
    shape: tuple[int, ...]  # of one example's scores
    methods: dict[str, Callable[..., Tensor]]  # ours first
    shared_shapes: Sequence[tuple[int, ...]] = ()
    tolerance: float = 1e-4  # the peers sum in float32

    def draw(self, device: torch.device) -> list[nn.Parameter]:
        shapes = (BATCH, *self.shape), *self.shared_shapes
        return [nn.Parameter(torch.randn(shape).to(device)) for shape in shapes]


def with_gradient(log_z: Callable[..., Tensor], inputs: Sequence[Tensor]) -> list[Tensor]:
    value = log_z(*inputs)
    return [value.detach(), *torch.autograd.grad(value.sum(), inputs)]


def gradient_times(workload: Workload, peers: Iterable[str]) -> list[str]:
    """The cells for log Z with its gradient, on the CPU."""
    inputs = workload.draw(torch.device("cpu"))
    runs = [partial(with_gradient, method, inputs) for method in workload.methods.values()]
    return compared(workload, runs, peers)


def compared(workload: Workload, runs: Sequence[Callable], peers: Iterable[str]) -> list[str]:
    """Our time and each peer's, given a run for each method. Their results must agree."""
    once, _ = race(*runs, rounds=1)
    seconds, results = race(*runs, rounds=min(max(int(_SECONDS / sum(once)), 5), 201))
    for theirs in results[1:]:
        for result, other in zip(results[0], theirs, strict=True):
            agree(result, other, workload.tolerance)
    cells = {
        name: f"{duration(time)} ({ratio(time / seconds[0])})"
        for name, time in zip(workload.methods, seconds, strict=True)
    }
    return [duration(seconds[0]), *(cells.get(peer, "") for peer in peers)]
