"""Two-stage and LCLR over three seeds: on the job's test set, and on the model-labelled claims.

python -m experiments.claims.score FOLDER [OVERRIDE ...]
"""

import sys
from dataclasses import replace

import numpy as np

import lclr_torch as lclr
from experiments.claims.pairs import test_sets
from experiments.jobs import mean_with_interval, splits_of, spread
from lclr_torch.data.rows import Row
from lclr_torch.learning.models.two_stage import TwoStageSpec
from lclr_torch.runs.run import Run

SEEDS = range(3)


def by_row(run: Run, rows: list[Row]) -> dict[str, list]:
    records = run.predictions.get("test", [])
    if [(record["a"], record["b"]) for record in records] != [row.x for row in rows]:
        records = list(run.predictor.predict(rows))
    figures = {"accuracy": [record["prediction"] == record["gold"] for record in records]}
    if rows[0].gold is not None and "claims" in records[0]:
        said = [record["parts"]["evidence"] for record in records]
        hits = [[k in row.gold["evidence"] for k in ks] for ks, row in zip(said, rows, strict=True)]
        figures["evidence found"] = list(map(any, hits))
        figures["evidence all gold"] = list(map(all, hits))
        figures["two sentences"] = [len(ks) > 1 for ks in said]
    return figures


def report(name: str, runs: list[Run], rows: list[Row], *, paired: bool) -> None:
    """If `paired`, a true claim and its false one are resampled together."""
    baselines = [
        replace(run, model=run.two_stage, spec=TwoStageSpec(), predictions={}) for run in runs
    ]
    figures = [[by_row(run, rows) for run in each] for each in (baselines, runs)]
    for metric in figures[0][0]:
        both = np.array([[of_run[metric] for of_run in each] for each in figures], float)
        leads = (both[1] - both[0]).mean(axis=0).reshape(-1, 2 if paired else 1).mean(axis=1)
        cells = [
            name,
            len(rows),
            metric,
            *map(spread, both.mean(axis=2)),
            mean_with_interval(leads),
        ]
        print("|", " | ".join(map(str, cells)), "|", flush=True)


def main(folder: str, *overrides: str) -> None:
    job = ["task=rte", *overrides]
    runs = [
        lclr.train([*job, f"seed={seed}", f"hydra.run.dir={folder}/{seed}", "resume=auto"])
        for seed in SEEDS
    ]
    report("test", runs, list(splits_of(job, runs[0].task).test), paired=False)
    for name, rows in test_sets().items():
        report(name, runs, rows, paired=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
