"""What a job's folder holds, and whose it is. A job asks before torch has been imported."""

import errno
import json
import logging
from pathlib import Path
from typing import Any, Self

import yaml
from filelock import FileLock, Timeout

from lclr_torch.errors import LCLRError
from lclr_torch.pairs.run_files import CALIBRATION, PAIR_PREDICTIONS
from lclr_torch.reporting.run_files import (
    CHECKPOINTS,
    CONFIG,
    ENCODER,
    EVENTS,
    HISTORY_FILE,
    MANIFEST,
    METRICS,
    PROVENANCE,
    STATUS_FILE,
    SWEPT_FOLDER,
    WEIGHTS,
)

log = logging.getLogger(__name__)

OVERRIDES = "overrides.json"
PENDING = "overrides.pending.json"  # of a job that has yet to replace the folder's run
SWEEP_CONFIG = "multirun.yaml"
_LOCK, _LOG = ".lock", "train.log"
# What a job writes after its provenance. The manifest leads, as it marks a run as finished.
_RESULTS = (
    MANIFEST,
    *CHECKPOINTS,
    WEIGHTS,
    METRICS,
    *PAIR_PREDICTIONS.values(),
    CALIBRATION,
    HISTORY_FILE,
    EVENTS,
    f"{SWEPT_FOLDER}/{EVENTS}",
)
_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)


class FolderLock:
    """Held from `acquire` until the `with` block ends, or the process ends or is killed."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.held = folder, False
        self._lock = FileLock(folder.absolute() / _LOCK)

    def acquire(self) -> None:
        """Make the folder if need be, and take it."""
        if self.held:
            return
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            self._lock.acquire(blocking=False)
        except Timeout:
            raise LCLRError(
                f"another job is running in {self.folder}; wait for it, or choose another folder"
            ) from None
        except (OSError, NotImplementedError) as error:
            if isinstance(error, OSError) and error.errno not in _NO_LOCKS:
                raise LCLRError(f"cannot write in {self.folder}: {error.strerror}") from error
            log.warning("%s cannot be locked; start no other job in it", self.folder)
        self.held = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.release()
        self.held = False


def is_finished(folder: Path) -> bool:
    return (folder / MANIFEST).exists()


def holds_work(folder: Path) -> bool:
    return any((folder / name).exists() for name in (MANIFEST, *CHECKPOINTS))


def is_being_replaced(folder: Path) -> bool:
    return (folder / PENDING).exists()


def remove_results(folder: Path) -> None:
    for path in _existing(folder, *_RESULTS):
        path.unlink()
        if path.parent != folder and not any(path.parent.iterdir()):
            path.parent.rmdir()


def refuse_other_files(folder: Path) -> None:
    """A job replaces only what a job wrote. It tells by the records that a job writes first."""
    others = [path for path in _existing(folder, OVERRIDES, PENDING) if not _has_overrides(path)]
    if not (
        _has_keys(folder / PROVENANCE, "python", "versions", "data")
        or _has_keys(folder / MANIFEST, "format_version", "features_sha256")
    ):
        others += _existing(folder, PROVENANCE, ENCODER, *_RESULTS)
        if not _has_keys(folder / STATUS_FILE, "status", "cause"):
            others += _existing(folder, CONFIG, STATUS_FILE)
    # These are written in place, so a link would lead a job out of its folder.
    in_place = _LOG, ENCODER, f"{ENCODER}/*", f"{ENCODER}/*/*", SWEPT_FOLDER
    others += filter(Path.is_symlink, _existing(folder, *in_place))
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
    links = [folder / name for name in patterns if (folder / name).is_symlink()]
    matches = [path for pattern in patterns for path in folder.glob(pattern)]
    return list(dict.fromkeys(links + matches))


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
