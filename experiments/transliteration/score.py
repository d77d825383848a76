"""One row of the results in docs/transliteration.md: mean ± standard deviation over five seeds.

python experiments/transliteration/score.py [OVERRIDE ...]
"""

import io
import sys
from contextlib import redirect_stdout
from tempfile import TemporaryDirectory

import numpy as np

import lclr_torch as lclr

SEEDS = range(5)


def metrics_of(overrides, data=None):
    """The metrics of one job, which prints nothing and leaves nothing behind."""
    with TemporaryDirectory() as folder, redirect_stdout(io.StringIO()):
        return lclr.train([*overrides, f"hydra.run.dir={folder}"], data=data).metrics


def spread(figures):
    return f"{100 * np.mean(figures):.1f} ± {100 * np.std(figures, ddof=1):.1f}"


def main(overrides):
    runs = [metrics_of([*overrides, f"seed={seed}"]) for seed in SEEDS]
    cells = [
        spread([run[learner][metric] for run in runs])
        for learner in ("two_stage", "test")
        for metric in ("accuracy", "mrr")
    ]
    wins = sum(run["test"]["accuracy"] > run["two_stage"]["accuracy"] for run in runs)
    print(f"| {' '.join(overrides)} | {' | '.join(cells)} | {wins} of {len(runs)} |")


if __name__ == "__main__":
    main(sys.argv[1:])
