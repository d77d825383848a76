"""From data to a run: two-stage first, then the learner, keeping its best epoch on dev data."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import compress

import numpy as np
import torch

from lclr_torch.data.rows import Row
from lclr_torch.data.splits import Splits
from lclr_torch.errors import LCLRError
from lclr_torch.losses import LOSSES
from lclr_torch.nn.layer import ILPLayer
from lclr_torch.nn.model import LCLR, TwoStage
from lclr_torch.nn.summed import SumModel
from lclr_torch.reporting.events import Reporter
from lclr_torch.runs.alignments import ALIGNMENT_F1, compare_alignments
from lclr_torch.runs.inference import Predictor
from lclr_torch.runs.run import Run, predictor_of
from lclr_torch.runs.watch import Watch
from lclr_torch.tasks.task import Task
from lclr_torch.tasks.weights import heuristic_scorer, zero_scorer
from lclr_torch.training.indirect import Indirect
from lclr_torch.training.learner import Learner, standing_of
from lclr_torch.training.minibatches import Minibatches
from lclr_torch.training.two_stage import fit_two_stage

log = logging.getLogger(__name__)

_START_SCALE = 0.01


@dataclass(frozen=True, kw_only=True)
class Plan:
    """How to train."""

    title: str  # what the closing table calls the result
    model: str
    learner: Learner | None  # None stops after two-stage
    loss: str
    two_stage_C: float
    batch_size: int
    seed: int


def check_splits(task: Task, splits: Splits) -> None:
    for rows in (splits.train, splits.dev, splits.test):
        task.check_labels(rows)
    task.check_all([*splits.train, *splits.dev, *splits.test])


@contextmanager
def _one_torch_thread() -> Iterator[None]:
    """Linear models' tensors are small: more threads only spin, and change how sums round."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@_one_torch_thread()
def fit(
    task: Task, splits: Splits, aligned: Splits, plan: Plan, layer: ILPLayer, reporter: Reporter
) -> Run:
    """`aligned` holds the gold alignments. Only the indirect learner trains or chooses by them."""
    rng, loss = np.random.default_rng(plan.seed), LOSSES[plan.loss]
    indirect = isinstance(plan.learner, Indirect)
    reporter.progress("features")
    rows = _with_both_labels(_feasible(task, task.prepare(splits.train, rng)), splits.train)
    gold = _feasible(task, aligned.train) if indirect and aligned.train else ()
    data = Minibatches(rows, task.encode, batch_size=plan.batch_size, rng=rng, gold_only=gold)

    two_stage = None
    if task.heuristic:
        reporter.progress("two-stage")
        two_stage = TwoStage(zero_scorer(task), heuristic_scorer(task), layer)
        fit_two_stage(two_stage, data, loss, C=plan.two_stage_C, rng=rng)
    model = _first_model(task, plan, two_stage, layer, rng)

    metric = ALIGNMENT_F1 if indirect and aligned.dev else task.dev_metric
    watch = Watch(Predictor(task, model), splits.dev, aligned.dev, reporter, metric=metric)
    if plan.learner is None:
        watch.epoch(standing_of(model, data, loss, plan.two_stage_C))
    else:
        if not indirect:  # which has its own start, and a further term in its objective
            watch.start(standing_of(model, data, loss, plan.learner.C))
        plan.learner.fit(model, data, loss, rng=rng, observer=watch)
        model.load_state_dict(watch.best_weights)

    reporter.progress("testing")
    run = Run(task, model, two_stage, plan.loss, metrics={}, predictions={})
    _score(run, splits, aligned)
    run.metrics |= {
        "dev_metric": metric,
        "best_epoch": watch.best_epoch if plan.learner else None,
        "objective": watch.objectives,
        "solves": dict(layer.solves),
        "infeasible": {
            name: task.feasible([row.x for row in rows]).count(False)
            for name, rows in vars(splits).items()
        },
    }
    return run


def _first_model(
    task: Task, plan: Plan, two_stage: TwoStage | None, layer: ILPLayer, rng: np.random.Generator
) -> LCLR:
    if plan.learner is None:
        if two_stage is None:
            raise LCLRError(f"two-stage needs a heuristic, and {type(task).__name__} has none")
        return two_stage
    scorer = zero_scorer(task)
    if two_stage is None:
        start = rng.normal(scale=_START_SCALE, size=len(scorer.u))
        scorer.load_state_dict({"u": torch.from_numpy(start)})
    else:
        scorer.load_state_dict(two_stage.scorer.state_dict())
    if plan.model == "sum":
        return SumModel(scorer, zero_scorer(task), layer)
    return LCLR(scorer, layer)


def _feasible(task: Task, rows: Sequence[Row]) -> Sequence[Row]:
    """A row with no structure is a no whatever the weights, so it has nothing to teach."""
    kept = list(compress(rows, task.feasible([row.x for row in rows])))
    if not kept:
        raise LCLRError("the constraints leave no training row a structure")
    if len(kept) < len(rows):
        log.info("%d training rows have no structure, and are left out", len(rows) - len(kept))
    return kept


def _with_both_labels(rows: Sequence[Row], given: Sequence[Row]) -> Sequence[Row]:
    if len({row.label for row in rows}) < 2:
        raise LCLRError(
            f"{given[0].origin} onwards: every training label is "
            f"{'yes' if rows[0].label else 'no'}, and training needs both"
        )
    return rows


def _score(run: Run, splits: Splits, aligned: Splits) -> None:
    predictor = predictor_of(run)
    for name in ("test", "dev"):
        rows, links = getattr(splits, name), compare_alignments(predictor, getattr(aligned, name))
        evaluation = predictor.evaluate(rows)
        run.metrics[name] = evaluation.metrics | links.metrics
        records = zip(predictor.predict(rows), evaluation.verdicts, strict=True)
        run.predictions[name] = [record | verdict for record, verdict in records]
        if name == "test" and links.records:
            run.predictions["alignments"] = links.records
    if run.two_stage is None or run.two_stage is run.model:
        run.metrics["two_stage"] = run.two_stage and run.metrics["test"]
    else:
        baseline = Predictor(run.task, run.two_stage)
        run.metrics["two_stage"] = baseline.evaluate(splits.test).metrics
        run.metrics["two_stage"] |= compare_alignments(baseline, aligned.test).metrics
