"""The table of hierarchies in docs/results/gold.md, over five seeds.

python -m experiments.hierarchies CORPUS ...
"""

import sys

import numpy as np
import torch
from sklearn.metrics import average_precision_score

import lclr_torch as lclr
from experiments.jobs import EXAMPLES, SEEDS, run_of, spread

sys.path.append(str(EXAMPLES))

from hierarchy import Hierarchical

# Chosen on dev rows, where they were the best that were tried for the sigmoids too.
SETTINGS = {
    "diatoms": "",
    "imclef07a": "task.hidden=512 task.dropout=0.3 tuned.epochs=30 tuned.batch_size=128"
    " tuned.lr=0.003",
    "eisen": "task.hidden=512 task.dropout=0.7 tuned.epochs=30 tuned.batch_size=32",
}


class AsPublished(Hierarchical):
    """It trains on the dev rows too, and keeps the last epoch."""

    dev_metric = "constant"

    def data(self) -> dict[str, list[dict]]:
        splits = super().data()
        self.test = splits["test"]
        rows = splits["train"] + splits.get("dev", [])
        return {"train": rows, "dev": rows[:1], "test": self.test}

    def metrics(self, rows, scores) -> dict[str, float]:
        return super().metrics(rows, scores) | {"constant": 0.0}


@torch.no_grad()
def area(run: lclr.Run) -> float:
    """Under the precision-recall curve of the marginals, over all pairs of a row and a label."""
    task = run.task
    scores = run.model.scorer(task.encode([row["x"] for row in task.test]))
    marginals = run.model.layer.distribution(scores, task.space).marginals["label"]
    gold = np.array([np.isin(task.labels, row["gold"]) for row in task.test])
    return average_precision_score(gold.ravel(), marginals.ravel())


def main(corpus: str) -> None:
    job = ["task=hierarchy", "task._target_=experiments.hierarchies.AsPublished"]
    job += [f"task.corpus={corpus}", *SETTINGS[corpus].split()]
    for rules in ("none", "parents") if corpus == "eisen" else ("none", "parents", "path"):
        figures = []
        for seed in SEEDS:
            run = run_of([*job, f"task.rules={rules}", f"seed={seed}"], config_dir=EXAMPLES)
            test = run.metrics["test"]
            figures.append((test["structure_exact"], 1 - test["consistent"], area(run)))
        exact, broken, areas = map(spread, zip(*figures, strict=True))
        print(f"{corpus}, {rules}: exact {exact}; broken {broken}; area {areas}", flush=True)


if __name__ == "__main__":
    for corpus in sys.argv[1:]:
        main(corpus)
