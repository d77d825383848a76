"""One row of the results: test figures of word overlap, two-stage and LCLR over three seeds.

python -m experiments.sentences.score task=paraphrase [OVERRIDE ...]
"""

import sys

import numpy as np
import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegressionCV, RidgeCV
from sklearn.preprocessing import StandardScaler

from experiments.jobs import mean_with_interval, run_of, splits_of, spread
from lclr_torch.data.rows import Row, chunks
from lclr_torch.data.splits import Splits
from lclr_torch.learning.labels.kind import LabelKind
from lclr_torch.pairs.text.words import split_words
from lclr_torch.runs.run import Run

SEEDS = range(3)


def overlap_scores(splits: Splits, kind: LabelKind) -> np.ndarray:
    """A linear model on the share of each text's words in the other, plain and by IDF."""
    words = TfidfVectorizer(tokenizer=split_words, token_pattern=None, binary=True, norm=None)
    words.fit(text for rows in vars(splits).values() for row in rows for text in row.x)

    def shares(rows: list[Row]) -> np.ndarray:
        a, b = (words.transform(texts) for texts in zip(*(row.x for row in rows), strict=True))
        sides = [(a, b), (b, a), (a.sign(), b), (b.sign(), a)]
        return np.hstack([one.multiply(other.sign()).sum(1) / one.sum(1) for one, other in sides]).A

    scaler = StandardScaler().fit(train := shares(splits.train))
    train, test = scaler.transform(train), scaler.transform(shares(splits.test))
    targets = kind.targets([row.label for row in splits.train])
    if targets.dtype.kind == "f":
        return RidgeCV().fit(train, targets).predict(test)
    return LogisticRegressionCV(scoring="neg_log_loss").fit(train, targets).decision_function(test)


@torch.no_grad()
def against_two_stage(run: Run, rows: list[Row]) -> tuple[np.ndarray, float]:
    """The scores of LCLR and of two-stage, and the share of pairs whose word links differ."""
    scores, changed = [], []
    for some in chunks(rows):
        batch = run.task.encode([row.x for row in some])
        joint, start = run.model(batch), run.two_stage(batch)
        scores.append(np.stack([joint.value, start.value]))
        changed += (joint.h["match"] != start.h["match"]).flatten(1).any(dim=1).tolist()
    return np.concatenate(scores, axis=1), np.mean(changed)


def by_item(run: Run, rows: list[Row], scores: np.ndarray) -> np.ndarray:
    """The accuracy on each pair or, for MAP, the average precision on each question."""
    if run.metrics["dev_metric"] == "accuracy":
        verdicts = map(run.task.label_kind.verdict, scores, [row.label for row in rows])
        return np.array([verdict["correct"] for verdict in verdicts], float)
    questions = np.array([row.x.a for row in rows])
    answered = dict.fromkeys(row.x.a for row in rows if row.label)
    lists = (np.flatnonzero(questions == question) for question in answered)
    return np.array([run.task.metrics([rows[k] for k in at], scores[at])["map"] for at in lists])


def lead(runs: list[Run], rows: list[Row], scores: list[np.ndarray]) -> str:
    """LCLR less two-stage, with a 95% interval from a paired bootstrap over test items."""
    items = np.array([[by_item(runs[0], rows, each) for each in both] for both in scores])
    return mean_with_interval((items[:, 0] - items[:, 1]).mean(axis=0))


def main(overrides: list[str]) -> None:
    runs = [run_of([*overrides, f"seed={seed}"]) for seed in SEEDS]
    task, splits = runs[0].task, splits_of(overrides, runs[0].task)
    baseline = task.metrics(splits.test, overlap_scores(splits, task.label_kind))
    for metric in runs[0].metrics["test"]:
        cells = [
            spread([run.metrics[key][metric] for run in runs]) for key in ("two_stage", "test")
        ]
        overlap = f"{100 * baseline[metric]:.1f}" if metric in baseline else ""
        print(f"| {' '.join(overrides)} | {metric} | {overlap} | {' | '.join(cells)} |")
    scores, changed = zip(*(against_two_stage(run, splits.test) for run in runs), strict=True)
    print(f"λ = {runs[0].spec.anchor:g}; {np.mean(changed):.0%} of the alignments are changed")
    if runs[0].metrics["dev_metric"] in ("accuracy", "map"):
        print("lead:", lead(runs, splits.test, scores))
    print("solves:", runs[0].metrics["solves"], "infeasible:", runs[0].metrics["infeasible"])


if __name__ == "__main__":
    main(sys.argv[1:])
