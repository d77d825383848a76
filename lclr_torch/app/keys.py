"""No key is ignored in silence: an unknown one is an error, and an unused one gets a warning."""

import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import fields, is_dataclass
from fnmatch import fnmatchcase
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml
from omegaconf import DictConfig, OmegaConf

from lclr_torch.errors import LCLRError

log = logging.getLogger(__name__)

CONFIG_MODULE, CONFIG_NAME = "lclr_torch.conf", "train"
_CONF = Path(str(files(CONFIG_MODULE)))
_TUNED = {"batch_size", "epochs", "lr", "default_lr", "C", "loss", "model", "temperature"}
_TUNED |= {"anchor", "anchor_with_gold", "anchor_without_gold", "longest", "solver"}
_TUNED |= {"gold_weight", "contrasts", "evidence", "interactions"}


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def unknown_key(key: str) -> LCLRError:
    return LCLRError(f"there is no key {key} in this config; `lclr train --help` lists them")


@cache
def shipped_keys(group: str) -> frozenset[str]:
    """The keys, below the group, that any of its built-in options has."""
    keys = set(_read(_CONF / f"{CONFIG_NAME}.yaml").get(group, ()))
    for path in (_CONF / group).rglob("*.yaml"):
        content = _read(path)
        if (subgroup := path.parent.name) == group:
            keys |= content.get(group, content).keys() - {"defaults"}
        else:
            keys |= {subgroup, *(f"{subgroup}.{key}" for key in content)}
    return frozenset(keys)


def with_other_options_keys(overrides: Sequence[str]) -> list[str]:
    """Let a key of one learner or model be set for another, so that a sweep may include baselines.

    Hydra takes such a key only after `++`. But it would then also sweep an experiment's own values
    of that key, so the keys that an experiment may sweep are left as they are.
    """
    chosen = [line.partition("=")[2] for line in overrides if key_of(line) == "experiment"]
    paths = [_CONF / "experiment" / f"{name}.yaml" for name in chosen]
    if not all(path.is_file() for path in paths):
        return list(overrides)
    swept = {
        key
        for path in paths
        for key in _read(path).get("hydra", {}).get("sweeper", {}).get("params", ())
    }
    return [
        f"++{line}" if _is_optional(key := line.partition("=")[0]) and key not in swept else line
        for line in overrides
    ]


def refuse_unknown_keys(config: DictConfig, overrides: Sequence[str]) -> None:
    """Those that `+` or a YAML file has added. One that is interpolated somewhere is in use."""
    text = " ".join([OmegaConf.to_yaml(config), *overrides])
    added = [f"tuned.{key!s}" for key in config.tuned if key not in _TUNED]
    for prefix, node in [("", config), *((f"{key!s}.", config[key]) for key in config)]:
        if isinstance(node, DictConfig) and is_dataclass(schema := OmegaConf.get_type(node)):
            known = {field.name for field in fields(schema)}
            added += [f"{prefix}{key!s}" for key in node if key not in known]
    for key in added:
        absolute, relative = re.escape(key), re.escape(key.rpartition(".")[2])
        if not re.search(rf"\$\{{([\w.]+:)?({absolute}|\.+{relative})\b", text):
            raise unknown_key(key)


def warn_of_unused_keys(overrides: Sequence[str], unused: Iterable[tuple[str, str]]) -> None:
    """Of the keys that were typed. `unused` has patterns, each with what has no use for it."""
    given = dict.fromkeys(key_of(line).replace("/", ".") for line in overrides if "=" in line)
    for pattern, who in unused:
        for key in [key for key in given if fnmatchcase(key, pattern)]:
            log.warning("%s is not used by %s", key, who)
            del given[key]


def _is_optional(key: str) -> bool:
    """Whether some built-in options of the trainer or the model have this key, and not all."""
    group, _, name = key.partition(".")
    if group not in ("trainer", "model") or not name:
        return False
    if name in {"name", *_read(_CONF / f"{CONFIG_NAME}.yaml").get(group, ())}:
        return False
    return name == "_target_" or name.removeprefix("learner.") in shipped_keys(group)


@cache
def _read(path: Path) -> dict[str, Any]:
    return yaml.safe_load(path.read_bytes())
