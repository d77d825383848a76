"""python -m experiments.word_alignment untrained | text | speed | edinburgh [OVERRIDE ...]"""

import sys
from collections.abc import Sequence
from statistics import mean
from time import perf_counter

import numpy as np
import torch

from experiments.jobs import RESAMPLES, run_of, spread
from experiments.word_alignment.corpora import DEV, Links, aer, corpus, counts, paraphrases
from experiments.word_alignment.thresholding import Thresholding
from lclr_torch.data.rows import Row
from lclr_torch.pairs.words.untrained import untrained_aligner

SEEDS = range(3)


def links_of(lines: Sequence[str]) -> list[Links]:
    return [{tuple(map(int, link.split("-"))) for link in line.split()} for line in lines]


def untrained(overrides: list[str]) -> None:
    """`lclr align` against plain thresholding: on the dev pairs, the test pairs and all."""
    plain, aligner = Thresholding(), untrained_aligner(None)

    def compare(name: str, rows: Sequence[Row], parts: dict[str, slice]) -> None:
        pairs = [row.x for row in rows]
        theirs, ours = counts(rows, plain(pairs)), counts(rows, links_of(aligner.align(pairs)))
        for title, part in parts.items():
            rates = f"{100 * aer(theirs[part]):.1f} | {100 * aer(ours[part]):.1f}"
            print(f"| {name} | {title} | {rates} | {difference(ours[part], theirs[part])} |")

    for name, dev in DEV.items():
        parts = {"dev": slice(dev), "test": slice(dev, None), "all": slice(None)}
        compare(name, corpus(name), parts)
    compare("edinburgh", paraphrases(), {"test": slice(None)})


def difference(ours: np.ndarray, theirs: np.ndarray) -> str:
    """Of the error rates, in points, with a 95% interval from a paired bootstrap over the pairs."""
    samples = np.random.default_rng(0).integers(len(ours), size=(RESAMPLES, len(ours)))
    low, high = np.percentile([aer(ours[k]) - aer(theirs[k]) for k in samples], [2.5, 97.5])
    return f"{100 * (aer(ours) - aer(theirs)):+.1f} ({100 * low:+.1f} to {100 * high:+.1f})"


def text(overrides: list[str]) -> None:
    """Trained on the text of the Romanian–English pairs, and scored on the test pairs."""
    rows, dev = corpus("roen"), DEV["roen"]
    pairs = [row.x for row in rows]
    jobs = (["task=word_alignment", *overrides, f"seed={seed}"] for seed in SEEDS)
    found = (links_of(run_of(job, {"train": pairs}).align(pairs[dev:])) for job in jobs)
    print(spread([aer(counts(rows[dev:], links)) for links in found]))


def speed(overrides: list[str]) -> None:
    """Pairs a second, with the encoder loaded. The two take turns."""
    pairs, plain, times = [row.x for row in corpus("roen")], Thresholding(), []
    ours = untrained_aligner(None)
    plain(pairs[:8]), ours.align(pairs[:8])
    for _ in range(2):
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
    commands = {command.__name__: command for command in (untrained, text, speed, edinburgh)}
    commands[sys.argv[1]](sys.argv[2:])
