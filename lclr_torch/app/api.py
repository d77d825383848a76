"""`lclr.train`: the command line's job, from Python."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

from hydra import compose, initialize_config_module
from hydra.core.global_hydra import GlobalHydra
from hydra.types import RunMode
from omegaconf import DictConfig, open_dict

from lclr_torch.app import schema
from lclr_torch.app.job import run_job
from lclr_torch.app.locks import FolderLock
from lclr_torch.app.overrides import CONFIG_MODULE, CONFIG_NAME, plain_errors, with_quoted_paths
from lclr_torch.app.resume import remembering
from lclr_torch.errors import LCLRError
from lclr_torch.runs.run import Run
from lclr_torch.tasks.imports import path_of
from lclr_torch.tasks.pairs import PairTask
from lclr_torch.tasks.task import Task


def train(overrides: Sequence[str] = (), *, task: Task | None = None, data: Any = None) -> Run:
    """Train, save and return a run, as `lclr train` does.

    Under `torchrun`, every rank calls this, and all but rank 0 get None.

    Args:
        overrides: as on the command line, such as ["loss=logistic", "trainer.C=1"].
        task: a task object, in place of the configured one.
        data: rows, a DataFrame or a path, from which dev and test data are split off; or a dict of
            those under "train" and, optionally, "dev" and "test". A row is (a, b) or
            (a, b, label); for a task of your own it is (x, label).
    """
    if isinstance(overrides, str):
        raise LCLRError(f"overrides must be a list, such as {overrides.split()}")
    if task is not None and not isinstance(task, Task):
        raise LCLRError(f"task must be an instance of a subclass of lclr.Task, got {task!r}")
    with plain_errors(), remembering(overrides) as arguments:
        typed = with_quoted_paths(arguments, sweep=False)
        # A task of one's own takes neither the data nor the settings of the default task.
        own = task is not None and not isinstance(task, PairTask)
        config = _composed(
            ["~task"] * (own and not any(o.startswith("task") for o in typed)) + typed
        )
        if task is not None:
            config.task = {"_target_": path_of(type(task))}
        if config.hydra.mode is RunMode.MULTIRUN:
            raise LCLRError(f"that is a sweep; run it as: lclr train {shlex.join(overrides)}")
        folder = Path(config.hydra.run.dir)
        with open_dict(config):
            del config["hydra"]
        with FolderLock(folder) as lock:
            return cast(Run, run_job(config, lock, typed, task=task, data=data))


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
