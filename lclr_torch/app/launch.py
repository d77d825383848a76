"""`lclr train`: the Hydra app."""

import logging
import os
import re
import sys
from collections.abc import Sequence
from math import nan
from pathlib import Path

import hydra
from hydra.conf import HydraConf
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from lclr_torch.app import schema
from lclr_torch.app.overrides import (
    CONFIG_MODULE,
    CONFIG_NAME,
    is_sweep,
    plain_errors,
    with_quoted_paths,
)
from lclr_torch.app.resume import AUTO, is_remembered, remember, with_remembered
from lclr_torch.app.startup import quick_imports
from lclr_torch.errors import JobFailed, LCLRError

log = logging.getLogger(__name__)

_WRITING_NOTHING = ["hydra.run.dir=.", "hydra/job_logging=none"]


def launch(arguments: Sequence[str]) -> None:
    schema.register()
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then raises its errors, and we word them
    with plain_errors():
        words = with_quoted_paths(with_remembered(arguments), sweep=is_sweep(arguments))
        if _follows():
            after = max((k for k, w in enumerate(words, 1) if re.match("[^-].*=", w)), default=0)
            words[after:after] = _WRITING_NOTHING  # the overrides stand together, and the last wins
        sys.argv = ["lclr train", *words]
        hydra.main(f"pkg://{CONFIG_MODULE}", CONFIG_NAME, version_base="1.3")(_job)()


def _job(config: DictConfig) -> float:
    """Hydra does not log why a job failed, so each job does that itself."""
    started = HydraConfig.get()
    folder = Path(os.path.relpath(started.runtime.output_dir))
    try:
        _suit_the_launch(config, started)
        if not (_follows() or is_remembered(folder)):  # at once, for a kill may come early
            remember(folder, started.overrides.task)
        with quick_imports():  # late, so that a misspelt key need not wait for torch
            from lclr_torch.app.job import run_job

        with plain_errors():
            run = run_job(config, folder, started.overrides.task)
    except (LCLRError, OSError) as error:
        log.error("lclr: error: %s", error)
        raise JobFailed from error
    except Exception as error:
        log.exception("the job failed")
        raise JobFailed from error
    return run.metrics["dev"][run.metrics["dev_metric"]] if run else nan


def _suit_the_launch(config: DictConfig, started: HydraConf) -> None:
    """What follows from `--config-dir` and from the launcher."""
    sources = started.runtime.config_sources
    sys.path += [s.path for s in sources if s.provider == "command-line" and s.path not in sys.path]
    if started.mode is not RunMode.MULTIRUN:
        return
    if "MASTER_ADDR" in os.environ and os.environ.get("WORLD_SIZE", "1") != "1":
        raise LCLRError("torchrun trains one run; launch a sweep with hydra/launcher instead")
    launcher = started.launcher._target_
    if "submitit" in launcher:  # a job that is pre-empted is started again with the same config
        config.resume = AUTO
    if "joblib" in launcher:  # which tells each job its share of the cores
        share = int(os.environ.get("OMP_NUM_THREADS", config.solver.workers))
        config.solver.workers, config.progress = min(config.solver.workers, share), False


def _follows() -> bool:
    """Whether `torchrun` has made this process one of the ranks that write nothing."""
    return "MASTER_ADDR" in os.environ and os.environ.get("RANK", "0") != "0"
