"""A run's test metric, taken apart into the independent items that a bootstrap may resample.

A metric is a function of the sum, over the items, of a few statistics of each.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from lclr_torch.reporting.metrics import structure_statistics
from lclr_torch.reporting.run_files import PREDICTIONS
from lclr_torch.reporting.sweeps.jobs import Job

Records = Sequence[dict[str, Any]]
Statistics = dict[str, Any]  # by metric: a row for each item
Formula = Callable[[np.ndarray], np.ndarray]  # of the sums, along the last axis
TaskStatistics = Callable[[Job, Records], Statistics]  # from a run and its test predictions


def statistics_of(run: Job, of_tasks: TaskStatistics | None = None) -> dict[str, np.ndarray]:
    """For each metric that the run's predictions give back. A task's own may not be among them.

    Args:
        of_tasks: takes apart the metrics that particular tasks add, or count in their own way.
    """
    records, measured = run.lines(PREDICTIONS["test"]), run.metrics["test"]
    answers = [(record["prediction"], record["gold"]) for record in records if "gold" in record]
    right = [(said == gold, 1) for said, gold in answers]
    judged = [(record["correct"], 1) for record in records if "correct" in record]
    found = {"accuracy": judged or right}
    if "f1" in measured:
        found["f1"] = [(2 * (s is g is True), (s is True) + (g is True)) for s, g in answers]
    if "macro_f1" in measured:
        found |= _classes(answers)
    if all(isinstance(gold, float) for _, gold in answers):
        found |= _grades(answers)
    found |= _structures(records)
    if of_tasks is not None:
        found |= of_tasks(run, records)
    arrays = {metric: np.array(items, float) for metric, items in found.items() if len(items)}
    return {
        metric: arrays[metric]
        for metric, figure in measured.items()
        if metric in arrays and np.isclose(formula_of(metric)(arrays[metric].sum(axis=0)), figure)
    }


def formula_of(metric: str) -> Formula:
    return {"macro_f1": _mean_ratio, "pearson": _correlation}.get(metric, ratio)


def ratio(sums: np.ndarray) -> np.ndarray:
    return sums[..., 0] / np.maximum(sums[..., 1], 1)


def _mean_ratio(sums: np.ndarray) -> np.ndarray:
    """Over the classes that occur. Their numerators come first, and then their denominators."""
    above, below = np.split(sums, 2, axis=-1)
    return (above / np.maximum(below, 1)).sum(axis=-1) / (below > 0).sum(axis=-1)


def _correlation(sums: np.ndarray) -> np.ndarray:
    n, x, y, xx, yy, xy = np.moveaxis(sums, -1, 0)
    spread = np.sqrt(((n * xx - x**2) * (n * yy - y**2)).clip(np.finfo(float).tiny))
    return (n * xy - x * y) / spread


def _classes(answers: Sequence[tuple[Any, Any]]) -> Statistics:
    classes = sorted({label for answer in answers for label in answer}, key=repr)
    said, gold = (np.array([[a[k] == name for name in classes] for a in answers]) for k in (0, 1))
    return {"macro_f1": np.hstack([2.0 * (said & gold), 1.0 * said + gold])}


def _structures(records: Records) -> Statistics:
    each = [structure_statistics(r["parts"], r["gold_parts"]) for r in records if "gold_parts" in r]
    return {metric: [of_row[metric] for of_row in each] for metric in (each[0] if each else ())}


def _grades(answers: Sequence[tuple[float, float]]) -> Statistics:
    return {
        "pearson": [(1, x, y, x * x, y * y, x * y) for x, y in answers],
        "mse": [((x - y) ** 2, 1) for x, y in answers],
    }
