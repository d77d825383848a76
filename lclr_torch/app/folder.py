"""A job's folder before it holds a run: whether it is free, and what the job starts from."""

import platform
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

from lclr_torch.app import contents
from lclr_torch.app.contents import CONFIG, PROVENANCE
from lclr_torch.app.locks import FolderLock
from lclr_torch.app.overrides import plain_errors
from lclr_torch.app.resume import remember
from lclr_torch.data.rows import Pair, Row
from lclr_torch.data.splits import Splits
from lclr_torch.errors import LCLRError, UnsupportedError
from lclr_torch.reporting.sweeps.jobs import STATUS_FILE, Status, as_text, flattened
from lclr_torch.runs.checkpoints import Checkpoints
from lclr_torch.runs.digests import digest
from lclr_torch.runs.migrations.unfinished import earlier_settings
from lclr_torch.support.files import write_atomically, write_json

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
        if not self._holds_work:
            return False
        finished = contents.is_finished(self.path)
        if self._resumes:
            self._check_settings()
            return finished
        if self.settings["overwrite"] or self.settings["resume"] is not None:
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
        if not self.lock.held:
            contents.refuse_other_files(self.path)
            self.lock.acquire()
            if self.claim():
                raise LCLRError(f"another job has just finished in {self.path}")
        if self._holds_work and self._resumes:
            self.check_data(splits, aligned)
            return
        data = _hashes(splits, aligned)
        contents.remove_results(self.path)
        remember(self.path, self.overrides)
        self._record(Status.UNFINISHED)
        versions = {name: each.version for name in _LIBRARIES for each in distributions(name=name)}
        provenance = {"python": platform.python_version(), "versions": versions, "data": data}
        write_json(self.path / PROVENANCE, provenance, indent=2)

    def check_data(self, splits: Splits, aligned: Splits) -> None:
        """Refuse rows other than those that the run was started with."""
        saved = saved_value(contents.read(self.path / PROVENANCE), "data", {})
        hashes = (_hashes(splits, aligned, by_bytes=by_bytes) for by_bytes in (True, False))
        if not any(_agree(saved, each) for each in hashes):
            raise LCLRError(
                f"the data has changed since {self.path} was started; to train on the new data, "
                "choose another folder, or give overwrite=true in place of resume"
            )

    @property
    def _holds_work(self) -> bool:
        return contents.holds_work(self.path)

    @property
    def _resumes(self) -> bool:
        """A job that was stopped on its way to overwriting a run goes on to do that."""
        return self.settings["resume"] is not None and not contents.is_being_replaced(self.path)

    def _record_failure(self, error: Exception) -> None:
        status = Status.UNSUPPORTED if isinstance(error, UnsupportedError) else Status.FAILED
        cause = str(error) if isinstance(error, LCLRError | OSError) else repr(error)
        with suppress(LCLRError):  # a full disk must not hide the first error
            self._record(status, cause)

    def _record(self, status: Status, cause: str = "") -> None:
        # A job that is refused neither makes a folder nor touches the run that it would replace.
        if self.lock.held and (self._resumes or not self._holds_work):
            config = OmegaConf.to_yaml(OmegaConf.create(dict(self.settings)))
            write_json(self.path / STATUS_FILE, {"status": status, "cause": cause})
            write_atomically(self.path / CONFIG, config.encode())

    def _check_settings(self) -> None:
        saved = saved_settings(self.path)
        earlier = {key.removesuffix(".name"): value for key, value in saved.pop("earlier").items()}
        before, now = dict(flattened(saved)), dict(flattened(self.settings))
        for key in sorted((before.keys() | now.keys()) - {"device"}):
            newer = saved_value(saved, key, ...) is ...
            if key in earlier and key in now:
                before[key], newer = as_text(earlier[key]), False
            if before.get(key) != now.get(key) and not newer:  # a key that the release lacked
                raise LCLRError(
                    f"{self.path} was started with {key}={before.get(key, 'null')}, and cannot go "
                    f"on with {now.get(key, 'null')}"
                )


def saved_settings(path: Path) -> dict[str, Any]:
    """Those of the run in this folder, finished or not; empty if there is none to resume."""
    if not contents.holds_work(path) or contents.is_being_replaced(path):
        return {}
    settings = contents.read(path / CONFIG)
    if not isinstance(saved_value(settings, "tuned", None), dict):
        raise LCLRError(f"{path / CONFIG} is damaged: it is not the config of a run")
    return settings | {"earlier": earlier_settings(settings, Checkpoints(path).read)}


def saved_value(saved: Any, key: str, default: Any) -> Any:
    """By its dotted key. OmegaConf would resolve any interpolation that the file holds."""
    for name in key.split("."):
        if not isinstance(saved, Mapping) or name not in saved:
            return default
        saved = saved[name]
    return saved


def _hashes(splits: Splits, aligned: Splits, *, by_bytes: bool = True) -> dict[str, Any]:
    def hashes(rows: Sequence[Row], labels: Sequence[Any]) -> dict[str, Any]:
        content = zip((row.x for row in rows), labels, strict=True)
        return {
            "rows": len(rows),
            "sha256": digest(content, by_bytes=by_bytes),
            "annotations_sha256": digest(map(_annotations, rows)),
        }

    found = {name: hashes(rows, [r.label for r in rows]) for name, rows in vars(splits).items()}
    for name, rows in vars(aligned).items():
        if rows:
            found[f"alignment_{name}"] = hashes(rows, [row.gold.wanted.tolist() for row in rows])
    return found


def _annotations(row: Row) -> list[Any]:
    """What else in a file bears on training: the row's group, and its texts' own parses."""
    parses = [getattr(text, "parse", None) for text in row.x] if isinstance(row.x, Pair) else []
    return [row.group, *(parse.to_json() for parse in parses if parse is not None)]


def _agree(saved: Any, hashes: dict[str, Any]) -> bool:
    """On all that was saved, which for an older run is not the annotations."""
    return saved.keys() == hashes.keys() and all(
        saved[split].items() <= hashes[split].items() for split in hashes
    )
