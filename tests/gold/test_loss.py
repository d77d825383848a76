"""The objective with gold, against the enumeration of every structure."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.special import logsumexp

import lclr_torch as lclr
from lclr_torch.data.rows import Row
from lclr_torch.learning.gold import with_known_gold
from lclr_torch.learning.losses.gold_loss import GoldLoss
from lclr_torch.learning.losses.hinge_loss import Hinge
from lclr_torch.learning.models.linear import LinearSpec
from lclr_torch.learning.problem import TrainingProblem
from lclr_torch.learning.task import with_labels
from tests.samples import Windows
from tests.training.problems import (
    Drawn,
    batches_of,
    distances,
    draw_model,
    draw_rows,
    gold_term,
    true_objective,
    weights,
    with_gold,
)

KINDS = ["whole", "partial", "many-to-many"]


def enumerated(row, u, by_sum):
    size, distance = row.x.example.size, distances(row)
    scores = size * row.x.scores(u)
    target = row.x.structures[np.where(distance == 0, scores, -np.inf).argmax()]
    given = row.x.example.space.positions(row.gold)
    wrong = (row.x.structures != target)[:, given].sum(axis=1)
    if by_sum:
        return (logsumexp(scores) - logsumexp(scores[wrong == 0])) / size
    return ((scores + wrong).max() - scores[wrong == 0].max()) / size


@pytest.mark.parametrize("by_sum", [True, False])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(4))
def test_the_loss_is_that_of_the_nearest_allowed_structure(by_sum, kind, seed):
    rng = np.random.default_rng(seed)
    rows = [with_gold(rng, row, kind) for row in draw_rows(rng, 10, fixed=seed % 2)]
    model, batch = (
        draw_model(rng),
        batches_of([]).of(with_known_gold(Drawn(), rows, lclr.ILPLayer())),
    )
    losses = torch.cat([GoldLoss(by_sum).of_batch(model, each) for each in batch])
    assert losses.tolist() == pytest.approx([enumerated(r, weights(model), by_sum) for r in rows])


@pytest.mark.parametrize(("n_labels", "n_gold"), [(15, 7), (5, 23), (0, 10), (10, 10)])
def test_an_epochs_steps_add_up_to_the_objective_and_its_gradient(n_labels, n_gold):
    rng, C, weight = np.random.default_rng(n_gold), 2.0, 0.7
    labelled = draw_rows(rng, n_labels)
    gold = [with_gold(rng, row, KINDS[k % 3]) for k, row in enumerate(draw_rows(rng, n_gold))]
    model, count = draw_model(rng), n_labels or n_gold
    term = gold_term(gold, by_sum=True, weight=weight)
    problem = TrainingProblem(model, LinearSpec(), batches_of(labelled), Hinge(), C, rng, gold=term)

    def objective(u):
        of_labels = true_objective(labelled, "hinge", C, u) if labelled else u @ u / 2
        return of_labels + C * count * weight * np.mean([enumerated(r, u, True) for r in gold])

    u = weights(model)
    assert problem.measure().objective == pytest.approx(objective(u))
    steps = [(problem.backward(k), model.scorer.u.grad) for k in range(problem.n_steps)]
    value, gradient = (
        C * count * torch.stack(each).mean(dim=0) for each in zip(*steps, strict=True)
    )
    along = 1e-6 * rng.normal(size=len(u))
    # Minibatches differ in size by one, and each counts alike.
    assert value.item() == pytest.approx(objective(u), rel=0.05)
    assert gradient.numpy() @ along == pytest.approx(objective(u + along) - objective(u), rel=0.1)


def test_the_log_counts_the_gold_that_breaks_the_constraints(caplog):
    caplog.set_level("INFO")
    golds = [[[0]], [[0], [1]], [], [[5]]]
    rows = [Row([0.0] * 7, gold={"start": parts}) for parts in golds]
    with_known_gold(Windows(), rows, lclr.ILPLayer())
    assert "the gold of 2 of 4 rows breaks the constraints" in caplog.text


@pytest.mark.parametrize("by_sum", [True, False])
@pytest.mark.parametrize("mask", [-np.inf, -1e9])
def test_gold_is_completed_by_the_best_scores_beside_a_huge_mask(by_sum, mask):
    space = lclr.Space.from_matrices({"a": 2, "b": 3}, [[1, 1, 0, 0, 0], [0, 0, 1, 1, 1]], 1, 1)

    class Masked(Windows):
        def example(self, x):
            return lclr.Example(space)

    scores = torch.tensor([0.0, 0.5, mask, 0.1, 0.2], dtype=torch.float64)
    [row] = with_known_gold(Masked(), [Row(0, gold={"a": [[0]]})], lclr.ILPLayer())
    batch = replace(Masked().encode([0]), gold=[row.gold])
    loss = GoldLoss(by_sum).of_batch(lclr.LCLR(lambda _: scores), batch)
    assert loss.item() == pytest.approx(np.logaddexp(0, 0.5) if by_sum else 2.5)


def test_gold_trains_its_rows_class_or_else_any(seeded):
    task, gold = with_labels(Windows(), lclr.Classes(["a", "b"])), {"start": [[2]]}
    rows = [Row([1.0] * 7, label, gold=gold) for label in ("a", "b", None)]
    known = with_known_gold(task, rows, lclr.ILPLayer())
    scores = torch.randn(2, 6).expand(3, 2, 6)
    batch = replace(task.encode([row.x for row in rows]), gold=[row.gold for row in known])
    losses = GoldLoss().of_batch(lclr.LCLR(lambda _: {"start": scores}), batch)
    p = scores[0].softmax(dim=1)[:, 2]
    torch.testing.assert_close((-losses).exp(), torch.cat([p, p.mean()[None]]))
