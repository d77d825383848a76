"""Labels in a hierarchy, such as "2/1/3" under "2/1". The set of a row's labels is its structure.

With rules=parents a label needs its parent, and with rules=path there is also just one branch. With
rules=none any set is allowed, and the loss on the gold is then the usual one of sigmoids.

lclr train --config-dir examples task=hierarchy
"""

import cvxpy as cp
import numpy as np
import torch
from hierarchy_data import labelled_rows
from torch import nn

import lclr_torch as lclr


class Perceptron(nn.Module):
    def __init__(self, task: "Hierarchical") -> None:
        super().__init__()
        self.layers = nn.Sequential(
            *(nn.Linear(len(task.mean), task.hidden), nn.ReLU(), nn.Dropout(task.dropout)),
            *(nn.Linear(task.hidden, task.hidden), nn.ReLU(), nn.Dropout(task.dropout)),
            nn.Linear(task.hidden, len(task.labels)),
        )
        self.layers[-1].bias.data = torch.tensor(task.odds).float()
        self.paid = nn.Buffer(torch.tensor(task.under * (task.rules == "parents")).float())

    def forward(self, batch: lclr.Batch) -> torch.Tensor:
        """If a parent pays for the choices that it opens, an output is a child's own log-odds."""
        outputs = self.layers(torch.stack(batch.inputs))
        return outputs - nn.functional.softplus(outputs) @ self.paid


class Hierarchical(lclr.Task):
    """x is a list of numbers, and its gold is the names of its labels."""

    label_kind, dev_metric = lclr.NoLabels(), "structure_exact"

    def __init__(self, corpus: str, rules: str, hidden: int, dropout: float) -> None:
        if rules not in ("none", "parents", "path"):
            raise lclr.LCLRError(f"the rules are none, parents or path, got {rules}")
        self.corpus, self.rules, self.hidden, self.dropout = corpus, rules, hidden, dropout

    def data(self) -> dict[str, list[dict]]:
        self.labels, splits = labelled_rows(self.corpus)
        return splits

    def prepare(self, rows, rng):
        """Learn how to standardise x, and start each label at its frequency."""
        xs, known = np.array([row.x for row in rows], float), {"labels": self.labels}
        self.restore(known | {"mean": np.nanmean(xs, axis=0), "scale": np.nanstd(xs, axis=0)})
        counts = np.sum([np.isin(self.labels, row.gold) for row in rows], axis=0)
        chances = np.where(
            self.under.any(1) & (self.rules != "none"), self.under @ counts, len(rows)
        )
        self.odds = np.log((counts + 0.5) / (chances - counts + 0.5)) * (self.rules != "path")
        return rows

    def state(self) -> dict:
        return {"labels": self.labels, "mean": self.mean.tolist(), "scale": self.scale.tolist()}

    def restore(self, state) -> None:
        self.labels, self.odds = state["labels"], np.zeros(len(state["labels"]))
        self.mean, self.scale = np.array(state["mean"]), np.maximum(state["scale"], 1e-9)
        parents = np.array([label.rpartition("/")[0] for label in self.labels])
        self.under = parents[:, None] == np.array(self.labels)  # [child, parent]
        self.children, self.parents = self.under.nonzero()
        label = cp.Variable(len(self.labels), boolean=True, name="label")
        rules = {
            "parents": [label[self.children] <= label[self.parents]],
            "path": [label @ self.under <= label, cp.sum(label[parents == ""]) == 1],
        }
        self.space = lclr.Space.from_cvxpy([label], rules.get(self.rules, []))

    def build_scorer(self) -> nn.Module:
        return Perceptron(self)

    def example(self, x) -> lclr.Example:
        x = np.nan_to_num((np.array(x, float) - self.mean) / self.scale).clip(-10, 10)
        return lclr.Example(self.space, inputs=torch.tensor(x, dtype=torch.float32))

    def gold_parts(self, x, gold: list[str]) -> dict:
        return {"label": [[self.labels.index(name)] for name in gold]}

    def axis_names(self, x, block: str) -> list[list[str]]:
        return [self.labels]

    def metrics(self, rows, scores) -> dict[str, float]:
        h = np.array([row.h["label"] for row in rows])
        return {"consistent": np.mean((h[:, self.children] <= h[:, self.parents]).all(axis=1))}
