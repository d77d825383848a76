"""What a job's folder holds, and whose it is. A job asks before torch has been imported."""

import json
from pathlib import Path
from typing import Any

import yaml

from lclr_torch.errors import LCLRError
from lclr_torch.pairs.run_files import CALIBRATION, PAIR_PREDICTIONS
from lclr_torch.runs.files import CHECKPOINTS, MANIFEST, METRICS, WEIGHTS

CONFIG, PROVENANCE, OVERRIDES = "config.yaml", "provenance.json", "overrides.json"
PENDING = "overrides.pending.json"  # of a job that has yet to replace the folder's run
SWEEP_CONFIG = "multirun.yaml"
_STATUS = "status.json"
# What a job writes after its provenance. The manifest leads, as it marks a run as finished.
_RESULTS = (
    MANIFEST,
    *CHECKPOINTS,
    WEIGHTS,
    METRICS,
    *PAIR_PREDICTIONS.values(),
    CALIBRATION,
    "history.jsonl",
    "events.out.tfevents.*",
)
_ENCODER = "encoder"


def is_finished(folder: Path) -> bool:
    return (folder / MANIFEST).exists()


def holds_work(folder: Path) -> bool:
    return any((folder / name).exists() for name in (MANIFEST, *CHECKPOINTS))


def is_being_replaced(folder: Path) -> bool:
    return (folder / PENDING).exists()


def remove_results(folder: Path) -> None:
    for path in _existing(folder, *_RESULTS):
        path.unlink()


def refuse_other_files(folder: Path) -> None:
    """A job replaces only what a job wrote. It tells by the records that a job writes first."""
    others = [path for path in _existing(folder, OVERRIDES, PENDING) if not _has_overrides(path)]
    if not (
        _has_keys(folder / PROVENANCE, "python", "versions", "data")
        or _has_keys(folder / MANIFEST, "format_version", "features_sha256")
    ):
        others += _existing(folder, PROVENANCE, _ENCODER, *_RESULTS)
        if not _has_keys(folder / _STATUS, "status", "cause"):
            others += _existing(folder, CONFIG, _STATUS)
    # These are written in place, so a link would lead a job out of its folder.
    others += filter(Path.is_symlink, _existing(folder, "train.log", _ENCODER, f"{_ENCODER}/*"))
    _refuse(folder, others)


def refuse_other_sweep_config(folder: Path) -> None:
    found = _existing(folder, SWEEP_CONFIG)
    _refuse(folder, [p for p in found if p.is_symlink() or not _has_keys(p, "hydra", "tuned")])


def read(path: Path) -> Any:
    """A JSON or YAML file of the folder."""
    parse = json.loads if path.suffix == ".json" else yaml.safe_load
    try:
        return parse(path.read_bytes())
    except (OSError, ValueError, yaml.YAMLError) as error:
        raise LCLRError(f"{path} is missing or damaged: {error}") from error


def _existing(folder: Path, *patterns: str) -> list[Path]:
    """Broken links too, which `glob` passes over."""
    paths = [folder / name for name in patterns if (folder / name).is_symlink()]
    return list(dict.fromkeys([*paths, *(path for own in patterns for path in folder.glob(own))]))


def _content(path: Path) -> Any:
    try:
        return read(path)
    except LCLRError:
        return None


def _has_keys(path: Path, *keys: str) -> bool:
    return isinstance(content := _content(path), dict) and content.keys() >= set(keys)


def _has_overrides(path: Path) -> bool:
    return isinstance(lines := _content(path), list) and all(
        isinstance(line, str) and ("=" in line or line.startswith("~")) for line in lines
    )


def _refuse(folder: Path, others: list[Path]) -> None:
    if others:
        names = ", ".join(str(path.relative_to(folder)) for path in others)
        raise LCLRError(
            f"{folder} holds {names}, which no job wrote and this one would replace; "
            "choose another folder"
        )
