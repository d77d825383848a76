"""`lclr train`: the Hydra app."""

import logging
import os
import sys
from collections.abc import Sequence
from pathlib import Path

import hydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from lclr_torch.app import schema
from lclr_torch.app.overrides import CONFIG_MODULE, CONFIG_NAME, plain_errors, with_quoted_paths
from lclr_torch.app.startup import quick_imports
from lclr_torch.errors import JobFailed, LCLRError

log = logging.getLogger(__name__)


def launch(arguments: Sequence[str]) -> None:
    schema.register()
    sweep = bool({"-m", "--multirun"} & set(arguments))
    sys.argv = ["lclr train", *with_quoted_paths(arguments, sweep=sweep)]
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then raises its errors, and we word them
    with plain_errors():
        hydra.main(f"pkg://{CONFIG_MODULE}", CONFIG_NAME, version_base="1.3")(_job)()


def _job(config: DictConfig) -> float:
    """Hydra does not log why a job failed, so each job does that itself."""
    with quick_imports():  # late, so that a misspelt key need not wait for torch
        from lclr_torch.app.job import run_job

    folder = Path(os.path.relpath(HydraConfig.get().runtime.output_dir))
    try:
        with plain_errors():
            run = run_job(config, folder)
    except (LCLRError, OSError) as error:
        log.error("lclr: error: %s", error)
        raise JobFailed from error
    except Exception as error:
        log.exception("the job failed")
        raise JobFailed from error
    return run.metrics["dev"][run.metrics["dev_metric"]]
