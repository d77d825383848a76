"""`lclr train`: the Hydra app."""

import logging
import os
import re
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from contextlib import ExitStack, chdir, suppress
from math import nan
from pathlib import Path
from unittest.mock import patch

import hydra
from hydra.conf import HydraConf
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from lclr_torch.app import schema
from lclr_torch.app.contents import refuse_other_sweep_config
from lclr_torch.app.keys import CONFIG_MODULE, CONFIG_NAME
from lclr_torch.app.locks import FolderLock
from lclr_torch.app.overrides import (
    for_hydra,
    is_sweep,
    plain_errors,
    sweep_folder,
)
from lclr_torch.app.resume import AUTO, remembering, starting
from lclr_torch.app.startup import quick_imports
from lclr_torch.errors import JobFailed, LCLRError
from lclr_torch.support import torchrun

log = logging.getLogger(__name__)

_WRITING_NOTHING = ["hydra.run.dir=.", "hydra/job_logging=none"]


def launch(arguments: Sequence[str]) -> None:
    schema.register()
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then raises its errors, and we word them
    with plain_errors(), remembering(arguments) as given, ExitStack() as stack:
        words = for_hydra(given, sweep=is_sweep(arguments))
        if not torchrun.is_rank_zero():
            after = max((k for k, w in enumerate(words, 1) if re.match("[^-].*=", w)), default=0)
            words[after:after] = _WRITING_NOTHING  # the overrides stand together, and the last wins
        elif (sweep := sweep_folder(words)) is not None:
            refuse_other_sweep_config(sweep)
            stack.enter_context(FolderLock(sweep)).acquire()
        sys.argv = ["lclr train", *words]
        # From Python 3.14, argparse refuses a help text that Hydra 1.3 builds lazily.
        with patch.object(ArgumentParser, "_check_help", lambda *_: None, create=True):
            try:
                hydra.main(f"pkg://{CONFIG_MODULE}", CONFIG_NAME, version_base="1.3")(_job)()
            except _OnlyJobFailed:
                raise JobFailed from None


class _OnlyJobFailed(BaseException):
    """Hydra lets this pass. To an `Exception` it adds a line that names the job, for sweeps."""


def _job(config: DictConfig) -> float:
    started = HydraConfig.get()
    try:
        with chdir(started.runtime.cwd if started.job.chdir else "."):
            return _locked_job(config, started)
    except JobFailed:
        if started.mode is RunMode.MULTIRUN:
            raise
        raise _OnlyJobFailed from None


def _locked_job(config: DictConfig, started: HydraConf) -> float:
    folder = Path(started.runtime.output_dir)
    with suppress(ValueError):  # on Windows, a folder on another drive has no relative path
        folder = Path(os.path.relpath(folder))
    with FolderLock(folder) as lock, ExitStack() as stack:
        try:
            _adapt_to_launch(config, started)
            stack.enter_context(starting(lock, started.overrides.task, config))
            if torchrun.is_rank_zero():
                lock.acquire()  # even for a finished run, since the log is written
        except LCLRError as error:  # not logged, since the folder's log is not this job's
            print(f"lclr: error: {error}", file=sys.stderr)
            raise JobFailed from error
        return _logged_job(config, started, lock)


def _logged_job(config: DictConfig, started: HydraConf, lock: FolderLock) -> float:
    """Hydra does not log why a job failed, so each job does that itself."""
    if started.job.chdir:
        log.warning("hydra.job.chdir is not used by lclr train, so that paths hold as typed")
    try:
        with quick_imports():  # late, so that a misspelt key need not wait for torch
            from lclr_torch.app.job import run_job

        with plain_errors():
            run = run_job(config, lock, started.overrides.task)
    except (LCLRError, OSError) as error:
        log.error("lclr: error: %s", error)
        raise JobFailed from error
    except Exception as error:
        log.exception("the job failed")
        raise JobFailed from error
    return run.metrics["dev"][run.metrics["dev_metric"]] if run else nan


def _adapt_to_launch(config: DictConfig, started: HydraConf) -> None:
    """What follows from `--config-dir` and from the launcher."""
    sources = started.runtime.config_sources
    sys.path += [s.path for s in sources if s.provider == "command-line" and s.path not in sys.path]
    if started.mode is not RunMode.MULTIRUN:
        return
    if torchrun.rank_and_size()[1] > 1:
        raise LCLRError("torchrun trains one run; launch a sweep with hydra/launcher instead")
    launcher = started.launcher._target_
    if "submitit" in launcher:  # a job that is pre-empted is started again with the same config
        config.resume = AUTO
    if "joblib" in launcher:  # which tells each job its share of the cores
        share = int(os.environ.get("OMP_NUM_THREADS", config.solver.workers))
        config.solver.workers, config.progress = min(config.solver.workers, share), False
