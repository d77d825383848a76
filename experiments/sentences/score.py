"""One row of the results: test figures of word overlap, two-stage and LCLR over five seeds.

python -m experiments.sentences.score task=paraphrase [OVERRIDE ...]
"""

import sys

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegressionCV, RidgeCV
from sklearn.preprocessing import StandardScaler

from experiments.jobs import SEEDS, run_of, splits_of, spread
from lclr_torch.data.rows import Row
from lclr_torch.data.splits import Splits
from lclr_torch.labels.kind import LabelKind
from lclr_torch.text.words import split_words


def overlap_scores(splits: Splits, kind: LabelKind) -> np.ndarray:
    """A linear model on the share of each text's words in the other, plain and by IDF."""
    words = TfidfVectorizer(tokenizer=split_words, token_pattern=None, binary=True, norm=None)
    words.fit(text for rows in vars(splits).values() for row in rows for text in row.x)

    def shares(rows: list[Row]) -> np.ndarray:
        a, b = (words.transform(texts) for texts in zip(*(row.x for row in rows), strict=True))
        sides = [(a, b), (b, a), (a.sign(), b), (b.sign(), a)]
        return np.hstack([own.multiply(other.sign()).sum(1) / own.sum(1) for own, other in sides]).A

    scaler = StandardScaler().fit(train := shares(splits.train))
    train, test = scaler.transform(train), scaler.transform(shares(splits.test))
    targets = kind.targets([row.label for row in splits.train])
    if targets.dtype.kind == "f":
        return RidgeCV().fit(train, targets).predict(test)
    return LogisticRegressionCV(scoring="neg_log_loss").fit(train, targets).decision_function(test)


def main(overrides: list[str]) -> None:
    runs = [run_of([*overrides, f"seed={seed}"]) for seed in SEEDS]
    task, splits = runs[0].task, splits_of(overrides, runs[0].task)
    baseline = task.metrics(splits.test, overlap_scores(splits, task.label_kind))
    for metric, overlap in baseline.items():
        cells = [
            spread([run.metrics[key][metric] for run in runs]) for key in ("two_stage", "test")
        ]
        print(f"| {' '.join(overrides)} | {metric} | {100 * overlap:.1f} | {' | '.join(cells)} |")
    print("solves:", runs[0].metrics["solves"], "infeasible:", runs[0].metrics["infeasible"])


if __name__ == "__main__":
    main(sys.argv[1:])
