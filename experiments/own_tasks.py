"""The figures of docs/results/gold.md on stalls, on time, and on an encoder that is tuned.

python -m experiments.own_tasks {stalls,scaling,encoder}
"""

import sys
from functools import cache
from time import process_time

import numpy as np
import torch
from torch import nn

import lclr_torch as lclr
from experiments.jobs import EXAMPLES, SEEDS, run_of, spread
from tests.samples import Windows, window_records, window_rows

sys.path.append(str(EXAMPLES))

from references import references

WINDOWS = "trainer.epochs=20 trainer.batch_size=64 trainer.optimizer.lr=0.03 data.test_size=80"
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


def stalls() -> None:
    jobs = {
        "Windows": (WINDOWS, {"task": Windows(), "data": window_rows(400)}),
        "Windows, every default": ("", {"task": Windows(), "data": window_rows(2000)}),
        "strips": ("task=strips", {"config_dir": EXAMPLES}),
    }
    for name, (job, options) in jobs.items():
        for starts in (1, 4):
            runs = (
                run_of([*job.split(), f"trainer.starts={starts}", f"seed={seed}"], **options)
                for seed in range(20)
            )
            found = np.array([100 * run.metrics["test"]["accuracy"] for run in runs]).round(6)
            near, ends = (found >= found.max() - 5).sum(), f"{found.min():.1f} to {found.max():.1f}"
            print(
                f"{name}, {starts} starts: {near} of 20, {ends}, mean {found.mean():.1f}",
                flush=True,
            )


def scaling() -> None:
    """The seconds of CPU of a whole job, once a first one has loaded all that it needs."""
    job = ["trainer.epochs=3", "data.dev_size=200", "data.test_size=200"]
    run_of(job, window_records(500), task=Windows())
    for labels, share in ("none", 1), ("yes_no", 1), ("yes_no", 0.02):
        seconds = []
        for count in (5_000, 50_000):
            rows, began = window_records(count + 400, round(share * (count + 400))), process_time()
            run_of([*job, f"labels={labels}"], rows, task=Windows())
            seconds.append(process_time() - began)
        few, many = seconds
        print(f"labels={labels}, gold {share:.0%}: {few:.1f} s, {many:.1f} s, {many / few:.1f}×")


class AnyWord(nn.Module):
    def __init__(self, **options) -> None:
        super().__init__()
        self.encoder = lclr.TextEncoder(ENCODER, **options)
        self.head = nn.Linear(self.encoder.width, 1)

    def forward(self, batch: lclr.Batch) -> dict[str, torch.Tensor]:
        return {"tag": self.head(self.encoder(batch.inputs))}


class InJournal(lclr.Task):
    """Is this reference to an article in a journal? The structure is the one word that tells."""

    def __init__(self, **options) -> None:
        self.options = options

    def build_scorer(self) -> nn.Module:
        return AnyWord(**self.options)

    def example(self, x: str) -> lclr.Example:
        count = len(x.split())
        return lclr.Example(one_of(count), inputs=x)

    def data(self) -> dict[str, list]:
        splits = references().items()
        return {name: [(r["x"], "journal" in r["gold"]) for r in rows] for name, rows in splits}


@cache
def one_of(count: int) -> lclr.Space:
    return lclr.Space.from_matrices({"tag": (count, 1)}, np.ones((1, count)), 1, 1)


def encoder() -> None:
    tuned = {"frozen": False}
    for options in {}, tuned, tuned | {"lr": 1e-3}:
        jobs = (["trainer.epochs=2", f"seed={seed}"] for seed in SEEDS[:3])
        runs = [run_of(job, task=InJournal(**options)) for job in jobs]
        print(options, spread([run.metrics["test"]["accuracy"] for run in runs]), flush=True)


if __name__ == "__main__":
    {"stalls": stalls, "scaling": scaling, "encoder": encoder}[sys.argv[1]]()
