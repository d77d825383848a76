"""Choose C for each loss and learner by cross-validation on training rows. No test row is read.

python -m experiments.sentences.tune paraphrase rte answer_selection
"""

import sys
from dataclasses import dataclass, replace

import numpy as np
import torch

import lclr_torch as lclr
from lclr_torch.data.rows import Row
from lclr_torch.data.sentence_corpora import msrp, rte, wikiqa
from lclr_torch.losses import LOSSES, Loss
from lclr_torch.nn.model import TwoStage
from lclr_torch.tasks.sentences.answer_selection import AnswerSelection
from lclr_torch.tasks.sentences.entailment import Entailment
from lclr_torch.tasks.sentences.paraphrase import Paraphrase
from lclr_torch.tasks.weights import heuristic_scorer, zero_scorer
from lclr_torch.training.two_stage import fit_two_stage

# The task, its corpus, the batch size and the number of folds.
TASKS = {
    "paraphrase": (Paraphrase, msrp, 64, 3),
    "rte": (Entailment, lambda: rte(3), 32, 5),
    "answer_selection": (AnswerSelection, wikiqa, 64, 2),
}
GRID = {"hinge": [0.3, 1, 3, 10], "squared_hinge": [0.1, 0.3, 1, 3], "logistic": [1, 3, 10, 30]}
EPOCHS, RATE = 4, 0.02


@dataclass
class Fold:
    rows: list[Row]
    batches: list[lclr.Batch]


def folds_of(task: lclr.Task, rows: list[Row], count: int, batch_size: int) -> list[Fold]:
    """Rows with the same first text share a fold."""
    texts = {a: number for number, a in enumerate(dict.fromkeys(row.x.a for row in rows))}
    shuffled = [rows[k] for k in np.random.default_rng(0).permutation(len(rows))]
    folds = [Fold([r for r in shuffled if texts[r.x.a] % count == k], []) for k in range(count)]
    for fold in folds:
        for start in range(0, len(fold.rows), batch_size):
            xs, labels = zip(*((r.x, r.label) for r in fold.rows[start:][:batch_size]), strict=True)
            fold.batches.append(replace(task.encode(xs), label=torch.tensor(labels)))
    return folds


def descend(model: lclr.LCLR, batches: list[lclr.Batch], loss: Loss, C: float) -> None:
    optimizer = torch.optim.Adam(model.parameters(), RATE)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, EPOCHS)
    rng, n_examples = np.random.default_rng(0), sum(map(len, batches))
    for _ in range(EPOCHS):
        for batch in map(batches.__getitem__, rng.permutation(len(batches))):
            optimizer.zero_grad()
            losses = loss(model(batch).value, batch.label)
            (lclr.objective(model, losses, C=C, n_examples=n_examples) / C / len(batch)).backward()
            optimizer.step()
        schedule.step()


@torch.no_grad()
def figure_of(task: lclr.Task, model: lclr.LCLR, fold: Fold) -> float:
    scores = torch.cat([model(batch).value for batch in fold.batches]).numpy()
    return 100 * task.metrics(fold.rows, scores)[task.dev_metric]


def cross_validated(task: lclr.Task, folds: list[Fold], loss: Loss, C: float) -> np.ndarray:
    """The mean held-out figure of two-stage, and of LCLR."""
    figures = []
    for held_out in folds:
        batches = [batch for fold in folds if fold is not held_out for batch in fold.batches]
        start = TwoStage(zero_scorer(task), heuristic_scorer(task), lclr.ILPLayer())
        fit_two_stage(start, batches, loss, C=C, rng=np.random.default_rng(0))
        baseline, model = figure_of(task, start, held_out), lclr.LCLR(start.scorer)
        descend(model, batches, loss, C)
        figures.append([baseline, figure_of(task, model, held_out)])
    return np.mean(figures, axis=0)


def main(names: list[str]) -> None:
    torch.set_num_threads(1)
    for name in names:
        kind, read, batch_size, count = TASKS[name]
        task, corpus = kind(), read()
        rows = [*corpus.train, *(corpus.dev or ())]
        task.check_all(rows)
        task.prepare(rows, np.random.default_rng(0))
        folds = folds_of(task, rows, count, batch_size)
        for loss, values in GRID.items():
            for C in values:
                two_stage, joint = cross_validated(task, folds, LOSSES[loss], C)
                print(f"{name} {loss:14} C={C:<4} two-stage {two_stage:.1f}, LCLR {joint:.1f}")


if __name__ == "__main__":
    main(sys.argv[1:])
