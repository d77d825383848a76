"""log Z and its gradient, the marginals, against torch-struct and pytorch-crf, in float32."""

from collections.abc import Iterator

import torch
import torch_struct
from torch import Tensor, nn
from torchcrf import CRF

import lclr_torch as lclr
from experiments.diagram_benchmark.timing import table
from experiments.diagram_benchmark.workload import BATCH, OURS, Workload, gradient_times

PEERS = "torch-struct", "pytorch-crf"
_LAYER = lclr.ILPLayer()


def sums() -> None:
    rows = ([each.title, *gradient_times(each, PEERS)] for each in workloads(torch.device("cpu")))
    table([f"batches of {BATCH}", OURS, *PEERS], rows)


def workloads(device: torch.device) -> Iterator[Workload]:
    torch.distributions.Distribution.set_default_validate_args(False)
    yield from (_chain(n, k, device) for n, k in [(25, 9), (50, 17), (50, 45)])
    yield _chain(50, 17, device, ragged=True)
    yield from (_tree(n, projective=False) for n in (10, 20, 40, 80))
    yield from (_tree(n, projective=True) for n in (20, 40))
    yield from (_constituents(n, labels) for n, labels in [(20, 1), (40, 1), (20, 20), (40, 20)])


def _chain(n: int, k: int, device: torch.device, *, ragged: bool = False) -> Workload:
    listed = [n, *torch.randint(n // 4 if ragged else n, n + 1, (BATCH - 1,)).tolist()]
    lengths, crf = torch.tensor(listed, device=device), CRF(k).to(device)
    for ends in (crf.start_transitions, crf.end_transitions):
        nn.init.zeros_(ends)
    mask = torch.arange(n, device=device)[:, None] < lengths

    def ours(tag: Tensor, transitions: Tensor) -> Tensor:
        spaces = [lclr.spaces.tagging(length, k) for length in listed]
        scores = {"tag": tag, "transition": transitions.expand(BATCH, n - 1, k, k)}
        return _LAYER.distribution(scores, spaces).log_partition

    def struct(tag: Tensor, transitions: Tensor) -> Tensor:
        first = nn.functional.pad(tag[:, :1], (0, 0, 0, n - 2))
        edges = transitions.T + tag[:, 1:, :, None] + first[:, :, None, :]
        return torch_struct.LinearChainCRF(edges, lengths).partition

    def pytorch_crf(tag: Tensor, transitions: Tensor) -> Tensor:
        crf.transitions = transitions
        return crf._compute_normalizer(tag.transpose(0, 1), mask)

    title = f"{n // 4} to {n} words, {k} tags" if ragged else f"{n} words, {k} tags"
    methods = {OURS: ours, "torch-struct": struct, "pytorch-crf": pytorch_crf}
    return Workload(title, (n, k), methods, [(k, k)], tolerance=1e-3)


def _tree(n: int, *, projective: bool) -> Workload:
    space = lclr.spaces.dependency_tree(n, projective=projective)
    peer = torch_struct.DependencyCRF if projective else torch_struct.NonProjectiveDependencyCRF
    methods = {
        OURS: lambda arc: _LAYER.distribution({"arc": arc}, space).log_partition,
        "torch-struct": lambda arc: peer(arc, multiroot=False).partition,
    }
    title = f"projective trees of {n} words" if projective else f"trees of {n} words"
    return Workload(title, (n, n), methods, tolerance=1e-2)  # the peer adds 1e-5 to each weight


def _constituents(n: int, labels: int) -> Workload:
    space = lclr.spaces.constituency_tree(n, labels)
    methods = {
        OURS: lambda span: _LAYER.distribution(span, space).log_partition,
        "torch-struct": lambda span: torch_struct.TreeCRF(span).partition,
    }
    return Workload(f"constituents of {n} words, labels: {labels}", (n, n, labels), methods)
