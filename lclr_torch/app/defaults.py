"""The defaults that follow from the task object, which Hydra cannot see when it composes."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from omegaconf import DictConfig, OmegaConf, open_dict

from lclr_torch.app.components import class_of
from lclr_torch.app.folder import saved_value
from lclr_torch.app.keys import key_of
from lclr_torch.app.trust import is_trusted
from lclr_torch.errors import LCLRError
from lclr_torch.learning.labels.answers import Answers
from lclr_torch.learning.labels.kind import LabelKind
from lclr_torch.learning.labels.yes_no import YES_NO
from lclr_torch.learning.losses.loss import Loss
from lclr_torch.learning.task import Task, overrides, with_labels
from lclr_torch.support.discovery import built_in, is_import_path, stable_name
from lclr_torch.support.imports import imported


def complete(config: DictConfig, task: Task) -> Task:
    """Fill in the kind of label, the loss, the model and the rate. The task gets those labels."""
    task = with_labels(task, kind := _label_kind(config.labels, task))
    if not all(overrides(task, method) for method in kind.task_methods):
        needed = " and ".join(f"`{method}`" for method in kind.task_methods)
        raise LCLRError(f"for {stable_name(type(kind))}, {type(task).__name__} needs both {needed}")
    with open_dict(config):
        if not kind.is_yes_no:
            config.labels = stable_name(type(kind))
        preferred = config.tuned.get("loss")
        if not (preferred and isinstance(kind, built_in(preferred, Loss).label_kinds)):
            config.tuned.loss = kind.default_loss
        if is_import_path(kind.default_loss) and config.loss.get("name") == kind.default_loss:
            config.loss = {"_target_": kind.default_loss}
        if overrides(task, "build_scorer"):
            config.tuned.model = "network"
        for group in ("model", "loss", "trainer"):
            _name_after_target(config[group])
        if class_of("trainer", config.trainer).uses_gold:  # type: ignore[attr-defined]
            # Gold structures are a better guide than the heuristic.
            config.tuned.anchor = config.tuned.get("anchor_with_gold", 0)
        if config.tuned.lr is None:
            config.tuned.lr = _default_lr(config)
    return task


def _default_lr(config: DictConfig) -> float:
    if rates := config.tuned.get("default_lr"):
        return rates.anchored if config.model.get("anchor") else rates.paper
    return class_of("model", config.model).default_lr  # type: ignore[attr-defined]


def keep_defaults(config: DictConfig, saved: Mapping[str, Any], typed_now: Sequence[str]) -> None:
    """A run that is resumed keeps the defaults that it began with, whatever they are now."""
    if not saved:
        return
    typed = [f"{key_of(own)}." for own in typed_now]
    kept = {f"tuned.{key}": value for key, value in saved_value(saved, "tuned", {}).items()}
    kept |= saved["earlier"]
    for key, value in kept.items():
        now = OmegaConf.select(config, key, default=...)
        if now is ... or any(own.startswith(f"{key}.") for own in typed):
            continue
        if now != value and not is_trusted(key, value):
            raise LCLRError(
                f"the run was started with a {key} that can name code, and none is run unasked. "
                f"If you trust it, give it as an override: {value!r}"
            )
        OmegaConf.update(config, key, value, merge=False)


def _label_kind(name: str | None, task: Task) -> LabelKind:
    own = task.label_kind
    if not isinstance(own, LabelKind):
        raise LCLRError(
            f"{type(task).__name__}.label_kind must be such as lclr.Classes([...]) or "
            f"lclr.Grades(), got {own!r}"
        )
    if name is None and own is YES_NO and overrides(task, "agreeing"):
        return Answers()
    if name in (None, stable_name(type(own))):
        return own
    assert name is not None
    made_by = imported(name) if is_import_path(name) else None
    with suppress(LCLRError):
        made_by = made_by or built_in(name, LabelKind)
    if not (isinstance(made_by, type) and issubclass(made_by, LabelKind)):
        raise LCLRError(
            f"labels must be yes_no, classes, graded or the import path of a LabelKind, got {name}"
        )
    return made_by()


def _name_after_target(config: DictConfig) -> None:
    """A `_target_` that is added to a built-in option replaces it, in reports too."""
    if (target := config.get("_target_")) and "name" in config:
        with suppress(LCLRError):
            built_in(config.name)
            config.name = target.rpartition(".")[2]
