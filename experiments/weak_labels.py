"""The figures of docs/results/weak_labels.md, over three seeds.

python -m experiments.weak_labels {addition,formulas,sudoku,plain_sudoku} [OVERRIDE ...]
"""

import sys
from time import perf_counter, process_time

import numpy as np
import torch
from torch import nn

from experiments.jobs import EXAMPLES, run_of, spread

sys.path.append(str(EXAMPLES))

from handwriting import DigitReader, digit_images
from sudoku import Sudoku

SEEDS = range(3)


class PlainReader(nn.Module):
    """The same encoder under a multilayer perceptron. Every part scores zero, so no rule helps."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.reader = DigitReader(width)
        self.head = nn.Sequential(
            *(nn.Flatten(), nn.Linear(16 * width, hidden), nn.ReLU()),
            *(nn.Linear(hidden, hidden), nn.ReLU(), nn.Linear(hidden, 1)),
        )

    def forward(self, batch):
        value = self.head(self.reader(torch.stack(batch.inputs)))[:, 0]
        return {"cell": value.new_zeros(len(batch), 16, 4)}, value


class PlainSudoku(Sudoku):
    def __init__(self, width: int = 16, hidden: int = 256, **options) -> None:
        super().__init__(**options)
        self.sizes = width, hidden

    def build_scorer(self) -> nn.Module:
        return PlainReader(*self.sizes)


JOBS = {
    "addition": ["task=addition"],
    "formulas": ["task=formulas"],
    "sudoku": ["task=sudoku"],
    "plain_sudoku": [
        "task=sudoku",
        "task._target_=experiments.weak_labels.PlainSudoku",
        "trainer.temperature=0",
    ],
}


@torch.no_grad()
def digit_accuracy(reader: nn.Module) -> float:
    images, digits = digit_images()["test"]
    return np.mean(reader(torch.tensor(images)).argmax(dim=1).numpy() == digits)


def main(name: str, *overrides: str) -> None:
    figures = []
    for seed in SEEDS:
        began, used = perf_counter(), process_time()
        run = run_of([*JOBS[name], *overrides, f"seed={seed}"], config_dir=EXAMPLES)
        seconds = f"{perf_counter() - began:.0f} s, {process_time() - used:.0f} s of CPU"
        own = {split: run.metrics[split]["accuracy"] for split in ("dev", "test")}
        if name == "addition":
            own["digits"] = digit_accuracy(run.model.scorer.reader)
        figures.append(own)
        print(f"seed {seed}: {own}, {seconds}", flush=True)
    print(*(f"{key} {spread([own[key] for own in figures], 2)}" for key in figures[0]), sep=", ")


if __name__ == "__main__":
    main(*sys.argv[1:])
