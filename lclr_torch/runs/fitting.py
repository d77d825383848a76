"""From data to a run: the checks, the model's start, the driver, and the held-out scores."""

import logging
from collections.abc import Hashable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from copy import copy
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch

from lclr_torch.data.rows import Row, labelled, naming
from lclr_torch.data.splits import Splits
from lclr_torch.errors import LCLRError
from lclr_torch.learning.driver import Driver
from lclr_torch.learning.labels.no_labels import NoLabels
from lclr_torch.learning.learners.learner import Learner, State
from lclr_torch.learning.learners.two_stage import TwoStageLearner
from lclr_torch.learning.losses.gold_loss import GoldLoss
from lclr_torch.learning.losses.loss import Loss
from lclr_torch.learning.minibatches import Minibatches
from lclr_torch.learning.model import LCLR
from lclr_torch.learning.models.spec import ModelSpec, Setup
from lclr_torch.learning.models.two_stage import TwoStageSpec
from lclr_torch.learning.problem import Term, TrainingProblem
from lclr_torch.learning.restarts import restart
from lclr_torch.learning.task import Task, with_labels
from lclr_torch.learning.temperature import centre, temperatures
from lclr_torch.nn.layer import ILPLayer
from lclr_torch.reporting.events import Reporter
from lclr_torch.runs.checkpoints import Checkpoints
from lclr_torch.runs.evaluation import HeldOut
from lclr_torch.runs.gold import NO_GOLD, Gold
from lclr_torch.runs.options import Options, check_together
from lclr_torch.runs.run import Run, predictor_for, run_class
from lclr_torch.runs.supervision import (
    check_held_out,
    feasible,
    gives_probabilities,
    gold_rows,
    gold_term,
)
from lclr_torch.support.discovery import stable_name

log = logging.getLogger(__name__)

_FEWEST_STEPS = 20  # in an epoch, unless the batch size is given


def fit(
    task: Task,
    data: Splits,
    model: ModelSpec,
    loss: Loss,
    learner: Learner,
    options: Options | None = None,
    *,
    gold: Gold = NO_GOLD,
    layer: ILPLayer | None = None,
    reporter: Reporter | None = None,
    checkpoints: Checkpoints | None = None,
) -> Run | None:
    """Train, going on from a checkpoint if there is one. Only rank 0 gets the run.

    The reporter starts once every row has passed its checks, so a refused job writes nothing.

    Args:
        gold: rows with known structures beside the data, whose own rows may have gold too.
    """
    options, reporter = options or Options(), reporter or Reporter()
    check_together(task, model, loss, learner, options)
    spec = learner.spec_for(model)
    task, data = checked(spec.task_for(task), data)
    if not isinstance(task.label_kind, loss.label_kinds):  # the rows turned out to have only gold
        loss = GoldLoss()
    reporter.start(data)
    # A learner keeps its progress, so a copy trains, and the caller's can be used again.
    training = _Training(task, spec, loss, copy(learner), options, layer or ILPLayer())
    with _seeded_torch(options, many_threads=spec.uses_device):
        return training.run(data, gold, reporter, checkpoints or Checkpoints(None))


def checked(task: Task, data: Splits) -> tuple[Task, Splits]:
    """Refuse any row that cannot be used, and complete the kind of label from the training rows."""
    for rows in vars(data).values():
        task.check_labels(rows)
    every_row = [*data.train, *data.dev, *data.test]
    has_only_gold = all(row.label is None and row.gold is not None for row in every_row)
    if has_only_gold and task.label_kind.from_score:
        log.info("no row has a label, so the structure is the whole output, as under labels=none")
        task = with_labels(task, NoLabels())
    with _naming_all(data.train):
        kind = task.label_kind.fitted([row.label for row in labelled(data.train)])
    if kind is not task.label_kind:
        task = with_labels(task, kind)
        data = Splits(*([_relabelled(task, row) for row in rows] for rows in vars(data).values()))
    task.check_rows(every_row)
    return task, data


