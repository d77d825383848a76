"""log Z and its gradient, the marginals, against torch-struct and pytorch-crf, in float32."""

from collections.abc import Callable

import torch
import torch_struct
from torchcrf import CRF

import lclr_torch as lclr
from experiments.diagram_benchmark.timing import agree, duration, race, ratio, table

_BATCH = 32
_LAYER = lclr.ILPLayer()


def _with_gradient(log_z: Callable[[], torch.Tensor], *scores: torch.Tensor) -> Callable:
    def run() -> list[torch.Tensor]:
        value = log_z()
        return [value.detach(), *torch.autograd.grad(value.sum(), scores)]

    return run


def _row(title: str, ours: Callable, *peers: Callable | None, rounds: int = 7) -> list[str]:
    seconds, results = race(ours, *[peer for peer in peers if peer is not None], rounds=rounds)
    for theirs in results[1:]:
        for result, other in zip(results[0], theirs, strict=True):
            agree(result, other, 1e-2)  # the peers sum in float32, and one adds 1e-5 to each weight
    cells = [f"{duration(peer)} ({ratio(peer / seconds[0])})" for peer in seconds[1:]]
    return [title, duration(seconds[0]), *cells, *[""] * (len(peers) - len(cells))]


def _chain(n: int, k: int, *, ragged: bool = False) -> list[str]:
    lengths = torch.randint(n // 4, n + 1, (_BATCH,)) if ragged else torch.full((_BATCH,), n)
    lengths[0], tag, crf = n, torch.randn(_BATCH, n, k, requires_grad=True), CRF(k)
    shared = crf.transitions
    torch.nn.init.normal_(shared)
    for ends in (crf.start_transitions, crf.end_transitions):
        torch.nn.init.zeros_(ends)
    mask = torch.arange(n)[:, None] < lengths

    def ours() -> torch.Tensor:
        spaces = [lclr.spaces.tagging(length, k) for length in lengths.tolist()]
        scores = {"tag": tag, "transition": shared.expand(_BATCH, n - 1, k, k)}
        return _LAYER.distribution(scores, spaces).log_partition

    def struct() -> torch.Tensor:
        first = torch.nn.functional.pad(tag[:, :1], (0, 0, 0, n - 2))
        edges = shared.T + tag[:, 1:, :, None] + first[:, :, None, :]
        return torch_struct.LinearChainCRF(edges, lengths).partition

    methods = ours, struct, lambda: crf._compute_normalizer(tag.transpose(0, 1), mask)
    title = f"{f'{n // 4} to ' * ragged}{n} words, {k} tags"
    return _row(title, *(_with_gradient(method, tag, shared) for method in methods))


def _tree(n: int, *, projective: bool) -> list[str]:
    arc = torch.randn(_BATCH, n, n, requires_grad=True)
    space = lclr.spaces.dependency_tree(n, projective=projective)
    peer = torch_struct.DependencyCRF if projective else torch_struct.NonProjectiveDependencyCRF
    return _row(
        f"{'projective ' * projective}trees of {n} words",
        _with_gradient(lambda: _LAYER.distribution({"arc": arc}, space).log_partition, arc),
        _with_gradient(lambda: peer(arc, multiroot=False).partition, arc),
        None,
        rounds=101,
    )


def sums() -> None:
    torch.distributions.Distribution.set_default_validate_args(False)
    rows = [
        *(_chain(n, k) for n, k in [(25, 9), (50, 17), (50, 45)]),
        _chain(50, 17, ragged=True),
        *(_tree(n, projective=False) for n in (10, 20, 40, 80)),
        *(_tree(n, projective=True) for n in (20, 40)),
    ]
    table([f"batches of {_BATCH}", "ours", "torch-struct", "pytorch-crf"], rows)
