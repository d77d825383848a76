"""A run's test metric, taken apart into the independent items that a bootstrap may resample.

A metric is a function of the sum, over the items, of a few statistics of each.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from lclr_torch.reporting.metrics import retrieval_metrics
from lclr_torch.reporting.sweeps.jobs import Job

Records = Sequence[dict[str, Any]]
Statistics = dict[str, Any]  # by metric: a row for each item
Formula = Callable[[np.ndarray], np.ndarray]  # of the sums, along the last axis


def statistics_of(run: Job) -> dict[str, np.ndarray]:
    """For each metric that the run's predictions give back. A task's own may not be among them."""
    records, measured = run.lines("predictions.jsonl"), run.metrics["test"]
    answers = [(record["prediction"], record["gold"]) for record in records if "gold" in record]
    right = [(said == gold, 1) for said, gold in answers]
    judged = [(record["correct"], 1) for record in records if "correct" in record]
    found = {"accuracy": judged or right, "pair_accuracy": right} | _names(records)
    if "f1" in measured:
        found["f1"] = [(2 * (s is g is True), (s is True) + (g is True)) for s, g in answers]
    if "macro_f1" in measured:
        found |= _classes(answers)
    if all(isinstance(gold, float) for _, gold in answers):
        found |= _grades(answers)
    if "map" in measured:
        found |= _questions(records)
    if "alignment_f1" in measured:
        found |= _links(run.lines("alignment_predictions.jsonl"))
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
    said, gold = (np.array([[a[k] == own for own in classes] for a in answers]) for k in (0, 1))
    return {"macro_f1": np.hstack([2.0 * (said & gold), 1.0 * said + gold])}


def _grades(answers: Sequence[tuple[float, float]]) -> Statistics:
    return {
        "pearson": [(1, x, y, x * x, y * y, x * y) for x, y in answers],
        "mse": [((x - y) ** 2, 1) for x, y in answers],
    }


def _names(records: Records) -> Statistics:
    """Where names were ranked, the item is the distinct name."""
    ranks = {tuple(record["tokens_a"]): record["rank"] for record in records if "rank" in record}
    if not ranks:
        return {}
    return {
        "accuracy": [(rank == 1, 1) for rank in ranks.values()],
        "mrr": [(1 / rank, 1) for rank in ranks.values()],
    }


def _questions(records: Records) -> Statistics:
    """Where answers were ranked, the item is the question."""
    candidates = defaultdict(list)
    for record in records:
        score = -np.inf if record["score"] is None else record["score"]
        candidates[record.get("a")].append((score, record["gold"]))
    lists = [tuple(map(np.array, zip(*own, strict=True))) for own in candidates.values()]
    figures = [retrieval_metrics([(scores, gold)]) for scores, gold in lists if gold.any()]
    return {metric: [(own[metric], 1) for own in figures] for metric in ("map", "mrr")}


def _links(records: Records) -> Statistics:
    sides = [
        [set(map(tuple, r[side])) for side in ("alignment", "gold_alignment")] for r in records
    ]
    return {
        "alignment_precision": [(len(found & gold), len(found)) for found, gold in sides],
        "alignment_recall": [(len(found & gold), len(gold)) for found, gold in sides],
        "alignment_f1": [(2 * len(found & gold), len(found) + len(gold)) for found, gold in sides],
    }
