"""What a job learns from: its rows' labels, and gold from its rows, its examples or beside them."""

import logging
from collections.abc import Sequence
from itertools import compress

import numpy as np

from lclr_torch.data.rows import Row, chunks, labelled
from lclr_torch.errors import LCLRError, UnsupportedError
from lclr_torch.learning.examples import batch_of
from lclr_torch.learning.gold import needed_gold_of, with_known_gold
from lclr_torch.learning.learners.learner import Learner
from lclr_torch.learning.losses.gold_loss import GoldLoss
from lclr_torch.learning.losses.loss import Loss
from lclr_torch.learning.minibatches import Minibatches
from lclr_torch.learning.problem import Term, TrainingProblem
from lclr_torch.learning.task import Task, rests_on_gold
from lclr_torch.learning.temperature import why_no_sum
from lclr_torch.nn.layer import ILPLayer
from lclr_torch.support.discovery import stable_name

log = logging.getLogger(__name__)


def feasible(task: Task, rows: Sequence[Row]) -> Sequence[Row]:
    """A row with no structure is a no whatever the weights, so it has nothing to teach."""
    kept = list(compress(rows, task.feasible([row.x for row in rows])))
    if not kept:
        raise LCLRError("the constraints leave no training row a structure")
    if len(kept) < len(rows):
        log.info("%d training rows have no structure, and are left out", len(rows) - len(kept))
    return kept


def check_held_out(task: Task, rows: Sequence[Row], layer: ILPLayer) -> None:
    """Refuse a label or gold that does not fit its space now, and not once training has ended."""
    task.label_kind.with_agreeing(task, labelled(rows), layer)
    unchecked = (row for row in rows if row.gold is not None or rests_on_gold(task, row))
    for some in chunks(unchecked) if task.capabilities.carries_gold else ():
        needed_gold_of(task, some, batch_of(some, task.encode))


def gold_rows(task: Task, batches: Minibatches, rows: Sequence[Row], seed: int) -> list[Row]:
    """Those of `rows` that may have gold, in a random order. `batches` has the labelled ones."""
    if not task.capabilities.carries_gold:
        return []
    others = [row for row in rows if row.label is None]
    shuffled = np.random.default_rng(seed).permutation(len(others))
    return [*batches.rows_with_gold(), *(others[k] for k in shuffled)]


def gold_term(
    task: Task, learner: Learner, batches: Minibatches, rows: Sequence[Row], layer: ILPLayer
) -> Term | None:
    """What the gold of these rows adds to the objective; None if they have none."""
    data = batches.of(with_known_gold(task, rows, layer))
    _check_enough(task, learner, has_labels=bool(batches), has_gold=bool(data))
    if not data:
        return None
    if learner.needs_gold:  # such a learner has its own loss for it
        return Term(data, GoldLoss(by_sum=False), learner.gold_weight)
    by_sum = _can_sum(task, data, GoldLoss())
    name = "conditional log loss" if by_sum else "structured hinge"
    log.info("training on the gold of %d rows, by the %s", data.n_examples, name)
    return Term(data, GoldLoss(by_sum), learner.gold_weight)


def gives_probabilities(task: Task, problem: TrainingProblem) -> bool:
    """A prediction that follows from h needs a distribution, and it is slow to fail to find one."""
    if task.label_kind.from_score or not problem.loss.is_log_likelihood:
        return problem.loss.is_log_likelihood
    data, loss, _ = problem.terms[0]
    return _can_sum(task, data, loss)


def _can_sum(task: Task, data: Minibatches, loss: Loss) -> bool:
    return task.capabilities.can_sum and not why_no_sum(data, loss)


def _check_enough(task: Task, learner: Learner, *, has_labels: bool, has_gold: bool) -> None:
    if learner.needs_gold and not has_gold:
        raise UnsupportedError(
            f"trainer={stable_name(type(learner))} needs gold structures, and no example has one. "
            "Give the rows a field `gold` or, for two texts, give alignments=files"
        )
    if not (has_labels or has_gold):
        raise LCLRError(
            "there are no labels to train on, and gold needs trainer=indirect, or "
            "trainer=subgradient with a trainer.gold_weight above 0"
        )
    if not has_labels and task.label_kind.from_score:
        log.warning("no training row has a label, so only the structures are learnt")
