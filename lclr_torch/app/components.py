"""From the config to the objects that it names: the task, the model, the loss and the learner."""

import inspect
from collections.abc import Container, Mapping, Sequence
from dataclasses import make_dataclass
from math import inf
from typing import Any, NamedTuple, get_type_hints

import torch
from hydra.utils import instantiate
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import ValidationError

from lclr_torch.app.keys import shipped_keys, unknown_key, warn_of_unused_keys
from lclr_torch.errors import LCLRError
from lclr_torch.learning.distributed import ProcessGroup, device_named
from lclr_torch.learning.learners.learner import Learner
from lclr_torch.learning.losses.loss import Loss
from lclr_torch.learning.models.spec import TEMPERATURE_KEYS, ModelSpec
from lclr_torch.learning.task import Task
from lclr_torch.nn.checks import at_least_zero
from lclr_torch.runs.options import Options
from lclr_torch.support.discovery import built_in, is_import_path, named_class, stable_name
from lclr_torch.support.imports import path_of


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
_USED_BY_THE_JOB = {"two_stage_C", "two_stage_ties", "batch_size", "starts"}
_USED_BY_THE_JOB |= {"temperature", "final_temperature"}
_CHECKED_TYPES = [hint for kind in (int, float, bool, str) for hint in (kind, kind | None)]
_POSITIVE = {"C": float, "two_stage_C": float, "epochs": int, "batch_size": int | None}
_POSITIVE |= {"starts": int | None}
_PRECISIONS = {"float32": torch.float32, "bfloat16": torch.bfloat16}


def task_of(config: DictConfig) -> Task:
    if not isinstance(task := _instantiated(_plain(config), "pairs"), Task):
        raise LCLRError(f"task._target_ must name a subclass of lclr.Task, got {task!r}")
    return task


def training_of(
    config: DictConfig, group: ProcessGroup, overrides: Sequence[str]
) -> tuple[ModelSpec, Loss, Learner, Options]:
    """The arguments of `fit`. Each of the overrides that they do not use gets a warning."""
    numbers = {key: _positive(key, config.trainer[key], hint) for key, hint in _POSITIVE.items()}
    if config.precision not in _PRECISIONS:
        raise LCLRError(f"precision must be {' or '.join(_PRECISIONS)}, got {config.precision!r}")
    parts, choices = {}, {}
    unused: dict[str, str] = {}  # each key, with the choice that has no use for it
    for name in ("model", "trainer", "loss"):
        parts[name], keys = component_of(name, config[name])
        choices[name] = f"{name}={config[name].get('name') or stable_name(type(parts[name]))}"
        unused |= dict.fromkeys(keys, choices[name])
    model, loss, learner = parts["model"], parts["loss"], parts["trainer"]
    at_least_zero("trainer.gold_weight", learner.gold_weight)
    spec = learner.spec_for(model)
    unused |= dict.fromkeys(spec.unused_keys, choices["model" if spec is model else "trainer"])
    if not learner.takes_temperature:
        unused |= dict.fromkeys(TEMPERATURE_KEYS, choices["trainer"])
    patterns = [(pattern, who) for key, who in unused.items() for pattern in (key, f"{key}.*")]
    warn_of_unused_keys(overrides, patterns)
    first, last = (_temperature(key, config, unused) for key in TEMPERATURE_KEYS)
    options = Options(
        two_stage_C=numbers["two_stage_C"],
        two_stage_ties=config.trainer.two_stage_ties,
        temperature=first,
        final_temperature=last,
        starts=numbers["starts"],
        batch_size=numbers["batch_size"],
        usual_batch_size=config.tuned.batch_size,
        seed=config.seed,
        device=device_named(config.device, group) if spec.uses_device else torch.device("cpu"),
        precision=_PRECISIONS[config.precision],
        group=group,
    )
    return model, loss, learner, options


def class_of(group: str, config: DictConfig) -> Any:
    """The `_target_` says which class it is, or else the `name` does."""
    _, base, advice = _GROUPS[group]
    if not (name := config.get("_target_") or config.get("name")):
        raise LCLRError(f"the config of {group} needs a _target_")
    found = named_class(str(name), base)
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
    parameters = inspect.signature(made_by.__init__).parameters
    has_init = made_by.__init__ is not object.__init__
    takes_any = has_init and any(p.kind is p.VAR_KEYWORD for p in parameters.values())
    arguments = {}
    for key, value in (options | replaced).items():
        if key in _NOT_ARGUMENTS:
            continue
        if key in parameters or (takes_any and key not in shipped_keys(group)):
            arguments[key] = _argument(made_by, group, key, value)
        elif key not in shipped_keys(group):
            raise unknown_key(f"{group}.{key}")
        elif key not in _USED_BY_THE_JOB:
            unused.append(key)
    try:
        return made_by(**arguments), [f"{group}.{key}" for key in unused]
    except (TypeError, ValueError) as error:
        raise LCLRError(f"{group}: {error}") from error


def _positive(key: str, given: Any, hint: Any) -> Any:
    value = _typed(f"trainer.{key}", given, hint)
    if value is not None and not 0 < value < inf:
        raise LCLRError(f"trainer.{key} must be positive and finite, got {value}")
    return value


def _temperature(key: str, config: DictConfig, unused: Container[str]) -> float | None:
    value = _typed(key, OmegaConf.select(config, key), float | None)
    value = None if value is None else at_least_zero(key, value)
    return 0.0 if key in unused else value


def _typed(key: str, value: Any, hint: Any) -> Any:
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
        return _typed(f"{group}.{key}", value, hint)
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
