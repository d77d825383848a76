"""Choose C or the anchor's λ by cross-validation on training rows. No test row is scored.

python -m experiments.sentences.tune {C,anchor} JOB [OVERRIDE ...]
"""

import sys
from functools import partial

import numpy as np

import lclr_torch as lclr
from experiments.jobs import run_of, splits_of
from lclr_torch.data.rows import Row
from lclr_torch.data.splits import Splits
from lclr_torch.pairs.corpora.sentences import msrp, rte, sick, wikiqa
from lclr_torch.pairs.sentences.paraphrase import Paraphrase


def paws_sample() -> Splits:
    return splits_of(["experiment=paws"], Paraphrase())


ANCHORS = 0, 3, 10, 30, 100
YES_NO = {"hinge": [0.3, 1, 3, 10], "squared_hinge": [0.1, 0.3, 1, 3], "logistic": [1, 3, 10, 30]}
# The overrides, the corpus, the number of folds, and the values of C for each loss.
JOBS = {
    "paraphrase": ("task=paraphrase", msrp, 3, YES_NO),
    "rte": ("task=rte task.evidence=false task.contrasts=false", partial(rte, 3), 5, YES_NO),
    "claims": ("task=rte", partial(rte, 3), 5, YES_NO),
    "answer_selection": ("task=answer_selection", wikiqa, 2, YES_NO),
    "paws": (
        "experiment=paws data.train_size=null data.dev_size=null data.test_size=null",
        paws_sample,
        3,
        YES_NO,
    ),
    "classes": (
        "task=rte labels=classes",
        partial(sick, lclr.Classes()),
        3,
        {"logistic": [1, 3, 10]},
    ),
    "graded": (
        "task=paraphrase labels=graded",
        partial(sick, lclr.Grades()),
        3,
        {"squared_error": [0.3, 1, 3]},
    ),
}


def folds_of(rows: list[Row], count: int) -> list[tuple[list[Row], list[Row]]]:
    """The rows kept and held out. Rows with the same first text share a fold."""
    fold = {a: number % count for number, a in enumerate(dict.fromkeys(row.x.a for row in rows))}
    return [
        ([r for r in rows if fold[r.x.a] != k], [r for r in rows if fold[r.x.a] == k])
        for k in range(count)
    ]


def held_out_figures(overrides: list[str], kept: list[Row], held_out: list[Row]) -> list[float]:
    """Of two-stage, and of LCLR. With one dev row the last epoch is kept, so the figure is fair."""
    splits = {"train": kept, "dev": [next(row for row in kept if row.label)], "test": held_out}
    data = {name: [(*row.x, row.label) for row in rows] for name, rows in splits.items()}
    metrics = run_of(overrides, data).metrics
    return [100 * metrics[learner][metrics["dev_metric"]] for learner in ("two_stage", "test")]


def main(key: str, name: str, *overrides: str) -> None:
    job, read, count, grid = JOBS[name]
    corpus = read()
    folds = folds_of([*corpus.train, *(corpus.dev or ())], count)
    settings = {
        "anchor": [f"model.anchor={weight}" for weight in ANCHORS],
        "C": [
            f"loss={loss} trainer.C={C} trainer.two_stage_C={C}"
            for loss in grid
            for C in grid[loss]
        ],
    }
    for setting in settings[key]:
        words = [*job.split(), *setting.split(), *overrides]
        two_stage, joint = np.mean([held_out_figures(words, *fold) for fold in folds], axis=0)
        print(f"{setting}: two-stage {two_stage:.1f}, LCLR {joint:.1f}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
