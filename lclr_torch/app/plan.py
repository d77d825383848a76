"""From the config to how to train, refusing what cannot work together before any work."""

from collections.abc import Container, Iterator, Sequence
from math import inf
from typing import Any

import torch
from omegaconf import DictConfig, OmegaConf

from lclr_torch.app.components import component_of, typed
from lclr_torch.app.keys import warn_of_unused_keys
from lclr_torch.errors import LCLRError, UnsupportedError
from lclr_torch.learning.distributed import ProcessGroup, device_named
from lclr_torch.learning.learners.gold import NO_GOLD
from lclr_torch.learning.learners.learner import Learner
from lclr_torch.learning.losses.loss import Loss
from lclr_torch.learning.models.spec import TEMPERATURE_KEYS, ModelSpec
from lclr_torch.learning.task import Task
from lclr_torch.nn.checks import at_least_zero
from lclr_torch.pairs.sentences.with_rules import TaskWithRules
from lclr_torch.runs.options import Options, check_together
from lclr_torch.support.discovery import stable_name

_PRECISIONS = {"float32": torch.float32, "bfloat16": torch.bfloat16}
_POSITIVE = {"C": float, "two_stage_C": float, "epochs": int, "batch_size": int | None}


def plan_of(
    config: DictConfig, task: Task, group: ProcessGroup, overrides: Sequence[str]
) -> tuple[ModelSpec, Loss, Learner, Options]:
    numbers = {key: _positive(key, config.trainer[key], hint) for key, hint in _POSITIVE.items()}
    if config.precision not in _PRECISIONS:
        raise LCLRError(f"precision must be {' or '.join(_PRECISIONS)}, got {config.precision!r}")
    built = {name: component_of(name, config[name]) for name in ("model", "trainer", "loss")}
    parts = {name: part for name, (part, _) in built.items()}
    names = {name: f"{name}={config[name].get('name') or _name(parts[name])}" for name in parts}
    model, loss, learner = parts["model"], parts["loss"], parts["trainer"]
    spec = learner.spec_for(model)
    unused = [(key, names[name]) for name, (_, keys) in built.items() for key in keys]
    chooser = names["model" if spec is parts["model"] else "trainer"]
    unused += [(key, chooser) for key in spec.unused_keys]
    unused += [(key, names["trainer"]) for key in TEMPERATURE_KEYS if not learner.takes_temperature]
    warn_of_unused_keys(overrides, _with_keys_below(unused))
    first, last = (_temperature(key, config, dict(unused)) for key in TEMPERATURE_KEYS)
    options = Options(
        two_stage_C=numbers["two_stage_C"],
        two_stage_ties=config.trainer.two_stage_ties,
        temperature=first,
        final_temperature=last,
        batch_size=numbers["batch_size"],
        usual_batch_size=config.tuned.batch_size,
        seed=config.seed,
        device=device_named(config.device, group) if spec.uses_device else torch.device("cpu"),
        precision=_PRECISIONS[config.precision],
        group=group,
    )
    # `fit` would refuse these too, but only after every text has been read and parsed.
    check_together(task, model, loss, learner, options)
    if learner.uses_gold and isinstance(task, TaskWithRules) and config.alignments is None:
        raise UnsupportedError(NO_GOLD.format(_name(learner)))
    return model, loss, learner, options


def _positive(key: str, given: Any, hint: Any) -> Any:
    value = typed(f"trainer.{key}", given, hint)
    if value is not None and not 0 < value < inf:
        raise LCLRError(f"trainer.{key} must be positive and finite, got {value}")
    return value


def _temperature(key: str, config: DictConfig, unused: Container[str]) -> float | None:
    value = typed(key, OmegaConf.select(config, key), float | None)
    value = None if value is None else at_least_zero(key, value)
    return 0.0 if key in unused else value


def _with_keys_below(unused: list[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    return ((pattern, who) for key, who in unused for pattern in (key, f"{key}.*"))


def _name(part: Any) -> str:
    return stable_name(type(part))
