"""From data to a run: two-stage first, then the learner, keeping its best epoch on dev data."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import dataclass
from itertools import compress

import numpy as np
import torch

from lclr_torch.data.rows import Pair, Row
from lclr_torch.data.splits import Splits
from lclr_torch.errors import LCLRError
from lclr_torch.losses import LOSSES
from lclr_torch.nn.layer import ILPLayer
from lclr_torch.nn.model import LCLR, TwoStage
from lclr_torch.reporting.events import Alignment, Epoch, Reporter
from lclr_torch.runs.explanation import alignment_of
from lclr_torch.runs.inference import Predictor
from lclr_torch.runs.run import Run, predictor_of
from lclr_torch.tasks.pairs import PairTask
from lclr_torch.tasks.task import Task
from lclr_torch.tasks.weights import GLOBAL, heuristic_scorer, zero_scorer
from lclr_torch.training.learner import Learner, Standing, standing_of
from lclr_torch.training.minibatches import Minibatches
from lclr_torch.training.two_stage import fit_two_stage

log = logging.getLogger(__name__)

_START_SCALE = 0.01
_PICTURED_PAIRS = 3


@dataclass(frozen=True, kw_only=True)
class Plan:
    """How to train."""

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
def fit(task: Task, splits: Splits, plan: Plan, layer: ILPLayer, reporter: Reporter) -> Run:
    rng, loss = np.random.default_rng(plan.seed), LOSSES[plan.loss]
    reporter.progress("features")
    rows = _with_both_labels(_feasible(task, task.prepare(splits.train, rng)), splits.train)
    data = Minibatches(rows, task.encode, batch_size=plan.batch_size, rng=rng)

    model, two_stage = LCLR(zero_scorer(task), layer), None
    if task.heuristic:
        reporter.progress("two-stage")
        two_stage = TwoStage(zero_scorer(task), heuristic_scorer(task), layer)
        fit_two_stage(two_stage, data, loss, C=plan.two_stage_C, rng=rng)
        model.scorer.load_state_dict(two_stage.scorer.state_dict())
    else:
        start = rng.normal(scale=_START_SCALE, size=len(model.scorer.u))
        model.scorer.load_state_dict({"u": torch.from_numpy(start)})

    if plan.learner is not None:
        watch = _Watch(task, model, splits.dev, reporter)
        watch.start(standing_of(model, data, loss, plan.learner.C))
        plan.learner.fit(model, data, loss, rng=rng, observer=watch)
        model.load_state_dict(watch.best_weights)
    elif two_stage is not None:
        watch = _Watch(task, model := two_stage, splits.dev, reporter)
        watch.epoch(standing_of(model, data, loss, plan.two_stage_C))
    else:
        raise LCLRError(f"two-stage needs a heuristic, and {type(task).__name__} has none")

    reporter.progress("testing")
    run = Run(task, model, two_stage, plan.loss, metrics={}, predictions={})
    _score(run, splits)
    run.metrics |= {
        "best_epoch": watch.best_epoch if plan.learner else None,
        "objective": watch.objectives,
        "solves": dict(layer.solves),
        "infeasible": {
            name: task.feasible([row.x for row in rows]).count(False)
            for name, rows in vars(splits).items()
        },
    }
    return run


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


def _score(run: Run, splits: Splits) -> None:
    predictor = predictor_of(run)
    for name, rows in (("test", splits.test), ("dev", splits.dev)):
        evaluation = predictor.evaluate(rows)
        run.metrics[name] = evaluation.metrics
        records = zip(predictor.predict(rows), evaluation.verdicts, strict=True)
        run.predictions[name] = [record | verdict for record, verdict in records]
    if run.two_stage is None or run.two_stage is run.model:
        run.metrics["two_stage"] = run.two_stage and run.metrics["test"]
    else:
        run.metrics["two_stage"] = Predictor(run.task, run.two_stage).evaluate(splits.test).metrics


class _Watch:
    """Observes a learner: scores each epoch on dev data, reports it, and keeps the best."""

    def __init__(self, task: Task, model: LCLR, dev: Sequence[Row], reporter: Reporter) -> None:
        self._predictor, self._dev, self._reporter = Predictor(task, model), dev, reporter
        self._alignments = _pictured(task, model, dev)
        self._solves, self._seconds = dict.fromkeys(model.layer.solves, 0), 0.0
        self._best_figure = -np.inf
        self.best_epoch, self.best_weights = 0, deepcopy(model.state_dict())
        self.objectives: list[float] = []

    def start(self, standing: Standing) -> None:
        self._report(standing)

    def step(self, done: int, total: int) -> None:
        self._reporter.progress("LCLR", done, total)

    def epoch(self, standing: Standing) -> None:
        self.objectives.append(standing.objective)
        figure = self._report(standing)
        if figure >= self._best_figure:  # a tie goes to the epoch that has trained longer
            self._best_figure, self.best_epoch = figure, len(self.objectives)
            self.best_weights = deepcopy(self._predictor.model.state_dict())

    def _report(self, standing: Standing) -> float:
        task, model = self._predictor.task, self._predictor.model
        dev, layer = self._predictor.evaluate(self._dev).metrics, model.layer
        if task.dev_metric not in dev:
            raise LCLRError(f"dev_metric is {task.dev_metric!r}, but the task gives {list(dev)}")
        u = model.scorer.u.numpy(force=True)
        weights = {block: u[span] for block, span in model.scorer.slices.items()}
        epoch = Epoch(
            number=len(self.objectives),
            objective=standing.objective,
            loss=standing.loss,
            dev=dev,
            solves={route: n - self._solves[route] for route, n in layer.solves.items()},
            solver_seconds=layer.seconds - self._seconds,
            weights=weights | {GLOBAL: u[model.scorer.global_slice.start :]},
            alignments=self._alignments,
        )
        self._solves, self._seconds = dict(layer.solves), layer.seconds
        self._reporter.epoch(epoch)
        return dev[task.dev_metric]


def _pictured(task: Task, model: LCLR, dev: Sequence[Row]) -> Callable[[], list[Alignment]]:
    """Draws a few dev pairs, and one mismatch of them."""
    if not isinstance(task, PairTask):
        return list
    pairs = [row.x for row in dev[:: max(len(dev) // _PICTURED_PAIRS, 1)][:_PICTURED_PAIRS]]
    mismatch = Pair(pairs[0].a, pairs[-1].b)
    with suppress(LCLRError):  # it is no row of the data, and may be past a limit
        task.check(mismatch)
        pairs += compress([mismatch], task.feasible([mismatch]))
    return lambda: [alignment_of(task, model, pair) for pair in pairs]
