"""Jobs sorted into rows and columns, and within each cell the settings that do best on dev data."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

from lclr_torch.errors import LCLRError
from lclr_torch.reporting.metrics import merit
from lclr_torch.reporting.sweeps.jobs import Job, Status, is_about_data

Labels = tuple[str, ...]
_LEARNER = ("trainer", "model")
_BASELINES = ("two_stage",)
_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]\d+)?")


class Summary(NamedTuple):
    """Of one metric over seeds. A figure is None if there are too few seeds for it."""

    mean: float | None
    std: float | None
    seeds: int


@dataclass(frozen=True)
class Cell:
    """The jobs of one row and one column.

    Attributes:
        runs: one for each seed, with the settings that were picked. Empty if no job finished.
        picked: those settings, as key=value, where the cell had a choice.
        choices: how many settings were compared.
        left_out: the jobs that could not be counted, each with the reason.
    """

    jobs: Sequence[Job]
    runs: Sequence[Job] = ()
    picked: str = ""
    choices: int = 0
    left_out: Sequence[tuple[Job, str]] = ()

    def figures(self, metric: str, *, baseline: bool = False) -> np.ndarray:
        """The test figure of each seed's model, or of the two-stage model that its job fitted."""
        tests = (run.metrics["two_stage" if baseline else "test"] for run in self.runs)
        return np.array([test[metric] for test in tests if metric in test])

    def summary(self, metric: str, *, baseline: bool = False) -> Summary:
        seeds = len(figures := self.figures(metric, baseline=baseline))
        mean = figures.mean() if seeds else None
        return Summary(mean, figures.std(ddof=1) if seeds > 1 else None, seeds)

    def count(self, status: Status) -> int:
        return sum(job.status is status for job in self.jobs)


@dataclass(frozen=True)
class Grid:
    row_keys: Labels
    column_keys: Labels
    cells: dict[tuple[Labels, Labels], Cell]
    shown: Sequence[str] | None = None  # the metrics; None for all

    @property
    def rows(self) -> list[Labels]:
        return sorted({row for row, _ in self.cells}, key=_order)

    @property
    def columns(self) -> list[Labels]:
        return sorted({column for _, column in self.cells}, key=_order)

    def in_order(self) -> list[tuple[Labels, Labels, Cell]]:
        places = [(row, column) for column in self.columns for row in self.rows]
        return [(*place, self.cells[place]) for place in places if place in self.cells]

    def metrics(self, column: Labels) -> list[str]:
        measured = dict.fromkeys(chain(*(run.metrics["test"] for run in self.runs(column))))
        return [metric for metric in self.shown or measured if metric in measured]

    def runs(self, column: Labels | None = None) -> list[Job]:
        """Those that count, in one column or in all."""
        cells = (cell for (_, at), cell in self.cells.items() if column in (at, None))
        return [run for cell in cells for run in cell.runs]

    def shows_baseline(self, column: Labels, metric: str) -> bool:
        """The runs' own, unless two-stage has cells of its own on the same test rows."""
        baselines = (run for run in self.runs() if run.settings.get("trainer") in _BASELINES)
        covered = {run.hashes.get("test") for run in baselines}
        return any(
            metric in run.metrics["two_stage"] and run.hashes.get("test") not in covered
            for run in self.runs(column)
        )

    def title(self, row: Labels = (), column: Labels = ()) -> str:
        """A group is named by its option alone, and any other setting as key=value."""
        pairs = [
            *zip(self.row_keys, row, strict=False),
            *zip(self.column_keys, column, strict=False),
        ]
        return " ".join(f"{key}={value}" if "." in key else value for key, value in pairs if value)


def arrange(
    jobs: Sequence[Job],
    *,
    rows: Sequence[str] | None = None,
    columns: Sequence[str] = (),
    select: str | None = None,
    metrics: Sequence[str] | None = None,
) -> Grid:
    """Whatever varies, and makes no row or column, is picked by the dev metric `select`.

    Learners and data are never picked among: they get rows and columns of their own. Without
    `rows`, so does everything but the trainer's own keys.
    """
    keys = list(settings := _settings(jobs))
    for key in [*(rows or ()), *columns]:
        if key not in keys:
            varying = ", ".join(_separating(settings, [], keys)) or "none"
            raise LCLRError(f"these runs have no setting {key!r}; those that vary are: {varying}")
    if both := set(rows or ()) & set(columns):
        raise LCLRError(f"{both.pop()} cannot make both the rows and the columns")
    measured = dict.fromkeys(chain(*(job.metrics.get("test", ()) for job in jobs)))
    if measured and (unknown := [metric for metric in metrics or () if metric not in measured]):
        raise LCLRError(f"these runs have no metric {unknown[0]!r}; they have {list(measured)}")

    apart = [k for k in keys if k in _LEARNER or not (rows or k.startswith("trainer."))]
    rows = list(rows or ([] if "trainer" in columns else ["trainer"]))
    about_data = list(filter(is_about_data, keys))
    but_learner = [key for key in (*rows, *columns) if key not in _LEARNER]
    columns = [*columns, *_separating(settings, but_learner, about_data)]
    rows += _separating(settings, [*rows, *columns], apart)
    cells = {
        (labels[: len(rows)], labels[len(rows) :]): _cell(alike, select)
        for labels, alike in _grouped(settings, [*rows, *columns]).items()
    }
    return Grid(tuple(rows), tuple(columns), cells, metrics)


