"""One row of the results in docs/results/names.md: mean ± standard deviation over five seeds.

python -m experiments.transliteration.score [OVERRIDE ...]
"""

import sys

from experiments.jobs import SEEDS, run_of, spread


def main(overrides):
    runs = [run_of([*overrides, f"seed={seed}"]).metrics for seed in SEEDS]
    cells = [
        spread([run[learner][metric] for run in runs])
        for learner in ("two_stage", "test")
        for metric in ("accuracy", "mrr")
    ]
    wins = sum(run["test"]["accuracy"] > run["two_stage"]["accuracy"] for run in runs)
    print(f"| {' '.join(overrides)} | {' | '.join(cells)} | {wins} of {len(runs)} |")


if __name__ == "__main__":
    main(sys.argv[1:])
