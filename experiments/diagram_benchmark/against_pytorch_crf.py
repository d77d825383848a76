"""`lclr.CRF` against pytorch-crf, whose `state_dict` it loads. Memory is read as Linux gives it."""

import re
from collections.abc import Callable
from ctypes import CDLL
from functools import partial
from pathlib import Path

import torch
import torchcrf

import lclr_torch as lclr
from experiments.diagram_benchmark.timing import agree, duration, race, ratio, table
from experiments.diagram_benchmark.workload import BATCH, with_gradient

_WORDS = 50


def crf() -> None:
    header = ["tags", "lengths", "loss and gradient", "pytorch-crf", "memory", "pytorch-crf"]
    rows = (_row(k, shortest) for k in (9, 45, 99) for shortest in (_WORDS, _WORDS // 4))
    table([*header, "decoding", "pytorch-crf"], rows)


def _row(k: int, shortest: int) -> list[str]:
    ours, theirs = lclr.CRF(k), torchcrf.CRF(k, batch_first=True)
    for weights in theirs.parameters():
        torch.nn.init.normal_(weights)
    ours.load_state_dict(theirs.state_dict())
    emissions = torch.randn(BATCH, _WORDS, k, requires_grad=True)
    tags = torch.randint(k, (BATCH, _WORDS))
    mask = torch.arange(_WORDS) < torch.randint(shortest, _WORDS + 1, (BATCH, 1))
    steps = [
        partial(with_gradient, lambda x, *_: ours(x, tags, mask), [emissions, *ours.parameters()]),
        partial(
            with_gradient,
            lambda x, *_: theirs(x, tags, mask, "none"),
            [emissions, *theirs.parameters()],
        ),
    ]
    training, results = race(*steps, rounds=21)
    for pair in zip(*results, strict=True):
        agree(*pair, tolerance=1e-3)
    with torch.no_grad():
        decoders = (partial(each.decode, emissions, mask) for each in (ours, theirs))
        decoding, (padded, listed) = race(*decoders, rounds=21)
    agree(padded[mask], [tag for sentence in listed for tag in sentence])
    lengths = f"{shortest} to {_WORDS}" if shortest < _WORDS else str(_WORDS)
    memory = (f"{_peak_megabytes(step):.1f} MB" for step in steps)
    return [str(k), lengths, *_cells(*training), *memory, *_cells(*decoding)]


def _cells(ours: float, theirs: float) -> tuple[str, str]:
    return duration(ours), f"{duration(theirs)} ({ratio(theirs / ours)})"


def _peak_megabytes(work: Callable) -> float:
    """By how much the resident memory rises, once the allocator has given back what it can."""

    def peak() -> int:
        return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])

    CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # which resets the peak
    before = peak()
    work()
    return (peak() - before) * 1024 / 1e6
