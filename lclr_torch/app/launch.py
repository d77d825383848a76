"""`lclr train`: Hydra runs one job or a sweep, or shows the config."""

import logging
import os
import sys
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack, chdir, suppress
from functools import partial
from math import nan
from pathlib import Path

from hydra._internal.hydra import Hydra
from hydra.conf import HydraConf
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from lclr_torch.app.composition import CONFIG_DIR, for_hydra, hydra_for, import_from, plain_errors
from lclr_torch.app.contents import FolderLock, refuse_other_sweep_config
from lclr_torch.app.folder import JobFolder
from lclr_torch.app.resume import AUTO, remembering
from lclr_torch.app.swept import SweptKeys, swept_keys
from lclr_torch.errors import JobFailed, LCLRError
from lclr_torch.support import torchrun
from lclr_torch.support.startup import quick_imports

log = logging.getLogger(__name__)

_WRITING_NOTHING = ["hydra.run.dir=.", "hydra/job_logging=none"]


class StderrHandler(logging.Handler):
    """Looks up `sys.stderr` for each line: the progress bar replaces it to stay below the log."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr)


class _OnlyJobFailed(BaseException):
    """Hydra lets this pass. To an `Exception` it adds a line that names the job, for sweeps."""


def launch(options: Namespace, parser: ArgumentParser) -> None:
    if options.multirun:
        options.overrides.append("hydra.mode=MULTIRUN")
    with plain_errors(), remembering(options.overrides) as given:
        hydra, name = hydra_for(options.config_dir), options.config_name
        overrides = options.overrides = for_hydra(given)
        if options.help:
            hydra.app_help(name, parser, options)
        elif options.hydra_help:
            hydra.hydra_help(name, parser, options)
        elif options.cfg:
            hydra.show_cfg(name, overrides, options.cfg, options.package, options.resolve)
        elif options.info:
            hydra.show_info(options.info, name, overrides)
        elif options.package or options.resolve:
            raise LCLRError("--package and --resolve need --cfg")
        else:
            _run(hydra, name, overrides)


def _run(hydra: Hydra, name: str, overrides: list[str]) -> None:
    settings = hydra.compose_config(name, overrides, RunMode.MULTIRUN).hydra
    if settings.mode is RunMode.MULTIRUN:
        _sweep(hydra, name, overrides, settings)
        return
    try:
        job = partial(_job, swept=SweptKeys())
        hydra.run(name, job, overrides if torchrun.is_rank_zero() else overrides + _WRITING_NOTHING)
    except _OnlyJobFailed:
        raise JobFailed from None


def _sweep(hydra: Hydra, name: str, overrides: list[str], settings: DictConfig) -> None:
    if torchrun.rank_and_size()[1] > 1:
        raise LCLRError("torchrun trains one run; launch a sweep with hydra/launcher instead")
    sweep = settings.sweep
    with ExitStack() as stack:
        if not OmegaConf.is_interpolation(sweep, "dir"):  # such as the default, which is new
            refuse_other_sweep_config(Path(sweep.dir))
            stack.enter_context(FolderLock(Path(sweep.dir))).acquire()
        hydra.multirun(name, partial(_job, swept=swept_keys(settings)), overrides)


def _job(config: DictConfig, swept: SweptKeys) -> float:
    started = HydraConfig.get()
    _adapt_to_launcher(config, started)
    try:
        with chdir(started.runtime.cwd if started.job.chdir else "."):
            return _locked_job(config, started, swept)
    except JobFailed:
        if started.mode is RunMode.MULTIRUN:
            raise
        raise _OnlyJobFailed from None


def _adapt_to_launcher(config: DictConfig, started: HydraConf) -> None:
    if started.mode is not RunMode.MULTIRUN:
        return
    for source in started.runtime.config_sources:  # the job may be in a new process
        if source.provider == CONFIG_DIR:
            import_from(source.path)
    launcher = started.launcher["_target_"]
    if "submitit" in launcher:  # a job that is pre-empted is started again with the same config
        config.resume = AUTO
    if "joblib" in launcher:  # which tells each job its share of the cores
        share = int(os.environ.get("OMP_NUM_THREADS", config.solver.workers))
        config.solver.workers, config.progress = min(config.solver.workers, share), False


def _locked_job(config: DictConfig, started: HydraConf, swept: SweptKeys) -> float:
    path = Path(started.runtime.output_dir)
    with suppress(ValueError):  # on Windows, a folder on another drive has no relative path
        path = Path(os.path.relpath(path))
    overrides = started.overrides.task
    try:
        with JobFolder(path, config, overrides, swept=swept.values(overrides)).taken() as folder:
            if torchrun.is_rank_zero():
                folder.lock.acquire()  # even for a finished run, since the log is written
            return _logged_job(folder, started)
    except LCLRError as error:  # not logged, since the folder's log is not this job's
        print(f"lclr: error: {error}", file=sys.stderr)
        raise JobFailed from error


def _logged_job(folder: JobFolder, started: HydraConf) -> float:
    """Hydra does not log why a job failed, so each job does that itself."""
    if started.job.chdir:
        log.warning("hydra.job.chdir is not used by lclr train, so that paths hold as typed")
    try:
        with quick_imports():  # late, so that a misspelt key need not wait for torch
            from lclr_torch.app.job import run_job

        run = run_job(folder)
    except (LCLRError, OSError) as error:
        log.error("lclr: error: %s", error)
        raise JobFailed from error
    except Exception as error:
        log.exception("the job failed")
        raise JobFailed from error
    return run.metrics["dev"][run.metrics["dev_metric"]] if run else nan
