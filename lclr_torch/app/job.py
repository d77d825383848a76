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
from lclr_torch.app.keys import refuse_unknown_keys, warn_of_unused_keys
from lclr_torch.app.locks import FolderLock
from lclr_torch.app.overrides import plain_errors
from lclr_torch.app.plan import plan_of
from lclr_torch.app.schema import Config, DataConfig
from lclr_torch.data.splits import Splits
from lclr_torch.learning.distributed import ProcessGroup, process_group
from lclr_torch.learning.task import Task
from lclr_torch.nn.layer import ILPLayer
from lclr_torch.pairs.files.reader import PairReader
from lclr_torch.pairs.gold import GoldAlignments
from lclr_torch.reporting.dashboard import Dashboard
from lclr_torch.reporting.events import Reporters
from lclr_torch.reporting.history import History
from lclr_torch.reporting.terminal import Terminal
from lclr_torch.runs.checkpoints import Checkpoints
from lclr_torch.runs.fitting import checked, fit
from lclr_torch.runs.gold import Gold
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
        saved = {}
        if composed.resume is not None:
            saved = group.on_rank_zero(partial(saved_settings, lock.folder))
        try:
            with plain_errors():
                refuse_unknown_keys(composed, overrides)
                keep_defaults(composed, saved, overrides)
                task = complete(composed, task or task_of(composed.task))
        except Exception as error:
            if group.is_rank_zero:
                RunFolder(lock, _settings(composed, data), overrides).record_early_failure(error)
            raise
        keep_defaults(composed, saved, overrides)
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
    task = spec.task_for(task)
    splits, gold = _data(config, task, data)
    folder.check_data(checked(task, splits)[1], gold)
    log.info("%s is finished already", folder.path)
    settings = folder.settings["task"]
    named = [*settings.get("constraints", ()), settings.get("parser"), settings.get("encoder")]
    allowed: list = [each.get("rule") if isinstance(each, Mapping) else each for each in named]
    return load(folder.path, task=task, allow=[*allowed, type(spec)])


def _data(config: Config, task: Task, given: Any) -> tuple[Splits, Gold]:
    splits, aligned = data_splits(config.data, task, given, config.alignments)
    return splits, GoldAlignments(**vars(aligned))


def _train(
    composed: DictConfig, folder: RunFolder, task: Task, data: Any, group: ProcessGroup
) -> Run | None:
    config = cast(Config, OmegaConf.to_object(composed))
    solver = asdict(config.solver)
    layer = ILPLayer(solver.pop("name"), **solver)
    to_warn_of = folder.overrides if group.is_rank_zero else ()
    model, loss, learner, options = plan_of(composed, task, group, to_warn_of)
    spec = learner.spec_for(model)
    warn_of_unused_keys(to_warn_of, unused_data_keys(config.data, task, data))
    splits, gold = _data(config, spec.task_for(task), data)
    checkpoints = Checkpoints(folder.path, config.checkpoint_seconds)
    train = partial(fit, task, splits, model, loss, learner, options, gold=gold, layer=layer)
    if not group.is_rank_zero:
        return train(checkpoints=checkpoints)

    reporter = _FolderReporter(folder, gold, spec.title or learner.title, bar=config.progress)
    with closing(reporter), _telling_how_to_resume(folder.path, checkpoints):
        run = cast(Run, train(reporter=reporter, checkpoints=checkpoints))
        columns = folder.settings["data"].get("columns")
        run.reader = PairReader(usual_columns=columns, positive_label=config.data.positive_label)
        save(run, folder.path)
        checkpoints.remove()
        reporter.finish(run.metrics)
    return run


class _FolderReporter(Reporters):
    """Writes nothing until the data has passed its checks."""

    def __init__(self, folder: RunFolder, gold: Gold, title: str, *, bar: bool) -> None:
        super().__init__()
        self._folder, self._gold, self._title, self._bar = folder, gold, title, bar

    def start(self, data: Splits) -> None:
        self._folder.open(data, self._gold)
        path = self._folder.path
        self.add(Dashboard(path, self._folder.settings))
        self.add(History(path))
        self.add(Terminal(path, self._title, bar=self._bar))
        log.info("%d training, %d dev and %d test rows", *map(len, vars(data).values()))


@contextmanager
def _telling_how_to_resume(path: Path, checkpoints: Checkpoints) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        if checkpoints.exist():
            log.warning("saved; to go on: lclr train %s", shlex.quote(f"resume={path}"))
        raise
