"""From data to a run: the model's start, then the driver, then the held-out scores."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress

import numpy as np
import torch

from lclr_torch.data.rows import Row, naming
from lclr_torch.data.splits import Splits
from lclr_torch.errors import LCLRError
from lclr_torch.learning.distributed import ProcessGroup
from lclr_torch.learning.driver import Driver
from lclr_torch.learning.groups import check_groups, group_numbers
from lclr_torch.learning.learners.learner import Learner, State
from lclr_torch.learning.learners.two_stage import TwoStageLearner
from lclr_torch.learning.losses.loss import Loss
from lclr_torch.learning.minibatches import Minibatches
from lclr_torch.learning.model import ARGMAX_BIAS, LCLR
from lclr_torch.learning.models.spec import ModelSpec, Setup
from lclr_torch.learning.models.two_stage import TwoStageSpec
from lclr_torch.learning.problem import Mine, TrainingProblem
from lclr_torch.learning.task import Task, keep_revision, revision_of, with_labels
from lclr_torch.learning.temperature import temperatures
from lclr_torch.nn.layer import ILPLayer
from lclr_torch.pairs.gold import as_structures
from lclr_torch.reporting.events import Reporter
from lclr_torch.runs.answers import with_agreeing
from lclr_torch.runs.checkpoints import Checkpoints
from lclr_torch.runs.evaluation import score_run
from lclr_torch.runs.inference import Predictor
from lclr_torch.runs.run import Run, predictor_of
from lclr_torch.runs.validation import DevSet
from lclr_torch.support.discovery import stable_name

log = logging.getLogger(__name__)

_FEWEST_STEPS = 20  # in an epoch, unless the batch size is given


@dataclass(frozen=True, kw_only=True)
class Plan:
    """How to train."""

    spec: ModelSpec
    learner: Learner
    loss: Loss
    two_stage_C: float
    temperature: float | None
    final_temperature: float | None
    batch_size: int | None
    usual_batch_size: int
    seed: int
    device: torch.device
    precision: torch.dtype
    group: ProcessGroup


def checked(task: Task, splits: Splits) -> tuple[Task, Splits]:
    """Refuse any row that cannot be used, and complete the kind of label from the training rows."""
    for rows in vars(splits).values():
        task.check_labels(rows)
    try:
        kind = task.label_kind.fitted([row.label for row in splits.train])
    except LCLRError as error:
        raise LCLRError(f"{splits.train[0].origin} onwards: {error}") from error
    if kind is not task.label_kind:
        task = with_labels(task, kind)
        splits = Splits(*([_relabelled(task, r) for r in rows] for rows in vars(splits).values()))
    task.check_all([*splits.train, *splits.dev, *splits.test])
    return task, splits


def fit(
    task: Task,
    splits: Splits,
    aligned: Splits,
    plan: Plan,
    layer: ILPLayer,
    reporter: Reporter,
    checkpoints: Checkpoints,
) -> Run | None:
    """Train, going on from a checkpoint if there is one. Only rank 0 gets the run.

    Args:
        aligned: the gold alignments. Only a learner that `uses_gold` trains or chooses by them.
    """
    spec, learner, group = plan.spec, plan.learner, plan.group
    with _own_torch_state(plan):
        rng = np.random.default_rng(plan.seed)
        if saved := group.on_rank_zero(checkpoints.read):
            keep_revision(task, saved)
            layer._use_diagrams(saved.get("diagrams", False))
        reporter.progress("features")
        rows = with_agreeing(task, _training_rows(task, splits.train, rng), layer)
        gold = as_structures(task, aligned.train) if learner.uses_gold else ()
        data = _minibatches(task, rows, gold, plan, rng)
        for held_out in (splits.dev, splits.test):
            task.check_fit(held_out)
            with_agreeing(task, held_out, layer)

        reporter.progress("starting")
        setup = Setup(
            task=task,
            rows=splits.train,
            layer=layer,
            rng=rng,
            device=plan.device,
            precision=plan.precision,
            fit_two_stage=partial(_two_stage, task, data, plan, layer, rng, saved),
        )
        model, two_stage = spec.start(setup)
        spec.check_rows(task, model, [*splits.train, *splits.dev, *splits.test])
        data.finish_with(model.anchored)

        dev = DevSet(Predictor(task, model, spec), splits.dev, aligned.dev, learner.uses_gold)
        C = learner.C if spec.is_regularised else 1.0
        mine = _miner(task, spec, learner, rows)
        problem = TrainingProblem(model, spec, data, plan.loss, C, rng, mine)
        each = temperatures(problem, plan.temperature, plan.final_temperature, learner.epochs)
        lacks_bias = any(each) or (plan.loss.within_groups and model is not two_stage)
        if lacks_bias and not task.label_kind.is_answer:
            model.register_buffer(ARGMAX_BIAS, torch.zeros(task.label_kind.shape))
        start = {"two_stage": two_stage and two_stage.scorer.state_dict(), **revision_of(task)}
        start["diagrams"] = layer.solver.diagrams
        results = Driver(learner, problem, dev, reporter, checkpoints, each, start).run(saved)
        spec.finish(model)
        layer.solves = {route: round(group.all_sum(n)) for route, n in layer.solves.items()}
        if not group.is_rank_zero:
            return None

        reporter.progress("testing")
        loss, probabilities = stable_name(type(plan.loss)), plan.loss.is_log_likelihood
        run = Run(task, model, two_stage, loss, {}, {}, spec, probabilities)
        score_run(run, splits, aligned)
        task._finish(predictor_of(run).score)
        run.metrics |= {
            "dev_metric": dev.deciding_metric(run.metrics["dev"]),
            "best_epoch": None if model is two_stage else results.best_epoch,
            "objective": results.objectives,
        }
        return run


@contextmanager
def _own_torch_state(plan: Plan) -> Iterator[None]:
    """Seeded, and the caller's own random numbers and threads are as before in the end."""
    threads = torch.get_num_threads()
    with torch.random.fork_rng(devices=[plan.device] * (plan.device.type == "cuda")):
        torch.manual_seed(plan.seed)
        # On small tensors more threads only spin, and change how sums round.
        torch.set_num_threads(threads if plan.spec.uses_device else 1)
        try:
            yield
        finally:
            torch.set_num_threads(threads)


