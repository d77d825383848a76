"""`lclr.train`: the command line's job, from Python."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

from hydra.types import RunMode
from omegaconf import open_dict

from lclr_torch.app.composition import composed, for_hydra, plain_errors
from lclr_torch.app.folder import JobFolder
from lclr_torch.app.job import run_job
from lclr_torch.app.keys import warn_of_unused_keys
from lclr_torch.app.resume import remembering
from lclr_torch.data.sources import items_of
from lclr_torch.data.text_files import path_of
from lclr_torch.errors import LCLRError
from lclr_torch.learning.task import Task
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
    with plain_errors(), remembering(overrides) as given:
        typed = for_hydra(given)
        folder_of_configs = None if config_dir is None else path_of(config_dir)
        config = composed([*_choice_of(task, typed), *typed], folder_of_configs)
        if task is not None:
            config.task = {"_target_": stable_name(type(task))}
            warn_of_unused_keys(typed, [("task.*", "a task that is given in Python")])
        if config.hydra.mode is RunMode.MULTIRUN:
            raise LCLRError(f"that is a sweep; run it as: lclr train {shlex.join(overrides)}")
        path = Path(config.hydra.run.dir)
        with open_dict(config):
            del config["hydra"]
        with JobFolder(path, config, typed, has_given_data=data is not None).taken() as folder:
            return cast(Run, run_job(folder, task=task, data=data))


def _choice_of(task: Task | None, typed: Sequence[str]) -> list[str]:
    """A task object takes the data and the defaults of the built-in task that it names, or none."""
    if task is None or any(override.startswith("task") for override in typed):
        return []
    return [f"task={task.capabilities.defaults}" if task.capabilities.defaults else "~task"]
