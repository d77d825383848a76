"""Small random training problems, with every structure listed for cvxpy."""

from dataclasses import dataclass, replace

import cvxpy as cp
import numpy as np
import torch

import lclr_torch as lclr
from lclr_torch.data.rows import Row
from lclr_torch.learning.gold import with_known_gold
from lclr_torch.learning.losses.gold_loss import GoldLoss
from lclr_torch.learning.losses.loss import Loss
from lclr_torch.learning.minibatches import Minibatches
from lclr_torch.learning.models.linear import LinearSpec
from lclr_torch.learning.problem import Term, TrainingProblem
from lclr_torch.support.discovery import built_in
from tests.oracles import all_matchings

CVXPY_LOSSES = {
    "hinge": lambda z: cp.pos(1 + z),
    "squared_hinge": lambda z: cp.square(cp.pos(1 + z)),
    "logistic": cp.logistic,
}
LOSSES = list(CVXPY_LOSSES)
WIDTH = 3
N_WEIGHTS = 2 * WIDTH + 2


@dataclass
class Input:
    """Structure k is `structures[k]`, and scores `constant[k] + phi[k] @ u`."""

    example: lclr.Example
    fixed: np.ndarray
    structures: np.ndarray
    phi: np.ndarray
    constant: np.ndarray

    def scores(self, u):
        return self.constant + self.phi @ u


def draw_input(rng, *, fixed):
    """A matching whose two kinds of deletion share their weights."""
    n, m = rng.integers(1, 4, 2).tolist()
    match, a, b = (rng.normal(size=(parts, WIDTH)) for parts in (n * m, n, m))
    size, whole = (n + m) / 2, rng.normal(size=1)
    features = {"match": match, "delete_a": a, "delete_b": b}
    example = lclr.Example(lclr.spaces.matching(n, m), features, size=size, global_features=whole)
    h, extra = all_matchings(n, m), rng.normal(size=n * m + n + m) * fixed
    parts = np.hstack([h[:, : n * m] @ match, h[:, n * m :] @ np.vstack([a, b])]) / size
    phi = np.hstack([parts, np.tile([*whole, 1], (len(h), 1))])
    return Input(example, extra, h, phi, h @ extra / size)


def draw_rows(rng, count=16, *, fixed=False):
    return [Row(draw_input(rng, fixed=fixed), k % 2 == 0, origin=f"row {k}") for k in range(count)]


class Drawn(lclr.Task):
    """Its rows' gold is a 0/1 array for each known block."""

    def example(self, x):
        return replace(x.example, fixed_scores=x.fixed)

    def gold_parts(self, x, gold):
        return {block: np.argwhere(h) for block, h in gold.items()}


def batches_of(rows):
    return Minibatches(rows, Drawn().encode, batch_size=5, rng=np.random.default_rng(0))


def gold_term(rows, *, by_sum=False, weight=1.0):
    known = with_known_gold(Drawn(), rows, lclr.ILPLayer())
    return Term(batches_of(known), GoldLoss(by_sum), weight)


def with_gold(rng, row, kind):
    space = row.x.example.space
    whole = space.split(row.x.structures[rng.integers(len(row.x.structures))])
    gold = {
        "whole": whole,
        "partial": {"delete_a": whole["delete_a"]},
        "many-to-many": {"match": rng.random(space.blocks["match"]) < 0.6},
    }
    return replace(row, label=None, gold=gold[kind])


def distances(row):
    """Of each structure from the gold, less the least."""
    slices = row.x.example.space.slices
    wrong = [row.x.structures[:, slices[b]] != parts.ravel() for b, parts in row.gold.items()]
    distance = np.hstack(wrong).sum(axis=1)
    return distance - distance.min()


def draw_model(rng, **options):
    blocks, tied = {"match": WIDTH, "delete_a": WIDTH}, {"delete_b": "delete_a"}
    scorer = lclr.LinearScorer(blocks, global_features=1, tied=tied).double()
    scorer.load_state_dict({"u": torch.from_numpy(rng.normal(size=N_WEIGHTS))})
    return lclr.LCLR(scorer, lclr.ILPLayer(**options))


def weights(model):
    return model.scorer.u.numpy(force=True).copy()


def label_losses(rows, loss, u, anchored_at):
    """Σℓ as a cvxpy expression in u, with each positive's structure its best at `anchored_at`."""
    slacks = [
        -row.x.scores(u)[row.x.scores(anchored_at).argmax()]
        if row.label
        else cp.max(row.x.scores(u))
        for row in rows
    ]
    return cp.sum(CVXPY_LOSSES[loss](cp.hstack(slacks)))


def true_objective(rows, loss, C, u):
    return u @ u / 2 + C * label_losses(rows, loss, cp.Constant(u), u).value


def minimum(losses_of):
    """The least value of ½‖u‖² + losses_of(u), and the u that has it."""
    u = cp.Variable(N_WEIGHTS)
    problem = cp.Problem(cp.Minimize(cp.sum_squares(u) / 2 + losses_of(u)))
    return problem.solve(cp.CLARABEL, tol_gap_abs=1e-10, tol_gap_rel=1e-10), u.value


def rounds(learner, model, data, loss, gold=None):
    """Train, and return each round's reported objective and its weights."""
    seen, loss = [], built_in(loss, Loss)()
    rng = np.random.default_rng(0)
    learner.start(TrainingProblem(model, LinearSpec(), data, loss, learner.C, rng, gold=gold))
    while len(seen) < learner.epochs and not learner.converged:
        for number in learner.steps():
            learner.step(number)
        seen.append((learner.measure().objective, weights(model)))
        learner.end_epoch(seen[-1][0])
    return seen
