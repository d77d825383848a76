"""Choose C for each loss and learner by cross-validation on training rows. No test row is read.

python -m experiments.sentences.tune paraphrase rte answer_selection
"""

import sys
from functools import partial

import numpy as np
import torch

import lclr_torch as lclr
from lclr_torch.data.rows import Row
from lclr_torch.data.sentence_corpora import msrp, rte, wikiqa
from lclr_torch.losses import LOSSES, Loss
from lclr_torch.nn.model import TwoStage
from lclr_torch.runs.inference import Predictor
from lclr_torch.tasks.sentences.answer_selection import AnswerSelection
from lclr_torch.tasks.sentences.entailment import Entailment
from lclr_torch.tasks.sentences.paraphrase import Paraphrase
from lclr_torch.tasks.weights import heuristic_scorer, zero_scorer
from lclr_torch.training.learner import Observer
from lclr_torch.training.minibatches import Minibatches
from lclr_torch.training.subgradient import Subgradient
from lclr_torch.training.two_stage import fit_two_stage

# The task, its corpus, the batch size and the number of folds.
TASKS = {
    "paraphrase": (Paraphrase, msrp, 64, 3),
    "rte": (Entailment, lambda: rte(3), 32, 5),
    "answer_selection": (AnswerSelection, wikiqa, 64, 2),
}
GRID = {"hinge": [0.3, 1, 3, 10], "squared_hinge": [0.1, 0.3, 1, 3], "logistic": [1, 3, 10, 30]}
EPOCHS, RATE = 4, 0.02


def folds_of(rows: list[Row], count: int) -> list[tuple[list[Row], list[Row]]]:
    """The rows kept and held out. Rows with the same first text share a fold."""
    fold = {a: number % count for number, a in enumerate(dict.fromkeys(row.x.a for row in rows))}
    return [
        ([r for r in rows if fold[r.x.a] != k], [r for r in rows if fold[r.x.a] == k])
        for k in range(count)
    ]


def held_out_figures(
    task: lclr.Task, data: Minibatches, held_out: list[Row], loss: Loss, C: float
) -> list[float]:
    """Of two-stage, and of LCLR."""

    def figure_of(model: lclr.LCLR) -> float:
        return 100 * Predictor(task, model).evaluate(held_out).metrics[task.dev_metric]

    rng = np.random.default_rng(0)
    start = TwoStage(zero_scorer(task), heuristic_scorer(task), lclr.ILPLayer())
    fit_two_stage(start, data, loss, C=C, rng=rng)
    baseline, model = figure_of(start), lclr.LCLR(start.scorer)
    learner = Subgradient(C=C, epochs=EPOCHS, optimizer=partial(torch.optim.Adam, lr=RATE))
    learner.fit(model, data, loss, rng=rng, observer=Observer())
    return [baseline, figure_of(model)]


def main(names: list[str]) -> None:
    torch.set_num_threads(1)
    for name in names:
        kind, read, batch_size, count = TASKS[name]
        task, corpus = kind(), read()
        rows = [*corpus.train, *(corpus.dev or ())]
        task.check_all(rows)
        task.prepare(rows, rng := np.random.default_rng(0))
        folds = [
            (Minibatches(kept, task.encode, batch_size=batch_size, rng=rng), held_out)
            for kept, held_out in folds_of(rows, count)
        ]
        for loss, values in GRID.items():
            for C in values:
                figures = [held_out_figures(task, *fold, LOSSES[loss], C) for fold in folds]
                two_stage, joint = np.mean(figures, axis=0)
                print(f"{name} {loss:14} C={C:<4} two-stage {two_stage:.1f}, LCLR {joint:.1f}")


if __name__ == "__main__":
    main(sys.argv[1:])
