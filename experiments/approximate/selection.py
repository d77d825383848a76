"""The same care for every method: a learning rate from the dev data, and then three seeds."""

from collections.abc import Callable, Sequence
from time import process_time

import numpy as np
import torch

from experiments.jobs import spread

SEEDS = range(3)


def report(name: str, run: Callable[[float], dict[str, float]], rates: Sequence[float]) -> None:
    """`run(rate)` trains a model, and returns shares, of which the first is the dev metric."""

    def seeded(rate: float, seed: int) -> dict[str, float]:
        torch.manual_seed(seed)
        began, figures = process_time(), run(rate)
        shown = ", ".join(f"{key} {100 * value:.1f}" for key, value in figures.items())
        print(f"  rate {rate}, seed {seed}: {shown}; {process_time() - began:.0f} s", flush=True)
        return figures

    torch.set_num_threads(1)
    tried = [seeded(rate, SEEDS[0]) for rate in rates]
    best = int(np.argmax([next(iter(figures.values())) for figures in tried]))
    runs = [tried[best], *(seeded(rates[best], seed) for seed in SEEDS[1:])]
    cells = [f"{key} {spread([figures[key] for figures in runs])}" for key in runs[0]]
    print(f"{name}, rate {rates[best]}:", ", ".join(cells), flush=True)
