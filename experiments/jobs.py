"""What the experiments share: quiet jobs, and figures over seeds."""

import io
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from omegaconf import OmegaConf

import lclr_torch as lclr
from lclr_torch.app.composition import composed
from lclr_torch.app.corpora import data_splits
from lclr_torch.data.splits import Splits
from lclr_torch.runs.run import Run

EXAMPLES = Path(__file__).parents[1] / "examples"
SEEDS, RESAMPLES = range(5), 10_000


def run_of(overrides: Sequence[str], data: Any = None, **options: Any) -> Run:
    """One job, which prints nothing and leaves nothing behind."""
    with TemporaryDirectory() as folder, redirect_stdout(io.StringIO()):
        return lclr.train(
            [*overrides, f"hydra.run.dir={folder}", "progress=false"], data=data, **options
        )


def splits_of(overrides: Sequence[str], task: lclr.Task) -> Splits:
    """The rows that such a job trains and tests on."""
    splits, _ = data_splits(OmegaConf.to_object(composed(overrides).data), task, None)
    return splits


def mean_with_interval(items: np.ndarray) -> str:
    """In points, with a 95% interval from a bootstrap over the items."""
    rng = np.random.default_rng(0)
    means = [100 * rng.choice(items, len(items)).mean() for _ in range(RESAMPLES)]
    low, high = np.percentile(means, [2.5, 97.5])
    return f"{100 * items.mean():+.1f} ({low:+.1f} to {high:+.1f})"


def spread(figures: Sequence[float], places: int = 1) -> str:
    """Mean ± standard deviation, in percent."""
    return f"{100 * np.mean(figures):.{places}f} ± {100 * np.std(figures, ddof=1):.{places}f}"
