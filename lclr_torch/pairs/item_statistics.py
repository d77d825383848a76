"""The metrics of the pair tasks, taken apart into items for the bootstrap of `lclr report`."""

from collections import defaultdict

import numpy as np

from lclr_torch.pairs.run_files import PAIR_PREDICTIONS
from lclr_torch.reporting.metrics import retrieval_metrics, structure_statistics
from lclr_torch.reporting.sweeps.item_statistics import Records, Statistics
from lclr_torch.reporting.sweeps.jobs import Job


def pair_statistics(run: Job, records: Records) -> Statistics:
    right = [(record["prediction"] == record["gold"], 1) for record in records if "gold" in record]
    found = {"pair_accuracy": right} | _names(records)
    if "map" in run.metrics["test"]:
        found |= _questions(records)
    if "evidence_found" in run.metrics["test"]:
        each = (
            structure_statistics(r["parts"], r["gold_parts"]) for r in records if "gold_parts" in r
        )
        found["evidence_found"] = [(of_row["structure_recall"][0] > 0, 1) for of_row in each]
    if "alignment_f1" in run.metrics["test"]:
        found |= _links(run.lines(PAIR_PREDICTIONS["alignments"]))
    return found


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
    lists = [tuple(map(np.array, zip(*scored, strict=True))) for scored in candidates.values()]
    figures = [retrieval_metrics([(scores, gold)]) for scores, gold in lists if gold.any()]
    return {metric: [(each[metric], 1) for each in figures] for metric in ("map", "mrr")}


def _links(records: Records) -> Statistics:
    each = [
        structure_statistics({"match": r["alignment"]}, {"match": r["gold_alignment"]})
        for r in records
    ]
    return {
        f"alignment_{name}": [of_row[f"structure_{name}"] for of_row in each]
        for name in ("precision", "recall", "f1")
    }
