"""One training job: a composed config becomes plain objects, and they become a saved run."""

import logging
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, nullcontext
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any, cast

from hydra.utils import instantiate
from omegaconf import DictConfig, OmegaConf

from lclr_torch.app.corpora import data_splits
from lclr_torch.app.folder import RunFolder
from lclr_torch.app.gold import gold_splits, without_test_pairs
from lclr_torch.app.locks import FolderLock
from lclr_torch.app.plan import plan_of
from lclr_torch.app.schema import Config, DataConfig
from lclr_torch.data.readers import ReadOptions
from lclr_torch.errors import LCLRError
from lclr_torch.nn.layer import ILPLayer
from lclr_torch.reporting.dashboard import Dashboard
from lclr_torch.reporting.events import Reporter, Reporters
from lclr_torch.reporting.history import History
from lclr_torch.reporting.terminal import Terminal
from lclr_torch.runs.checkpoints import Checkpoints
from lclr_torch.runs.fitting import check_splits, fit
from lclr_torch.runs.run import Run
from lclr_torch.runs.storage import load, save
from lclr_torch.signals import stopping_on_sigterm
from lclr_torch.tasks.task import Task
from lclr_torch.training.team import Team, assembled, launched_as

log = logging.getLogger(__name__)


def run_job(
    composed: DictConfig,
    lock: FolderLock,
    overrides: Sequence[str],
    *,
    task: Task | None = None,
    data: Any = None,
) -> Run | None:
    """Check all that can be checked, then train in the lock's folder. Only rank 0 gets the run."""
    team, folder = launched_as(), RunFolder(lock, _settings(composed, data), overrides)
    with stopping_on_sigterm(), assembled(team):
        finished = team.decided(folder.claim)
        with folder.recorded() if team.leads and not finished else nullcontext():
            config = cast(Config, OmegaConf.to_object(composed))
            task = task or _instantiated(composed.task)
            if finished:
                return _reopened(folder, task) if team.leads else None
            return _train(config, folder, task, data, team)


def _settings(composed: DictConfig, data: Any) -> dict[str, Any]:
    settings = cast(dict, OmegaConf.to_container(composed, resolve=True))
    if data is not None:
        settings["data"] = {f.name: settings["data"][f.name] for f in fields(DataConfig)}
        settings["data"]["name"] = "given in Python"
    return settings


def _instantiated(config: DictConfig) -> Task:
    if not isinstance(task := instantiate(config, _convert_="all"), Task):
        raise LCLRError(f"task._target_ must name a subclass of lclr.Task, got {task!r}")
    return task


def _reopened(folder: RunFolder, task: Task) -> Run:
    log.info("%s is finished already", folder.path)
    rules = folder.settings["task"].get("constraints", ())
    named = [rule.get("rule", "") if isinstance(rule, Mapping) else rule for rule in rules]
    return load(folder.path, task=task, allow=named)


def _train(config: Config, folder: RunFolder, task: Task, data: Any, team: Team) -> Run | None:
    solver = asdict(config.solver)
    solver["solver"] = solver.pop("name")
    layer, plan = ILPLayer(**solver), plan_of(config, task, team)
    splits = data_splits(config.data, task, data)
    aligned = gold_splits(config.alignments, task, seed=config.data.seed)
    splits = without_test_pairs(splits, aligned)
    checkpoints = Checkpoints(folder.path, config.checkpoint_seconds)
    check_splits(task, splits)
    if not team.leads:
        return fit(task, splits, aligned, plan, layer, Reporter(), checkpoints)

    folder.open(splits, aligned)
    with (
        closing(Dashboard(folder.path, folder.settings)) as dashboard,
        closing(Terminal(folder.path, plan.title, bar=config.progress)) as terminal,
        _telling_how_to_resume(folder.path, checkpoints),
    ):
        log.info("%d training, %d dev and %d test rows", *map(len, vars(splits).values()))
        reporters = Reporters(dashboard, History(folder.path), terminal)
        run = cast(Run, fit(task, splits, aligned, plan, layer, reporters, checkpoints))
        columns = folder.settings["data"].get("columns")
        run.reading = ReadOptions(usual_columns=columns, positive_label=config.data.positive_label)
        save(run, folder.path, solver=solver)
        checkpoints.remove()
        reporters.finish(run.metrics)
    return run


@contextmanager
def _telling_how_to_resume(path: Path, checkpoints: Checkpoints) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        if checkpoints.exist():
            log.warning("saved; to go on: lclr train %s", shlex.quote(f"resume={path}"))
        raise
