"""Paired bootstrap intervals for the difference between two learners."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import cast

import numpy as np
from scipy import stats

from lclr_torch.errors import LCLRError
from lclr_torch.reporting.sweeps.grid import Grid, Labels, Summary
from lclr_torch.reporting.sweeps.item_statistics import (
    Formula,
    TaskStatistics,
    formula_of,
    ratio,
    statistics_of,
)
from lclr_torch.reporting.sweeps.jobs import Job

RESAMPLES, CONFIDENCE = 10_000, 0.95
_RESAMPLES_AT_ONCE = 100

Place = tuple[Labels, Labels]


@dataclass(frozen=True)
class Difference:
    """How far the second learner is above the first."""

    where: str
    metric: str
    first: Summary
    second: Summary
    interval: tuple[float, float] | None  # None if the metric has no known items

    @property
    def mean(self) -> float:
        return cast(float, self.second.mean) - cast(float, self.first.mean)


def differences(grid: Grid, first: str, second: str, of_tasks: TaskStatistics) -> list[Difference]:
    """Compare two learners wherever both have a cell.

    Args:
        first, second: each is labels of rows or columns, as `value` or `key=value`, with commas
            between.
        of_tasks: as for `statistics_of`.
    """
    found, read = [], cache(partial(statistics_of, of_tasks=of_tasks))
    for where, places in _paired(grid, first, second):
        sides = [grid.cells[place].runs for place in places]
        for metric in grid.metrics(places[0][1]):
            if not all(metric in run.metrics["test"] for runs in sides for run in runs):
                continue
            by_set = _by_test_set(sides, metric, f"{first} and {second} {where}".strip())
            one, other = (grid.cells[place].summary(metric) for place in places)
            interval = None
            if all(metric in read(run) for runs in sides for run in runs):
                items = [[[read(run)[metric] for run in runs] for runs in both] for both in by_set]
                interval = paired_interval(items, formula_of(metric))
            found.append(Difference(where, metric, one, other, interval))
    if not found:
        raise LCLRError(
            f"{first} and {second} have no finished runs on a common test set, with the same "
            "settings and metric"
        )
    return found


def paired_interval(
    test_sets: Sequence[Sequence[Sequence[np.ndarray]]], formula: Formula = ratio
) -> tuple[float, float]:
    """The percentile interval of the second learner's mean over runs, less the first's.

    Each test set's items are resampled, and all runs on that set are scored on the same resample.

    Args:
        test_sets: for each, and for each of the two learners, the item statistics of each run.
    """
    by_set = [[*first, *second] for first, second in test_sets]
    runs = np.array([list(map(len, learners)) for learners in test_sets])
    weights = [np.repeat([-1, 1] / runs.sum(axis=0), counts) for counts in runs]

    def difference(*drawn: np.ndarray, axis: int) -> np.ndarray | int:
        return sum(
            weight @ np.array([formula(run[items].sum(axis=-2)) for run in on_set])
            for weight, on_set, items in zip(weights, by_set, drawn, strict=True)
        )

    low, high = stats.bootstrap(
        [np.arange(len(on_set[0])) for on_set in by_set],
        difference,
        n_resamples=RESAMPLES,
        batch=_RESAMPLES_AT_ONCE,
        confidence_level=CONFIDENCE,
        method="percentile",
        rng=0,
    ).confidence_interval
    return float(low), float(high)


def _by_test_set(sides: Sequence[Sequence[Job]], metric: str, who: str) -> list[list[list[Job]]]:
    # A metric named KIND_… is measured on the split KIND_test, if the runs have one.
    split = f"{metric.partition('_')[0]}_test"
    if split not in sides[0][0].hashes:
        split = "test"
    first, second = ({run.hashes.get(split, "") for run in runs} for runs in sides)
    if first != second:
        lone = next(
            run for runs in sides for run in runs if run.hashes.get(split) in first ^ second
        )
        raise LCLRError(
            f"cannot pair {who}: their test sets differ, and only one of them was scored on that "
            f"of {lone.folder}. Give both the same data and the same values of data.seed"
        )
    return [
        [[run for run in runs if run.hashes.get(split, "") == rows] for runs in sides]
        for rows in sorted(first)
    ]


def _paired(grid: Grid, *names: str) -> Iterator[tuple[str, tuple[Place, Place]]]:
    """Cells are paired on each label that varies among the cells of either name."""
    first, second = (_named(grid, name) for name in names)
    if first == second:
        raise LCLRError(f"{' and '.join(names)} name the same runs")

    def varies(axis: int, k: int) -> bool:
        return any(len({place[axis][k] for place in side}) > 1 for side in (first, second))

    def shared(place: Place) -> Place:
        row, column = (
            tuple(label if varies(axis, k) else "" for k, label in enumerate(labels))
            for axis, labels in enumerate(place)
        )
        return row, column

    partners = {shared(place): place for place in second}
    for place in first:
        if partners.get(shared(place), place) != place:
            yield grid.title(*shared(place)), (place, partners[shared(place)])


def _named(grid: Grid, name: str) -> list[Place]:
    keys, wanted, places = (*grid.row_keys, *grid.column_keys), set(name.split(",")), []
    for row, column, cell in grid.in_order():
        labels = [*row, *column]
        spelt = {f"{key}={label or 'null'}" for key, label in zip(keys, labels, strict=True)}
        if cell.runs and wanted <= spelt.union(labels):
            places.append((row, column))
    if not places:
        known = "; ".join(grid.title(row).replace(" ", ",") for row in grid.rows)
        raise LCLRError(
            f"no finished run is labelled {name!r}; the rows are: {known}. To compare the values "
            "of a setting, give its key to --rows"
        )
    return places
