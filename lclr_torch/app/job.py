"""One training job: a composed config becomes plain objects, and they become a saved run."""

import logging
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, nullcontext
from dataclasses import asdict, fields
from functools import partial
from pathlib import Path
from typing import Any, cast

from omegaconf import DictConfig, OmegaConf

from lclr_torch.app.components import component_of, task_of
from lclr_torch.app.corpora import data_splits, unused_data_keys
from lclr_torch.app.defaults import complete, keep_defaults
from lclr_torch.app.folder import RunFolder, saved_settings
from lclr_torch.app.gold import gold_splits, texts_of, without_test_pairs
from lclr_torch.app.keys import refuse_unknown_keys, warn_of_unused_keys
from lclr_torch.app.locks import FolderLock
from lclr_torch.app.overrides import plain_errors
from lclr_torch.app.plan import plan_of
from lclr_torch.app.schema import Config, DataConfig
from lclr_torch.data.splits import Splits
from lclr_torch.learning.distributed import ProcessGroup, process_group
from lclr_torch.learning.task import Task
from lclr_torch.nn.layer import ILPLayer
from lclr_torch.pairs.files.readers import ReadOptions
from lclr_torch.reporting.dashboard import Dashboard
from lclr_torch.reporting.events import Reporter, Reporters
from lclr_torch.reporting.history import History
from lclr_torch.reporting.terminal import Terminal
from lclr_torch.runs.checkpoints import Checkpoints
from lclr_torch.runs.fitting import checked, fit
from lclr_torch.runs.run import Run
from lclr_torch.runs.storage import load, save
from lclr_torch.support.signals import stopping_on_sigterm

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
    with stopping_on_sigterm(), process_group() as group:
        try:
            with plain_errors():
                refuse_unknown_keys(composed, overrides)
                task = complete(composed, task or task_of(composed.task))
        except Exception as error:
            if group.is_rank_zero:
                RunFolder(lock, _settings(composed, data), overrides).record_early_failure(error)
            raise
        if composed.resume is not None:
            keep_defaults(
                composed, group.on_rank_zero(partial(saved_settings, lock.folder)), overrides
            )
        folder = RunFolder(lock, _settings(composed, data), overrides)
        if group.on_rank_zero(folder.claim):
            return _reopened(folder, composed, task, data) if group.is_rank_zero else None
        with folder.recorded() if group.is_rank_zero else nullcontext():
            return _train(composed, folder, task, data, group)


def _settings(composed: DictConfig, data: Any) -> dict[str, Any]:
    settings = cast(dict, OmegaConf.to_container(composed, resolve=True))
    if data is not None:
        settings["data"] = {f.name: settings["data"][f.name] for f in fields(DataConfig)}
        settings["data"]["name"] = "given in Python"
    return settings


def _reopened(folder: RunFolder, composed: DictConfig, task: Task, data: Any) -> Run:
    with plain_errors():
        config = cast(Config, OmegaConf.to_object(composed))
        spec, _ = component_of("model", composed.model)
    _, splits, aligned = _checked_data(config, spec.task_for(task), data)
    folder.check_data(splits, aligned)
    log.info("%s is finished already", folder.path)
    settings = folder.settings["task"]
    named = [*settings.get("constraints", ()), settings.get("parser"), settings.get("encoder")]
    allowed: list = [each.get("rule") if isinstance(each, Mapping) else each for each in named]
    return load(folder.path, task=task, allow=[*allowed, type(spec)])


def _checked_data(config: Config, task: Task, data: Any) -> tuple[Task, Splits, Splits]:
    """The task with its kind of label complete, its rows, and the gold alignments."""
    seed, grouped = config.data.seed, config.data.grouped_split
    aligned = gold_splits(config.alignments, task, seed=seed, grouped=grouped)
    if task._learns_from_text_alone:
        splits = data_splits(
            config.data, task, texts_of(aligned, config.data) if data is None else data
        )
    else:
        splits = without_test_pairs(data_splits(config.data, task, data), aligned)
    return *checked(task, splits), aligned


def _train(
    composed: DictConfig, folder: RunFolder, task: Task, data: Any, group: ProcessGroup
) -> Run | None:
    config = cast(Config, OmegaConf.to_object(composed))
    solver = asdict(config.solver)
    solver["solver"] = solver.pop("name")
    layer = ILPLayer(**solver)
    to_warn_of = folder.overrides if group.is_rank_zero else ()
    task, plan = plan_of(composed, task, group, to_warn_of)
    warn_of_unused_keys(to_warn_of, unused_data_keys(config.data, task, data))
    task, splits, aligned = _checked_data(config, task, data)
    checkpoints = Checkpoints(folder.path, config.checkpoint_seconds)
    if not group.is_rank_zero:
        return fit(task, splits, aligned, plan, layer, Reporter(), checkpoints)

    folder.open(splits, aligned)
    title = plan.spec.title or plan.learner.title
    with (
        closing(Dashboard(folder.path, folder.settings)) as dashboard,
        closing(Terminal(folder.path, title, bar=config.progress)) as terminal,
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
