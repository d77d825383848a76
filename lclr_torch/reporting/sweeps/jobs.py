"""The jobs under a folder, finished or not. docs/reference/run_folder.md describes their files."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Any

import yaml

from lclr_torch.errors import LCLRError
from lclr_torch.reporting.run_files import CONFIG, MANIFEST, METRICS, PROVENANCE, STATUS_FILE

_SEEDS = ("seed", "data.seed")
# These change no result, or only repeat another key.
_OPERATIONAL = "progress", "overwrite", "resume", "checkpoint_seconds"
NOT_SETTINGS = (*_OPERATIONAL, "learner", "default_C", "tuned", "_partial_")


class Status(StrEnum):
    FINISHED = "finished"
    FAILED = "failed"
    UNFINISHED = "unfinished"
    UNSUPPORTED = "unsupported"


@dataclass(frozen=True, eq=False)
class Job:
    """One folder.

    Attributes:
        settings: by dotted key, as text, without the seeds. A group's own key names its option.
        cause: why it did not finish, if that is known.
        hashes: of the rows of each split.
    """

    folder: Path
    status: Status
    settings: Mapping[str, str] = field(default_factory=dict)
    seeds: tuple[str, ...] = ()
    cause: str = ""
    metrics: Mapping[str, Any] = field(default_factory=dict)
    hashes: Mapping[str, str] = field(default_factory=dict)

    def values(self, keys: Iterable[str]) -> tuple[str, ...]:
        """The settings of `keys`; "" for one that this job lacks."""
        return tuple(self.settings.get(key, "") for key in keys)

    def lines(self, name: str) -> list[dict[str, Any]]:
        """One of its JSON Lines files."""
        try:
            return list(map(json.loads, (self.folder / name).read_bytes().splitlines()))
        except (OSError, ValueError) as error:
            raise LCLRError(f"cannot read {self.folder / name}: {error}") from error


def is_about_data(key: str) -> bool:
    return key in ("task", "labels") or key.partition(".")[0] in ("data", "alignments")


def find_jobs(roots: Iterable[Path]) -> list[Job]:
    """Oldest first."""
    folders: dict[Path, Path] = {}
    for root in roots:
        marks = [*root.rglob(PROVENANCE), *root.rglob(STATUS_FILE)]
        found = [mark.parent for mark in marks if mark.with_name(CONFIG).is_file()]
        if not found:
            raise LCLRError(f"there is no run under {root}")
        folders |= {folder.resolve(): folder for folder in found}
    by_age = sorted(folders.values(), key=lambda f: ((f / CONFIG).stat().st_mtime, f))
    return _told_apart_by_rows(list(map(_read, by_age)))


def _read(folder: Path) -> Job:
    job = Job(folder, Status.UNFINISHED)
    try:
        settings = dict(flattened(yaml.safe_load((folder / CONFIG).read_bytes())))
        seeds = tuple(settings.pop(key, "") for key in _SEEDS)
        job = replace(job, settings=settings, seeds=seeds)
        if (folder / MANIFEST).exists():
            metrics, provenance = (_json(folder / f) for f in (METRICS, PROVENANCE))
            metrics["two_stage"] = metrics.get("two_stage") or {}
            for split in ("dev", "test", "two_stage"):
                metrics[split] = {name: float(value) for name, value in metrics[split].items()}
            hashes = {split: rows["sha256"] for split, rows in provenance["data"].items()}
            return replace(job, status=Status.FINISHED, metrics=metrics, hashes=hashes)
        if (folder / STATUS_FILE).exists():
            ending = _json(folder / STATUS_FILE)
            return replace(job, status=Status(ending["status"]), cause=ending["cause"])
    except (OSError, ValueError, KeyError, TypeError, AttributeError, yaml.YAMLError) as error:
        return replace(job, status=Status.FAILED, cause=f"its files are damaged: {error!r}")
    return job


def _json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def flattened(config: Mapping[str, Any], group: str = "") -> Iterator[tuple[str, str]]:
    for key, value in config.items():
        if key in (*NOT_SETTINGS, "workers") or value is None or value == []:
            continue
        dotted = f"{group}.{key}" if group else key
        if isinstance(value, Mapping):
            yield from flattened(value, dotted)
        elif key == "name" or (key == "_target_" and "name" not in config):
            yield group, str(value).rpartition(".")[2]
        elif key != "_target_":
            yield dotted, as_text(value)


def as_text(value: Any) -> str:
    """A value as it would be typed in an override."""
    if isinstance(value, list):
        return f"[{','.join(map(as_text, value))}]"
    if isinstance(value, bool):
        return str(value).lower()
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _told_apart_by_rows(jobs: list[Job]) -> list[Job]:
    """Jobs whose settings name the same data, but whose rows differ, gain a setting for that."""

    def source(job: Job) -> tuple:
        named = frozenset(item for item in job.settings.items() if is_about_data(item[0]))
        return named, job.seeds[1:]

    def rows(job: Job) -> str:
        return "-".join(job.hashes.get(split, "")[:4] for split in ("train", "dev", "test"))

    seen = defaultdict(set)
    for job in jobs:
        if job.hashes:
            seen[source(job)].add(rows(job))
    return [
        replace(job, settings={**job.settings, "data.sha256": rows(job)})
        if job.hashes and len(seen[source(job)]) > 1
        else job
        for job in jobs
    ]
