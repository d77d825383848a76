"""`lclr.train`: the command line's job, from Python."""

import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

from hydra import compose, initialize_config_module
from hydra.core.global_hydra import GlobalHydra
from hydra.types import RunMode
from omegaconf import DictConfig, open_dict

from lclr_torch.app import schema
from lclr_torch.app.job import run_job
from lclr_torch.app.keys import CONFIG_MODULE, CONFIG_NAME, warn_of_unused_keys
from lclr_torch.app.locks import FolderLock
from lclr_torch.app.overrides import for_hydra, plain_errors, quoted
from lclr_torch.app.resume import remembering, starting
from lclr_torch.data.sources import items_of
from lclr_torch.data.text_files import path_of
from lclr_torch.errors import LCLRError
from lclr_torch.learning.task import Task
from lclr_torch.pairs.task import PairTask
from lclr_torch.runs.run import Run
from lclr_torch.support.discovery import stable_name


def train(
    overrides: Sequence[str] = (),
    *,
    task: Task | None = None,
    data: Any = None,
    config_dir: str | Path | None = None,
) -> Run:
    """Train, save and return a run, as `lclr train` does.

    Under `torchrun`, every rank calls this, and all but rank 0 get None.

    Args:
        overrides: as on the command line, such as ["loss=logistic", "trainer.C=1"].
        task: a task object, in place of the configured one.
        data: rows, a DataFrame or a path, from which dev and test data are split off; or a dict of
            those under "train" and, optionally, "dev" and "test". A row is (a, b) or
            (a, b, label); for a task of your own it is (x, label).
        config_dir: as `--config-dir`: a folder with YAML files of your own, and their modules.
    """
    if isinstance(overrides, str):
        raise LCLRError(f"overrides must be a list, such as {overrides.split()}")
    overrides = list(items_of(overrides, "overrides to be a list of texts"))
    if not all(isinstance(override, str) for override in overrides):
        raise LCLRError(f"each override must be a text such as 'seed=1', got {overrides}")
    if task is not None and not isinstance(task, Task):
        raise LCLRError(f"task must be an instance of a subclass of lclr.Task, got {task!r}")
    with plain_errors(), remembering(overrides) as arguments:
        typed = for_hydra(arguments, sweep=False)
        # A task of one's own takes neither the data nor the settings of the default task.
        own = task is not None and not isinstance(task, PairTask)
        without_task = ["~task"] * (own and not any(o.startswith("task") for o in typed))
        config = _composed([*without_task, *typed, *_search_path(config_dir)])
        if task is not None:
            config.task = {"_target_": stable_name(type(task))}
            warn_of_unused_keys(typed, [("task.*", "a task that is given in Python")])
        if config.hydra.mode is RunMode.MULTIRUN:
            raise LCLRError(f"that is a sweep; run it as: lclr train {shlex.join(overrides)}")
        folder = Path(config.hydra.run.dir)
        with open_dict(config):
            del config["hydra"]
        with FolderLock(folder) as lock, starting(lock, typed, config):
            return cast(Run, run_job(config, lock, typed, task=task, data=data))


def _search_path(config_dir: str | Path | None) -> list[str]:
    if config_dir is None:
        return []
    if not (folder := path_of(config_dir).resolve()).is_dir():
        raise LCLRError(f"config_dir is {config_dir}, and there is no such folder")
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    return [f"hydra.searchpath=[{quoted(f'file://{folder}')}]"]


def _composed(overrides: list[str]) -> DictConfig:
    schema.register()
    # Hydra allows one instance at a time, and the caller may be a Hydra app itself.
    outer = GlobalHydra.instance().hydra
    GlobalHydra.instance().clear()
    try:
        with initialize_config_module(CONFIG_MODULE, version_base="1.3", job_name=CONFIG_NAME):
            return compose(CONFIG_NAME, overrides, return_hydra_config=True)
    finally:
        GlobalHydra.instance().hydra = outer
