"""From a group of the config to the object that it names: a task, a model, a loss or a learner."""

import inspect
from collections.abc import Mapping
from dataclasses import make_dataclass
from typing import Any, NamedTuple, get_type_hints

from hydra.utils import instantiate
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import ValidationError

from lclr_torch.app.keys import shipped_keys, unknown_key
from lclr_torch.errors import LCLRError
from lclr_torch.learning.learners.learner import Learner
from lclr_torch.learning.losses.loss import Loss
from lclr_torch.learning.models.spec import ModelSpec
from lclr_torch.learning.task import Task
from lclr_torch.support.discovery import built_in, is_import_path
from lclr_torch.support.imports import imported, path_of


class _Group(NamedTuple):
    package: str
    base: type
    advice: str


_GROUPS = {
    "model": _Group(
        "learning.models",
        ModelSpec,
        "lclr.extend.FeatureSpec or NetworkSpec. For an nn.Module, write Task.build_scorer",
    ),
    "loss": _Group("learning.losses", Loss, "lclr.extend.Loss"),
    "trainer": _Group("learning.learners", Learner, "lclr.extend.Learner"),
}
_NOT_ARGUMENTS = "name", "_target_", "learner", "default_C"
_USED_BY_THE_JOB = "two_stage_C", "two_stage_ties", "batch_size", "temperature", "final_temperature"
_CHECKED_TYPES = [each for own in (int, float, bool, str) for each in (own, own | None)]


def task_of(config: DictConfig) -> Task:
    if not isinstance(task := _instantiated(_plain(config), "pairs"), Task):
        raise LCLRError(f"task._target_ must name a subclass of lclr.Task, got {task!r}")
    return task


def class_of(group: str, config: DictConfig) -> type:
    """A `_target_` names a class by import path, and a `name` alone names a built-in one."""
    _, base, advice = _GROUPS[group]
    target = (config.get("learner") or {}).get("_target_") or config.get("_target_")
    if not (target or config.get("name")):
        raise LCLRError(f"the config of {group} needs a _target_")
    found = imported(target) if is_import_path(target or "") else None
    found = found or built_in(str(target or config.name), base)
    if not (isinstance(found, type) and issubclass(found, base)):
        raise LCLRError(f"{group}._target_ must name a subclass of {advice}; got {found!r}")
    return found


def component_of(group: str, config: DictConfig) -> tuple[Any, list[str]]:
    """The object, and the keys that it does not take although another option of the group does.

    Under `learner`, a trainer's config may give arguments that differ from its keys.
    """
    made_by, options = class_of(group, config), _plain(config)
    replaced = options.get("learner") or {}
    unused = [key for key in replaced if options.get(key, replaced[key]) != replaced[key]]
    parameters = inspect.signature(made_by.__init__).parameters  # type: ignore[misc]
    has_own_init = made_by.__init__ is not object.__init__  # type: ignore[misc]
    takes_any = has_own_init and any(p.kind is p.VAR_KEYWORD for p in parameters.values())
    arguments = {}
    for key, value in (options | replaced).items():
        if key in _NOT_ARGUMENTS:
            continue
        if key in parameters or (takes_any and key not in shipped_keys(group)):
            arguments[key] = _argument(made_by, group, key, value)
        elif key in shipped_keys(group):
            unused += [key] * (key not in _USED_BY_THE_JOB)
        else:
            raise unknown_key(f"{group}.{key}")
    try:
        return made_by(**arguments), [f"{group}.{key}" for key in unused]
    except (TypeError, ValueError) as error:
        raise LCLRError(f"{group}: {error}") from error


def typed(key: str, value: Any, hint: Any) -> Any:
    """The value as OmegaConf converts it to this type."""
    holder = OmegaConf.structured(make_dataclass("Holder", [("value", hint)]))
    try:
        holder.value = value
    except ValidationError as error:
        raise LCLRError(f"{key}: {str(error).splitlines()[0]}") from None
    return holder.value


def _argument(made_by: Any, group: str, key: str, value: Any) -> Any:
    try:
        hint = get_type_hints(made_by.__init__).get(key)
    except NameError:  # a user's annotation may name what is imported only for type checkers
        hint = None
    if hint in _CHECKED_TYPES:
        return typed(f"{group}.{key}", value, hint)
    return _instantiated(value, _GROUPS[group].package)


def _instantiated(value: Any, package: str) -> Any:
    """As Hydra does it, but a `_target_` with no dot is the stable name of a built-in."""
    if not isinstance(value, Mapping | list):
        return value
    if isinstance(value, Mapping) and isinstance(target := value.get("_target_"), str):
        path = target if is_import_path(target) else path_of(built_in(target, package=package))
        value = {**value, "_target_": path}
    return instantiate(value, _convert_="all")


def _plain(config: DictConfig) -> Any:
    return OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