def _cell(jobs: Sequence[Job], select: str | None) -> Cell:
    left_out = [
        (job, f"{job.status}: {job.cause}" if job.cause else str(job.status))
        for job in jobs
        if job.status is not Status.FINISHED
    ]
    finished = [job for job in jobs if job.status is Status.FINISHED]
    if not finished:
        return Cell(jobs, left_out=left_out)
    settings, candidates = _settings(finished), []
    keys = _separating(settings, [], settings)
    for _, alike in sorted(_grouped(settings, keys).items(), key=lambda item: _order(item[0])):
        newest = {job.seeds: job for job in alike}
        left_out += [
            (job, "a newer run repeats it") for job in alike if job is not newest[job.seeds]
        ]
        candidates.append(list(newest.values()))
    # A mean over fewer seeds is luckier, and may be over other dev sets.
    most = max(map(len, candidates))
    left_out += [
        (job, f"its settings finished with fewer than {most} seeds")
        for runs in candidates
        for job in runs
        if len(runs) < most
    ]
    complete = [runs for runs in candidates if len(runs) == most]
    metric = select or _common_dev_metric(list(chain(*complete)))
    best = max(complete, key=lambda runs: _dev_figure(runs, metric))
    picked = " ".join(f"{k}={v or 'null'}" for k, v in zip(keys, best[0].values(keys), strict=True))
    return Cell(jobs, best, picked, len(complete), left_out)


def _common_dev_metric(runs: Sequence[Job]) -> str | None:
    """Runs may have picked their epochs by different metrics, whose figures do not compare."""
    used = (run.metrics.get("dev_metric") for run in runs)
    return next((name for name in used if all(name in run.metrics["dev"] for run in runs)), None)


def _dev_figure(runs: Sequence[Job], select: str | None) -> float:
    dev = runs[0].metrics["dev"]
    metric = select or runs[0].metrics.get("dev_metric") or next(iter(dev))
    if metric not in dev:
        raise LCLRError(
            f"--select takes a dev metric, and {runs[0].folder} has {list(dev)}, not {metric!r}"
        )
    mean = np.mean([run.metrics["dev"].get(metric, np.nan) for run in runs])
    return float(np.nan_to_num(merit(metric, float(mean)), nan=-np.inf))


def _settings(jobs: Sequence[Job]) -> pd.DataFrame:
    """A row for each job, which is its index, and a column for each key.

    Groups come first: once they are placed, the keys that follow from them no longer vary.
    """
    table = pd.DataFrame([job.settings for job in jobs], index=jobs, dtype=object).fillna("")
    return table[sorted(table, key=lambda key: (key.count("."), key not in _LEARNER))]


def _separating(settings: pd.DataFrame, placed: Sequence[str], keys: Iterable[str]) -> list[str]:
    """Each of `keys` that tells apart two jobs which `placed` and the keys before it do not."""
    added: list[str] = []
    count = len(_grouped(settings, placed))
    for key in keys:
        if settings[key].nunique() > 1:
            before, count = count, len(_grouped(settings, [*placed, *added, key]))
            if count > before:
                added.append(key)
    return added


def _grouped(settings: pd.DataFrame, keys: Sequence[str]) -> dict[Labels, list[Job]]:
    if not keys:
        return {(): list(settings.index)}
    columns = [settings.get(key, [""] * len(settings)) for key in keys]
    groups = settings.index.to_series().groupby(columns, sort=False)
    return {labels: list(jobs) for labels, jobs in groups}


def _order(labels: Labels) -> tuple:
    """The baseline first, and numbers by their size."""
    return tuple(
        (label not in _BASELINES, float(label) if _NUMBER.fullmatch(label) else np.inf, label)
        for label in labels
    )
