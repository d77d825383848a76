"""One training job: its config becomes typed objects, and `fit` makes a run of them."""

import logging
import shlex
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, cast

from omegaconf import OmegaConf

from lclr_torch.app.components import component_of, training_of
from lclr_torch.app.corpora import data_splits, reader_of, unused_data_keys
from lclr_torch.app.defaults import complete
from lclr_torch.app.folder import JobFolder
from lclr_torch.app.keys import refuse_unknown_keys, warn_of_unused_keys
from lclr_torch.app.provenance import Provenance
from lclr_torch.app.schema import Config
from lclr_torch.data.splits import Splits
from lclr_torch.errors import UnsupportedError
from lclr_torch.learning.distributed import ProcessGroup, process_group
from lclr_torch.learning.task import Task
from lclr_torch.nn.layer import ILPLayer
from lclr_torch.reporting.dashboard import Dashboard
from lclr_torch.reporting.events import Epoch, Pictures, Reporter
from lclr_torch.reporting.history import History
from lclr_torch.reporting.terminal import Terminal
from lclr_torch.runs.checkpoints import Checkpoints
from lclr_torch.runs.fitting import checked, fit
from lclr_torch.runs.gold import Gold
from lclr_torch.runs.options import check_together
from lclr_torch.runs.run import Run
from lclr_torch.runs.storage import load, save
from lclr_torch.support.discovery import stable_name
from lclr_torch.support.signals import stopping_on_sigterm

log = logging.getLogger(__name__)


def run_job(folder: JobFolder, *, task: Task | None = None, data: Any = None) -> Run | None:
    """Check all that can be checked, then train in the folder. Only rank 0 gets the run."""
    with stopping_on_sigterm(), process_group() as group, folder.status_recorded():
        refuse_unknown_keys(folder.config, folder.overrides)
        saved = group.on_rank_zero(folder.saved_config)
        task = complete(folder.config, task, saved, folder.overrides)
        is_finished = group.on_rank_zero(folder.claim)
        config = cast(Config, OmegaConf.to_object(folder.config))
        if is_finished:
            return _reopened(folder, config, task, data) if group.is_rank_zero else None
        return _train(folder, config, task, data, group)


def _reopened(folder: JobFolder, config: Config, task: Task, data: Any) -> Run:
    spec, _ = component_of("model", folder.config.model)
    task = spec.task_for(task)
    splits, gold = data_splits(config.data, task, data, config.alignments)
    Provenance(checked(task, splits)[1], gold).check(folder.path)
    log.info("%s is finished already", folder.path)
    settings = folder.settings()["task"]
    named = [*settings.get("constraints", ()), settings.get("parser"), settings.get("encoder")]
    allowed: list = [each.get("rule") if isinstance(each, Mapping) else each for each in named]
    return load(folder.path, task=task, allow=[*allowed, type(spec)])


def _train(
    folder: JobFolder, config: Config, task: Task, data: Any, group: ProcessGroup
) -> Run | None:
    solver = asdict(config.solver)
    layer = ILPLayer(solver.pop("name"), **solver)
    to_warn_of = folder.overrides if group.is_rank_zero else ()
    model, loss, learner, options = training_of(folder.config, group, to_warn_of)
    # `fit` would refuse these too, but only after every text has been read and parsed.
    check_together(task, model, loss, learner, options)
    if learner.needs_gold and not task.capabilities.carries_gold and config.alignments is None:
        raise UnsupportedError(
            f"trainer={stable_name(type(learner))} needs gold structures, and no example has one. "
            "Give alignments=edinburgh, or alignments=files alignments.train=FILE"
        )
    warn_of_unused_keys(to_warn_of, unused_data_keys(config.data, task, data))
    spec = learner.spec_for(model)
    splits, gold = data_splits(config.data, spec.task_for(task), data, config.alignments)
    checkpoints = Checkpoints(folder.path, config.checkpoint_seconds)
    train = partial(fit, task, splits, model, loss, learner, options, gold=gold, layer=layer)
    if not group.is_rank_zero:
        return train(checkpoints=checkpoints)

    reporter = _FolderReporter(folder, gold)
    with closing(reporter), _telling_how_to_resume(folder.path, checkpoints):
        run = cast(Run, train(reporter=reporter, checkpoints=checkpoints))
        run.reader = reader_of(config.data).trained_on(splits.train)
        save(run, folder.path)
        checkpoints.remove()
        reporter.finish(run.metrics)
    return run


class _FolderReporter(Reporter):
    """Passes each event to all of a job's reporters, once the data has passed its checks."""

    def __init__(self, folder: JobFolder, gold: Gold) -> None:
        self._folder, self._gold = folder, gold
        self._reporters: list[Reporter] = []

    def start(self, data: Splits) -> None:
        folder, provenance = self._folder, Provenance(data, self._gold)
        if folder.open():
            provenance.check(folder.path)
        else:
            provenance.write(folder.path)
        self._reporters.append(Dashboard(folder.events_folder(), folder.settings(), folder.swept))
        self._reporters.append(History(folder.path))
        self._reporters.append(Terminal(folder.path, bar=folder.config.progress))
        log.info("%d training, %d dev and %d test rows", *map(len, vars(data).values()))
        golds = [sum(row.gold is not None for row in rows) for rows in vars(data).values()]
        if any(golds):
            log.info("of these, %d, %d and %d have gold to train on or to score", *golds)

    def progress(self, activity: str, done: int = 0, total: int | None = None) -> None:
        for reporter in self._reporters:
            reporter.progress(activity, done, total)

    def epoch(self, epoch: Epoch) -> None:
        for reporter in self._reporters:
            reporter.epoch(epoch)

    def kept(self, number: int, pictures: Pictures) -> None:
        for reporter in self._reporters:
            reporter.kept(number, pictures)

    def finish(self, metrics: Mapping[str, Any]) -> None:
        for reporter in self._reporters:
            reporter.finish(metrics)

    def close(self) -> None:
        for reporter in self._reporters:
            reporter.close()


@contextmanager
def _telling_how_to_resume(path: Path, checkpoints: Checkpoints) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        if checkpoints.exist():
            log.warning("saved; to go on: lclr train %s", shlex.quote(f"resume={path}"))
        raise
