"""What a job writes besides its run: what it starts from, and why it did not finish."""

import platform
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

from lclr_torch.app.overrides import plain_errors
from lclr_torch.data.splits import Splits
from lclr_torch.errors import LCLRError, UnsupportedError
from lclr_torch.reporting.sweeps.jobs import STATUS_FILE, Status
from lclr_torch.runs.storage import MANIFEST, digest, write_json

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
    "spacy",
    "nltk",
    "transformers",
)


@contextmanager
def recorded(folder: Path, settings: Mapping[str, Any]) -> Iterator[None]:
    """Keep a status in the folder until the job finishes, so that `lclr report` can show it."""

    def record(status: Status, cause: str = "") -> None:
        # A job that is refused neither makes a folder nor touches the run that it would replace.
        if folder.is_dir() and not (folder / MANIFEST).exists():
            _write_config(folder, settings)
            write_json(folder / STATUS_FILE, {"status": status, "cause": cause})

    record(Status.UNFINISHED)
    try:
        with plain_errors():
            yield
    except Exception as error:
        status = Status.UNSUPPORTED if isinstance(error, UnsupportedError) else Status.FAILED
        with suppress(OSError):  # a full disk must not hide the first error
            record(status, str(error) if isinstance(error, LCLRError | OSError) else repr(error))
        raise
    (folder / STATUS_FILE).unlink(missing_ok=True)


def open_folder(folder: Path, settings: Mapping[str, Any], splits: Splits, aligned: Splits) -> None:
    """Clear what an earlier run left, and record what this one starts from."""
    folder.mkdir(parents=True, exist_ok=True)
    if (folder / "provenance.json").exists():
        for stale in (folder / MANIFEST, *folder.glob("events.out.tfevents.*")):
            stale.unlink(missing_ok=True)
    _write_config(folder, settings)
    contents = {name: [(row.x, row.label) for row in rows] for name, rows in vars(splits).items()}
    for name, rows in vars(aligned).items():
        if rows:
            contents[f"alignment_{name}"] = [(row.x, row.gold["match"].tolist()) for row in rows]
    provenance = {
        "python": platform.python_version(),
        "versions": {
            name: each.version for name in _LIBRARIES for each in distributions(name=name)
        },
        "data": {name: {"rows": len(own), "sha256": digest(own)} for name, own in contents.items()},
    }
    write_json(folder / "provenance.json", provenance, indent=2)


def _write_config(folder: Path, settings: Mapping[str, Any]) -> None:
    OmegaConf.save(OmegaConf.create(dict(settings)), folder / "config.yaml")
