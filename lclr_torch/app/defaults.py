"""The defaults that Hydra cannot see when it composes: a saved job's, and those of classes.

Both go into `tuned`, which the other keys refer to. docs/reference/config.md gives their order.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from omegaconf import DictConfig, OmegaConf, open_dict

from lclr_torch.app.components import class_of, task_of
from lclr_torch.app.keys import key_of
from lclr_torch.app.trust import is_trusted
from lclr_torch.errors import LCLRError
from lclr_torch.learning.labels.answers import Answers
from lclr_torch.learning.labels.kind import LabelKind
from lclr_torch.learning.labels.yes_no import YES_NO
from lclr_torch.learning.losses.loss import Loss
from lclr_torch.learning.task import Task, overrides, with_labels
from lclr_torch.runs.migrations.unfinished import kept_defaults
from lclr_torch.support.discovery import built_in, is_import_path, stable_name
from lclr_torch.support.imports import imported


def complete(
    config: DictConfig,
    task: Task | None = None,
    saved: dict[str, Any] | None = None,
    typed: Sequence[str] = (),
) -> Task:
    """Fill in the defaults, and return the task with its kind of label.

    Args:
        task: in place of the configured one.
        saved: the config of the job to resume. Its defaults yield only to the `typed` overrides.
    """
    kept = {
        key: value
        for key, value in kept_defaults(saved or {}).items()
        if not any(f"{key_of(override)}.".startswith(f"{key}.") for override in typed)
    }
    untrusted = [key for key, value in kept.items() if not is_trusted(key, value)]
    for key, value in kept.items():
        if key not in untrusted:
            OmegaConf.update(config, key, value, merge=False, force_add=True)
    if config.get("alignments") is not None:  # their links are between whole texts
        with open_dict(config):
            config.tuned.setdefault("evidence", False)
    task = _labelled(task or task_of(config.task), config.labels)
    with open_dict(config):
        _fill_in(config, task)
    for key in untrusted:  # which is no matter if today's default is the same
        if OmegaConf.select(config, key) != kept[key]:
            raise LCLRError(
                f"the run was started with a {key} that can name code, and none is run unasked. "
                f"If you trust it, give it as an override: {kept[key]!r}"
            )
    return task


def _fill_in(config: DictConfig, task: Task) -> None:
    """The classes give the defaults that nothing else has."""
    tuned, kind = config.tuned, task.label_kind
    if not kind.is_yes_no:
        config.labels = stable_name(type(kind))
    tuned.loss = tuned.get("loss") or task.capabilities.loss
    if not (tuned.loss and isinstance(kind, built_in(tuned.loss, Loss).label_kinds)):
        tuned.loss = kind.default_loss
    if not tuned.get("model") and overrides(task, "build_scorer"):
        tuned.model = "network"
    if tuned.anchor is None:
        tuned.anchor = (
            tuned.anchor_with_gold if _trains_on_gold(config) else tuned.anchor_without_gold
        )
    if tuned.lr is None:
        tuned.lr = _default_lr(config)
    for group in ("model", "loss", "trainer"):
        _name_after_target(config[group])


def _trains_on_gold(config: DictConfig) -> bool:
    """On gold alignments, which are a better guide than the heuristic is."""
    source = config.get("alignments")
    if source is None or not source.get("train", True):
        return False
    return bool(config.trainer.gold_weight and class_of("trainer", config.trainer).gold_weight)


def _default_lr(config: DictConfig) -> float:
    if rates := config.tuned.get("default_lr"):
        if config.model.get("anchor"):
            return rates.anchored
        return rates.get("gold", rates.paper) if _trains_on_gold(config) else rates.paper
    return class_of("model", config.model).default_lr


def _labelled(task: Task, name: str | None) -> Task:
    kind = _label_kind(name, task)
    if not all(overrides(task, method) for method in kind.task_methods):
        needed = " and ".join(f"`{method}`" for method in kind.task_methods)
        raise LCLRError(f"for {stable_name(type(kind))}, {type(task).__name__} needs both {needed}")
    return with_labels(task, kind)


def _label_kind(name: str | None, task: Task) -> LabelKind:
    declared = task.label_kind
    if not isinstance(declared, LabelKind):
        raise LCLRError(
            f"{type(task).__name__}.label_kind must be such as lclr.Classes([...]) or "
            f"lclr.Grades(), got {declared!r}"
        )
    if name is None and declared is YES_NO and overrides(task, "agreeing"):
        return Answers()
    if name is None or name == stable_name(type(declared)):
        return declared
    made_by = imported(name) if is_import_path(name) else None
    with suppress(LCLRError):
        made_by = made_by or built_in(name, LabelKind)
    if not (isinstance(made_by, type) and issubclass(made_by, LabelKind)):
        raise LCLRError(
            "labels must be yes_no, classes, graded, none or the import path of a LabelKind, "
            f"got {name}"
        )
    return made_by()


def _name_after_target(config: DictConfig) -> None:
    """A `_target_` that is added to a built-in option replaces it, in reports too."""
    if (target := config.get("_target_")) and "name" in config:
        with suppress(LCLRError):
            built_in(config.name)
            config.name = target.rpartition(".")[2]
