"""The tables of citations in docs/results/gold.md, over five draws of the training references.

python -m experiments.citations {rules,bonus} [OVERRIDE ...]
"""

import sys
from dataclasses import replace
from itertools import product

import numpy as np
import torch
from torch import nn

import lclr_torch as lclr
from experiments.jobs import EXAMPLES, SEEDS, run_of, splits_of, spread

sys.path.append(str(EXAMPLES))

from citations import PRICE_SPEED, RULES, Citations, Tagger

# The first takes the same steps on the gold as the others, and learns nothing from the labels.
BONUS = (
    "+loss._target_=experiments.citations.Ignored",
    "trainer.gold_weight=1",
    "trainer.gold_weight=10",
)


class Ignored(lclr.extend.Loss):
    def __call__(self, value, label):
        return 0 * value


class BiasedTagger(Tagger):
    def __init__(self, *arguments) -> None:
        super().__init__(*arguments)
        self.bias = nn.Parameter(torch.zeros(()))

    def forward(self, batch):
        return super().forward(batch), self.bias


class RealOrShuffled(Citations):
    """Some references have gold. All 300 are a yes, and a no once their words are shuffled."""

    label_kind = lclr.extend.YesNo()
    dev_metric = "structure_f1"

    def __init__(self, with_gold: int, seed: int, **options) -> None:
        super().__init__(**options)
        self.with_gold, self.seed = with_gold, seed

    def build_scorer(self) -> nn.Module:
        return BiasedTagger(self.rules, self.encoder)

    def example(self, x: str) -> lclr.Example:
        return replace(super().example(x), size=len(x.split()))

    def data(self) -> dict[str, list[dict]]:
        splits, rng = super().data(), np.random.default_rng(self.seed)
        draw = ["~task", f"data.train_size={self.with_gold}", f"data.seed={self.seed}"]
        gold = {row.x: row.gold for row in splits_of(draw, Citations()).train}
        texts = [row["x"] for row in splits["train"]]
        real = [{"x": x, "label": True, "gold": gold.get(x)} for x in texts]
        shuffled = [{"x": " ".join(rng.permutation(x.split())), "label": False} for x in texts]
        return splits | {"train": real + shuffled}


def accuracy(runs: list[lclr.Run], split: str) -> list[float]:
    """Each word has one tag, so the structure's recall is the share of words that are right."""
    return [run.metrics[split]["structure_recall"] for run in runs]


def draws(*overrides: str) -> list[lclr.Run]:
    jobs = (["task=citations", f"seed={seed}", *overrides] for seed in SEEDS)
    return [run_of(job, config_dir=EXAMPLES) for job in jobs]


def show(title: str, runs: list[lclr.Run]) -> None:
    figures = [f"{split} {spread(accuracy(runs, split))}" for split in ("dev", "test")]
    if runs[0].task.rules:
        prices = PRICE_SPEED * np.array([run.model.scorer.prices.tolist() for run in runs])
        figures += [f"{r} {spread(each / 100)}" for r, each in zip(RULES, prices.T, strict=True)]
    print(title, *figures, sep="; ", flush=True)


def rules(*overrides: str) -> None:
    for size, has_rules in product((5, 20, 300), (False, True)):
        job = f"data.train_size={size}", f"task.rules={has_rules}"
        show(" ".join(job), draws(*job, "data.seed=${seed}", *overrides))


def bonus(*overrides: str) -> None:
    """The gold is that of `rules`. Its weight is chosen on the dev references."""
    task = "task._target_=experiments.citations.RealOrShuffled", "+task.seed=${seed}"
    for size, has_rules in product((5, 20), (False, True)):
        job = f"+task.with_gold={size}", f"task.rules={has_rules}"
        for variant in BONUS:
            show(
                " ".join([*job, variant]),
                draws(*task, *job, variant, "trainer.epochs=3", *overrides),
            )


if __name__ == "__main__":
    {"rules": rules, "bonus": bonus}[sys.argv[1]](*sys.argv[2:])
