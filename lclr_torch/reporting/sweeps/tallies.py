"""A run's test metric, taken apart into the independent items that a bootstrap may resample.

Every metric here is Σ numerator / Σ denominator over the items.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from lclr_torch.metrics import retrieval_metrics
from lclr_torch.reporting.sweeps.jobs import Job

Records = Sequence[dict[str, Any]]
Tallies = dict[str, list[tuple[float, float]]]


def tallies_of(run: Job) -> dict[str, np.ndarray]:
    """(items, 2) for each metric that the run's predictions give back. A task's own may not be."""
    records = run.lines("predictions.jsonl")
    tallies = _decisions(records) | _names(records)
    if "map" in run.metrics["test"]:
        tallies |= _questions(records)
    if "alignment_f1" in run.metrics["test"]:
        tallies |= _links(run.lines("alignment_predictions.jsonl"))
    arrays = {metric: np.array(items, float) for metric, items in tallies.items() if items}
    return {
        metric: arrays[metric]
        for metric, figure in run.metrics["test"].items()
        if metric in arrays and np.isclose(ratio(arrays[metric].sum(axis=0)), figure)
    }


def ratio(totals: np.ndarray) -> np.ndarray:
    return totals[..., 0] / np.maximum(totals[..., 1], 1)


def _decisions(records: Records) -> Tallies:
    answers = [(record["prediction"], record["gold"]) for record in records if "gold" in record]
    right: list[tuple[float, float]] = [(said == gold, 1) for said, gold in answers]
    return {
        "accuracy": right,
        "pair_accuracy": right,
        "f1": [(2 * (said and gold), said + gold) for said, gold in answers],
    }


def _names(records: Records) -> Tallies:
    """Where names were ranked, the item is the distinct name."""
    ranks = {tuple(record["tokens_a"]): record["rank"] for record in records if "rank" in record}
    if not ranks:
        return {}
    return {
        "accuracy": [(rank == 1, 1) for rank in ranks.values()],
        "mrr": [(1 / rank, 1) for rank in ranks.values()],
    }


def _questions(records: Records) -> Tallies:
    """Where answers were ranked, the item is the question."""
    candidates = defaultdict(list)
    for record in records:
        score = -np.inf if record["score"] is None else record["score"]
        candidates[record.get("a")].append((score, record["gold"]))
    lists = [tuple(map(np.array, zip(*own, strict=True))) for own in candidates.values()]
    figures = [retrieval_metrics([(scores, gold)]) for scores, gold in lists if gold.any()]
    return {metric: [(own[metric], 1) for own in figures] for metric in ("map", "mrr")}


def _links(records: Records) -> Tallies:
    sides = [
        [set(map(tuple, r[side])) for side in ("alignment", "gold_alignment")] for r in records
    ]
    return {
        "alignment_precision": [(len(found & gold), len(found)) for found, gold in sides],
        "alignment_recall": [(len(found & gold), len(gold)) for found, gold in sides],
        "alignment_f1": [(2 * len(found & gold), len(found) + len(gold)) for found, gold in sides],
    }
