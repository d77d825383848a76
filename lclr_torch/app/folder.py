"""A job's folder before it holds a run: whether it is free, and what the job starts from."""

import json
import platform
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import yaml
from omegaconf import OmegaConf

from lclr_torch.app.locks import FolderLock
from lclr_torch.app.overrides import plain_errors
from lclr_torch.app.resume import remember
from lclr_torch.data.splits import Splits
from lclr_torch.errors import LCLRError, UnsupportedError
from lclr_torch.files import write_atomically, write_json
from lclr_torch.migrations import IMPLIED_SETTINGS
from lclr_torch.reporting.history import HISTORY_FILE
from lclr_torch.reporting.sweeps.jobs import STATUS_FILE, Status, as_text, flattened
from lclr_torch.runs.calibration import CALIBRATION_FILE
from lclr_torch.runs.digests import digest
from lclr_torch.runs.storage import MANIFEST
from lclr_torch.training.checkpoints import Checkpoints

_CONFIG, _PROVENANCE = "config.yaml", "provenance.json"
_LIBRARIES = (
    "lclr-torch",
    "torch",
    "numpy",
    "scipy",
    "numba",
    "highspy",
    "cvxpy",
    "scikit-learn",
    "babel",
    "anyascii",
    "confusable-homoglyphs",
    "spacy",
    "nltk",
    "transformers",
)


@dataclass(frozen=True)
class RunFolder:
    lock: FolderLock
    settings: Mapping[str, Any]
    overrides: Sequence[str]

    @property
    def path(self) -> Path:
        return self.lock.folder

    def claim(self) -> bool:
        """Refuse to lose earlier work unasked. True if the run to resume is finished already.

        A folder that does not exist yet is locked by `open`, so that a refused job makes none.
        """
        if self.path.exists() and not (self._resumes and (self.path / MANIFEST).exists()):
            self.lock.acquire()
        if not self._holds_work:
            return False
        finished = (self.path / MANIFEST).exists()
        if self._resumes:
            self._check_settings()
            return finished
        if self.settings["overwrite"]:
            return False
        if finished:
            raise LCLRError(
                f"{self.path} already holds a run; choose another, or add overwrite=true"
            )
        raise LCLRError(
            f"{self.path} holds an unfinished run; go on with resume={self.path}, or start again "
            "with overwrite=true"
        )

    @contextmanager
    def recorded(self) -> Iterator[None]:
        """Keep a status here until the job finishes, so that `lclr report` can show it."""
        self._record(Status.UNFINISHED)
        try:
            with plain_errors():
                yield
        except Exception as error:
            self._record_failure(error)
            raise
        (self.path / STATUS_FILE).unlink(missing_ok=True)

    def record_early_failure(self, error: Exception) -> None:
        """Before `claim`. The settings are not complete, so they never replace earlier work's."""
        if not self._holds_work:
            self._record_failure(error)

    def open(self, splits: Splits, aligned: Splits) -> None:
        """Record what the job starts from. Unless it resumes, clear what an earlier one left."""
        data = _hashes(splits, aligned)
        if not self.lock.held:
            self.lock.acquire()
            if self.claim():
                raise LCLRError(f"another job has just finished in {self.path}")
        if self._holds_work and self._resumes:
            saved = _read(self.path / _PROVENANCE).get("data")
            if saved != data and saved != _hashes(splits, aligned, by_bytes=False):
                raise LCLRError(f"the data has changed since {self.path} was started")
            return
        if (self.path / _PROVENANCE).exists():
            Checkpoints(self.path).remove()
            stale = (self.path / name for name in (MANIFEST, CALIBRATION_FILE, HISTORY_FILE))
            for file in (*stale, *self.path.glob("events.out.tfevents.*")):
                file.unlink(missing_ok=True)
        remember(self.path, self.overrides)
        self._record(Status.UNFINISHED)
        versions = {name: each.version for name in _LIBRARIES for each in distributions(name=name)}
        provenance = {"python": platform.python_version(), "versions": versions, "data": data}
        write_json(self.path / _PROVENANCE, provenance, indent=2)

    @property
    def _holds_work(self) -> bool:
        return _holds_work(self.path)

    @property
    def _resumes(self) -> bool:
        return self.settings["resume"] is not None

    def _record_failure(self, error: Exception) -> None:
        status = Status.UNSUPPORTED if isinstance(error, UnsupportedError) else Status.FAILED
        cause = str(error) if isinstance(error, LCLRError | OSError) else repr(error)
        with suppress(LCLRError):  # a full disk must not hide the first error
            self._record(status, cause)

    def _record(self, status: Status, cause: str = "") -> None:
        # A job that is refused neither makes a folder nor touches the run that it would replace.
        if self.lock.held and (self._resumes or not self._holds_work):
            config = OmegaConf.to_yaml(OmegaConf.create(dict(self.settings)))
            write_atomically(self.path / _CONFIG, config.encode())
            write_json(self.path / STATUS_FILE, {"status": status, "cause": cause})

    def _check_settings(self) -> None:
        saved = saved_settings(self.path)
        before, now = dict(flattened(saved)), dict(flattened(self.settings))
        config = OmegaConf.create(saved)
        for key in sorted((before.keys() | now.keys()) - {"device"}):
            newer = OmegaConf.select(config, key, default=...) is ...
            if newer and key in IMPLIED_SETTINGS:
                before[key], newer = as_text(IMPLIED_SETTINGS[key]), False
            if before.get(key) != now.get(key) and not newer:  # a key that the release lacked
                raise LCLRError(
                    f"{self.path} was started with {key}={before.get(key, 'null')}, and cannot go "
                    f"on with {now.get(key, 'null')}"
                )


def saved_settings(path: Path) -> dict[str, Any]:
    """Those of the run in this folder, finished or not; empty if there is none."""
    return _read(path / _CONFIG) if _holds_work(path) else {}


def _holds_work(path: Path) -> bool:
    return (path / MANIFEST).exists() or Checkpoints(path).exist()


def _read(path: Path) -> dict[str, Any]:
    parse = json.loads if path.suffix == ".json" else yaml.safe_load
    try:
        return dict(parse(path.read_bytes()))
    except (ValueError, TypeError, yaml.YAMLError) as error:
        raise LCLRError(f"{path} is damaged: {error}") from error


def _hashes(splits: Splits, aligned: Splits, *, by_bytes: bool = True) -> dict[str, Any]:
    contents = {name: [(row.x, row.label) for row in rows] for name, rows in vars(splits).items()}
    for name, rows in vars(aligned).items():
        if rows:
            contents[f"alignment_{name}"] = [(row.x, row.gold.wanted.tolist()) for row in rows]
    return {
        name: {"rows": len(own), "sha256": digest(own, by_bytes=by_bytes)}
        for name, own in contents.items()
    }
