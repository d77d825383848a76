"""python -m experiments.word_alignment roen | speed | edinburgh [OVERRIDE ...]"""

import sys
from collections.abc import Sequence
from statistics import mean
from tempfile import TemporaryDirectory
from time import perf_counter
from unittest.mock import patch

import numpy as np
import torch

from experiments.jobs import run_of, spread
from experiments.word_alignment.roen import DEV, aer, roen
from experiments.word_alignment.thresholding import Thresholding
from lclr_torch.pairs.words.untrained import untrained_aligner

SEEDS = range(3)


def links_of(lines: Sequence[str]) -> list[set[tuple[int, ...]]]:
    return [{tuple(map(int, link.split("-"))) for link in line.split()} for line in lines]


def error_rates(overrides: list[str]) -> None:
    """On the dev pairs, the test pairs and all."""
    rows = roen()
    pairs, parts = [row.x for row in rows], (slice(DEV), slice(DEV, None), slice(None))

    def show(name: str, *found: list[set]) -> None:
        rates = [[aer(rows[part], own[part]) for own in found] for part in parts]
        cells = [spread(own) if own[1:] else f"{100 * own[0]:.1f}" for own in rates]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)

    show("plain thresholding", Thresholding()(pairs))
    show("no training", links_of(untrained_aligner(None).align(pairs)))
    jobs = [["task=word_alignment", *overrides, f"seed={seed}"] for seed in SEEDS]
    show("text alone", *(links_of(run_of(job, {"train": pairs}).align(pairs)) for job in jobs))


def speed(overrides: list[str]) -> None:
    """Pairs a second, with the encoder loaded and no vector cached. The two take turns."""
    pairs, plain, times = [row.x for row in roen()], Thresholding(), []
    with TemporaryDirectory() as empty, patch.dict("os.environ", LCLR_CACHE=empty):
        ours = untrained_aligner(None)
        plain(pairs[:8]), ours.align(pairs[:8])
        for _ in range(2):
            ours.task._encoder._recent.clear()
            began, before = perf_counter(), ours.model.layer.seconds
            plain(pairs)
            between = perf_counter()
            ours.align(pairs)
            in_layer = ours.model.layer.seconds - before
            times.append((between - began, perf_counter() - between, in_layer))
    theirs, own, in_layer = map(mean, zip(*times, strict=True))
    print(
        f"{torch.get_num_threads()} threads: thresholding {len(pairs) / theirs:.1f}, "
        f"lclr align {len(pairs) / own:.1f}, of whose time the layer takes {in_layer / own:.1%}",
        ours.model.layer.solves,
    )


def edinburgh(overrides: list[str]) -> None:
    """Trained on the gold links. Each seed holds out other dev pairs."""
    job = ["experiment=phrases_edinburgh", *overrides]
    runs = [run_of([*job, f"seed={seed}"]) for seed in SEEDS]
    for split in ("dev", "test"):
        for name in ("alignment_precision", "alignment_recall", "alignment_f1"):
            print(split, name, spread(np.array([run.metrics[split][name] for run in runs])))


if __name__ == "__main__":
    {"roen": error_rates, "speed": speed, "edinburgh": edinburgh}[sys.argv[1]](sys.argv[2:])