@dataclass
class _Training:
    task: Task
    spec: ModelSpec
    loss: Loss
    learner: Learner
    options: Options
    layer: ILPLayer

    def __post_init__(self) -> None:
        self.rng = np.random.default_rng(self.options.seed)

    def run(
        self, data: Splits, gold: Gold, reporter: Reporter, checkpoints: Checkpoints
    ) -> Run | None:
        task, spec, learner, group = self.task, self.spec, self.learner, self.options.group
        saved = group.on_rank_zero(checkpoints.read)
        reporter.progress("features")
        rows = feasible(task, task.prepare(data.train, self.rng))
        batches = self._minibatches(data.train, rows)
        known = self._gold_term(batches, rows, gold)
        check_held_out(task, [*data.dev, *data.test], self.layer)

        reporter.progress("starting")
        setup = self._setup(data.train, batches, saved)
        model, two_stage, draws = spec.start(setup)
        if two_stage is not None:
            two_stage.ties = self.options.two_stage_ties  # type: ignore[assignment]
        run = run_class(task)(task=task, model=model, spec=spec, two_stage=two_stage)
        run.loss = stable_name(type(self.loss))
        spec.check_rows(task, model, [*data.train, *gold.train] if known else data.train)
        run.predictor.check(data.dev)
        run.predictor.check(data.test)

        C = learner.C if spec.is_regularised else 1.0
        problem = replace(self._problem(model, spec, batches, C), gold=known)
        for term in problem.terms:
            term.data.finish_with(model.anchored)
        first, last = self.options.temperature, self.options.final_temperature
        schedule = temperatures(problem, first, last, learner.epochs)
        run.probabilities = gives_probabilities(task, problem)
        if draws and not saved:
            self._choose_start(problem, setup, self.options.starts or draws, schedule[0])
        # Epochs compare only by one metric, so a job goes on with the one that it began with.
        start: State = {"smooths": saved["smooths"] if saved else True}
        if two_stage is not None:
            start["two_stage"] = two_stage.scorer.state_dict()
        held_out = HeldOut(run, data, gold, by_gold=known is not None, smooths=start["smooths"])
        driver = Driver(learner, problem, held_out, reporter, checkpoints, schedule, start)
        results = driver.run(saved)
        spec.finish(model)
        solves = self.layer.solves
        self.layer.solves = {route: round(group.all_sum(n)) for route, n in solves.items()}
        if not group.is_rank_zero:
            return None

        reporter.progress("testing")
        held_out.record_results()
        reporter.kept(results.best_epoch, held_out.pictures)
        run.metrics["learner"] = spec.title or learner.title
        run.metrics["best_epoch"] = None if model is two_stage else results.best_epoch
        run.metrics["objective"] = results.objectives
        run.finish()
        return run

    def _minibatches(self, given: Sequence[Row], prepared: Sequence[Row]) -> Minibatches:
        """Of the rows that have a label."""
        task, options, kind = self.task, self.options, self.task.label_kind
        if rows := labelled(prepared):
            with _naming_all(given):
                kind.check_training([row.label for row in rows])
            if self.loss.within_groups:
                _check_groups(task, rows)
        largest = -(-len(prepared) // _FEWEST_STEPS)
        return Minibatches(
            kind.with_agreeing(task, rows, self.layer),
            task.encode,
            batch_size=options.batch_size or min(options.usual_batch_size, largest),
            rng=self.rng,
            label_kind=kind,
            group=options.group,
            cost=task.capabilities.cost,
            sets_of=partial(_group_numbers, task) if self.loss.within_groups else None,
        )

    def _gold_term(self, batches: Minibatches, rows: Sequence[Row], beside: Gold) -> Term | None:
        task, given = self.task, []
        if self.learner.gold_weight and self.spec.has_structure:
            given = gold_rows(task, batches, rows, self.options.seed)
            given += feasible(task, beside.training_rows()) if beside.train else ()
        elif batches and (count := len(rows) - batches.n_examples):
            log.info("%d training rows have only gold, which is not trained on", count)
        return gold_term(task, self.learner, batches, given, self.layer)

    def _setup(self, rows: Sequence[Row], batches: Minibatches, saved: State | None) -> Setup:
        return Setup(
            task=self.task,
            rows=rows,
            layer=self.layer,
            rng=self.rng,
            device=self.options.device,
            precision=self.options.precision,
            fit_two_stage=partial(self._two_stage, batches, saved) if batches else None,
        )

    def _choose_start(
        self, problem: TrainingProblem, setup: Setup, starts: int, temperature: float
    ) -> None:
        """For labels that are predicted from f(x). Gold, like an answer, shows the right parts."""
        if problem.data and self.task.label_kind.from_score:
            centre(problem, temperature)
            if problem.gold is None and starts > 1:
                others = (self.spec.start(setup).model for _ in range(starts - 1))
                restart(problem, others, self.learner, temperature)

    def _two_stage(self, batches: Minibatches, saved: State | None) -> LCLR:
        """The baseline is one step of its learner, and so needs no driver."""
        spec, learner = TwoStageSpec(), TwoStageLearner(C=self.options.two_stage_C)
        model = spec.build(self.task, self.layer)
        model.ties = self.options.two_stage_ties  # type: ignore[assignment]
        if saved:
            model.scorer.load_state_dict(saved["two_stage"])
        else:
            learner.start(self._problem(model, spec, batches, learner.C))
            learner.step(0)
        return model

    def _problem(
        self, model: LCLR, spec: ModelSpec, batches: Minibatches, C: float
    ) -> TrainingProblem:
        mine = partial(self._mined, spec, batches.rows) if self.task.capabilities.mines else None
        return TrainingProblem(model, spec, batches, self.loss, C, self.rng, mine)

    def _mined(
        self, spec: ModelSpec, rows: Sequence[Row], model: LCLR, rng: np.random.Generator
    ) -> Sequence[Row]:
        mined = self.task.mine(rows, predictor_for(self.task, model, spec), rng)
        return self.task.label_kind.with_agreeing(self.task, mined, model.layer)


@contextmanager
def _seeded_torch(options: Options, *, many_threads: bool) -> Iterator[None]:
    """The caller's own random numbers and threads are as before in the end."""
    threads = torch.get_num_threads()
    gpus = [options.device] if options.device.type == "cuda" else []
    with torch.random.fork_rng(devices=gpus):
        torch.manual_seed(options.seed)
        # On small tensors more threads only spin, and change how sums round.
        torch.set_num_threads(threads if many_threads else 1)
        try:
            yield
        finally:
            torch.set_num_threads(threads)


def _naming_all(rows: Sequence[Row]) -> AbstractContextManager[None]:
    return naming(replace(rows[0], origin=f"{rows[0].origin} onwards"))


def _relabelled(task: Task, row: Row) -> Row:
    with naming(row):
        return row if row.label is None else replace(row, label=task.label_kind.label_of(row.label))


def _group_numbers(task: Task, rows: Sequence[Row]) -> np.ndarray:
    """For each row, the number of its group, from 0 in the order of appearance."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(task.group_of(row), len(numbers)) for row in rows])


def _check_groups(task: Task, rows: Sequence[Row]) -> None:
    for row in rows:
        if task.group_of(row) is None:
            raise LCLRError(
                f"{row.origin}: the loss compares the rows of a group, and this row has none; "
                "give the data a column named group"
            )
    groups, yes = _group_numbers(task, rows), np.array([row.label for row in rows])
    if not np.isin(groups[yes], groups[~yes]).any():
        raise LCLRError(
            f"{rows[0].origin} onwards: the loss compares each yes with the noes of its group, and "
            "no yes has any. Add a column named group, or use another loss"
        )