def _relabelled(task: Task, row: Row) -> Row:
    with naming(row):
        return replace(row, label=task.label_kind.label_of(row.label))


def _training_rows(task: Task, given: Sequence[Row], rng: np.random.Generator) -> Sequence[Row]:
    rows = _feasible(task, task.prepare(given, rng))
    if not task.label_kind.is_answer and all(row.label == rows[0].label for row in rows):
        raise LCLRError(
            f"{given[0].origin} onwards: every training label is "
            f"{task.label_kind.describe(rows[0].label)}, and training needs "
            f"{'both' if task.label_kind.is_yes_no else 'others too'}"
        )
    return rows


def _minibatches(
    task: Task, rows: Sequence[Row], gold: Sequence[Row], plan: Plan, rng: np.random.Generator
) -> Minibatches:
    if plan.loss.within_groups:
        check_groups(task, rows)
    return Minibatches(
        rows,
        task.encode,
        batch_size=plan.batch_size or min(plan.usual_batch_size, -(-len(rows) // _FEWEST_STEPS)),
        rng=rng,
        label_kind=task.label_kind,
        gold_only=_feasible(task, gold) if gold else (),
        group=plan.group,
        sets_of=partial(group_numbers, task) if plan.loss.within_groups else None,
    )


def _miner(task: Task, spec: ModelSpec, learner: Learner, rows: Sequence[Row]) -> Mine | None:
    def mine(model: LCLR, rng: np.random.Generator) -> Sequence[Row]:
        mined = task.mine(rows, Predictor(task, model, spec).score, rng)
        return with_agreeing(task, mined, model.layer)

    return mine if task.mines and learner.allows_mining else None


def _feasible(task: Task, rows: Sequence[Row]) -> Sequence[Row]:
    """A row with no structure is a no whatever the weights, so it has nothing to teach."""
    kept = list(compress(rows, task.feasible([row.x for row in rows])))
    if not kept:
        raise LCLRError("the constraints leave no training row a structure")
    if len(kept) < len(rows):
        log.info("%d training rows have no structure, and are left out", len(rows) - len(kept))
    return kept


def _two_stage(
    task: Task,
    data: Minibatches,
    plan: Plan,
    layer: ILPLayer,
    rng: np.random.Generator,
    saved: State | None,
) -> LCLR:
    """The baseline is one step of its learner, and so needs no driver."""
    spec, learner = TwoStageSpec(), TwoStageLearner(C=plan.two_stage_C)
    model = spec.build(task, layer)
    if saved:
        model.scorer.load_state_dict(saved["two_stage"])
    else:
        mine = _miner(task, spec, plan.learner, data.rows)
        learner.start(TrainingProblem(model, spec, data, plan.loss, learner.C, rng, mine))
        learner.step(0)
    return model
