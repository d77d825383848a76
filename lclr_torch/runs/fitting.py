"""From data to a run: two-stage first, then the learner, keeping its best epoch on dev data."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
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
from lclr_torch.runs.alignments import ALIGNMENT_F1
from lclr_torch.runs.checkpoints import Checkpoints
from lclr_torch.runs.inference import Predictor
from lclr_torch.runs.networks import Network, check_lengths
from lclr_torch.runs.run import Run
from lclr_torch.runs.testing import score_run
from lclr_torch.runs.watch import Watch
from lclr_torch.tasks.task import Score, Task, keep_revision, revision_of
from lclr_torch.tasks.weights import heuristic_scorer, zero_scorer
from lclr_torch.training.indirect import Indirect
from lclr_torch.training.learner import Learner, Observer, State, standing_of
from lclr_torch.training.minibatches import Minibatches
from lclr_torch.training.team import Team
from lclr_torch.training.two_stage import fit_two_stage

log = logging.getLogger(__name__)

_START_SCALE = 0.01
_FEWEST_STEPS = 20  # in an epoch, unless the batch size is given


@dataclass(frozen=True, kw_only=True)
class Plan:
    """How to train."""

    title: str  # what the closing table calls the result
    model: str
    network: Network | None
    learner: Learner | None  # None stops after two-stage
    loss: str
    two_stage_C: float
    batch_size: int | None
    usual_batch_size: int
    seed: int
    device: torch.device
    precision: torch.dtype
    team: Team


def check_splits(task: Task, splits: Splits) -> None:
    for rows in (splits.train, splits.dev, splits.test):
        task.check_labels(rows)
    task.check_all([*splits.train, *splits.dev, *splits.test])


def fit(
    task: Task,
    splits: Splits,
    aligned: Splits,
    plan: Plan,
    layer: ILPLayer,
    reporter: Reporter,
    checkpoints: Checkpoints,
) -> Run | None:
    """Train, going on from a checkpoint if there is one. Only the team's leader gets the run.

    Args:
        aligned: the gold alignments. Only the indirect learner trains or chooses by them.
    """
    with _own_torch_state(plan):
        rng, team, loss = np.random.default_rng(plan.seed), plan.team, LOSSES[plan.loss]
        indirect = isinstance(plan.learner, Indirect)
        if saved := team.decided(checkpoints.read):
            keep_revision(task, saved)
        reporter.progress("features")
        data = _minibatches(task, splits.train, aligned.train if indirect else (), plan, rng)
        for rows in (splits.dev, splits.test):
            task.check_fit(rows)
        reporter.progress("two-stage")
        two_stage = _two_stage(task, data, plan, layer, rng, saved)
        model = _first_model(task, splits, plan, two_stage, layer, rng)
        if saved:
            model.load_state_dict(saved["model"])
            rng.bit_generator.state = saved["rng"]

        def save(watched: State) -> None:
            start = two_stage and two_stage.scorer.state_dict()
            state = {"model": model.state_dict(), "two_stage": start, **revision_of(task)}
            checkpoints.write(state | {"rng": rng.bit_generator.state} | watched)

        metric = ALIGNMENT_F1 if indirect and aligned.dev else task.dev_metric
        watch = Watch(
            Predictor(task, model),
            splits.dev,
            aligned.dev,
            reporter,
            metric,
            checkpoints.is_due,
            save,
        )
        observer = watch if team.leads else Observer()
        if saved:
            watch.restore(saved["watch"])
            observer.resumed = saved["learner"]
        if plan.learner is None:
            observer.epoch(1, standing_of(model, data, loss, plan.two_stage_C))
        else:
            if not (saved or indirect or plan.network):  # the last two have other objectives
                observer.epoch(0, standing_of(model, data, loss, plan.learner.C))
            plan.learner.fit(model, data, loss, rng=rng, observer=observer)
            model.load_state_dict(watch.best_weights)
        layer.solves = {route: round(team.total(n)) for route, n in layer.solves.items()}
        if not team.leads:
            return None

        reporter.progress("testing")
        run = Run(task, model, two_stage, plan.loss, {}, {}, network=plan.network)
        score_run(run, splits, aligned)
        run.metrics |= {
            "dev_metric": metric,
            "best_epoch": watch.best_epoch if plan.learner else None,
            "objective": watch.objectives,
        }
        return run


@contextmanager
def _own_torch_state(plan: Plan) -> Iterator[None]:
    """Seeded, and the caller's own random numbers and threads are as before in the end."""
    threads = torch.get_num_threads()
    with torch.random.fork_rng(devices=[plan.device] * (plan.device.type == "cuda")):
        torch.manual_seed(plan.seed)
        # Linear models' tensors are small: more threads only spin, and change how sums round.
        torch.set_num_threads(threads if plan.network else 1)
        try:
            yield
        finally:
            torch.set_num_threads(threads)


def _minibatches(
    task: Task, given: Sequence[Row], gold: Sequence[Row], plan: Plan, rng: np.random.Generator
) -> Minibatches:
    rows = _feasible(task, task.prepare(given, rng))
    if len({row.label for row in rows}) < 2:
        raise LCLRError(
            f"{given[0].origin} onwards: every training label is "
            f"{'yes' if rows[0].label else 'no'}, and training needs both"
        )
    return Minibatches(
        rows,
        task.encode,
        batch_size=plan.batch_size or min(plan.usual_batch_size, -(-len(rows) // _FEWEST_STEPS)),
        rng=rng,
        gold_only=_feasible(task, gold) if gold else (),
        mine=partial(_mined, task, rows) if task.mines else None,
        team=plan.team,
    )


def _mined(task: Task, rows: Sequence[Row], model: LCLR, rng: np.random.Generator) -> Sequence[Row]:
    return task.mine(rows, Score(task, model), rng)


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
) -> TwoStage | None:
    if not task.heuristic:
        return None
    model = TwoStage(zero_scorer(task), heuristic_scorer(task), layer)
    if saved:
        model.scorer.load_state_dict(saved["two_stage"])
    else:
        fit_two_stage(model, data, LOSSES[plan.loss], C=plan.two_stage_C, rng=rng)
    return model


def _first_model(
    task: Task,
    splits: Splits,
    plan: Plan,
    two_stage: TwoStage | None,
    layer: ILPLayer,
    rng: np.random.Generator,
) -> LCLR:
    if plan.network is not None:
        network = plan.network.start(task, layer, splits.train, plan.device)
        network.scorer.reader.precision = plan.precision
        check_lengths(task, network, [*splits.train, *splits.dev, *splits.test])
        return network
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
