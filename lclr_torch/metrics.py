"""Metrics, as fractions."""

from collections.abc import Iterable

import numpy as np

Metrics = dict[str, float]


def decision_metrics(scores: np.ndarray, labels: np.ndarray) -> Metrics:
    """Accuracy and F1 of saying yes when the score is at least 0."""
    predicted = scores >= 0
    hits, claimed = np.sum(predicted & labels), predicted.sum() + labels.sum()
    return {
        "accuracy": float(np.mean(predicted == labels)),
        "f1": float(2 * hits / max(claimed, 1)),
    }


def gold_rank(scores: np.ndarray, gold: list[int]) -> int:
    """The rank, from 1, of the best gold candidate. It loses every tie with a wrong one."""
    return 1 + int(np.count_nonzero(~(np.delete(scores, gold) < scores[gold].max())))


def top_positions(scores: np.ndarray, count: int) -> np.ndarray:
    """Of the `count` highest scores, best first. A tie goes to the earlier."""
    cut = max(len(scores) - count, 0)
    high = np.flatnonzero(scores >= np.partition(scores, cut)[cut])
    return high[np.argsort(-scores[high], kind="stable")[:count]]


def ranking_metrics(ranks: Iterable[int]) -> Metrics:
    """Accuracy at 1 and mean reciprocal rank."""
    rank = np.fromiter(ranks, np.int64)
    return {"accuracy": float(np.mean(rank == 1)), "mrr": float(np.mean(1 / rank))}


def retrieval_metrics(lists: Iterable[tuple[np.ndarray, np.ndarray]]) -> Metrics:
    """Mean average precision and mean reciprocal rank of (scores, labels), each with a yes.

    A yes loses every tie with a no.
    """
    ranks = [1 + np.flatnonzero(yes[np.lexsort((yes, -scores))]) for scores, yes in lists]
    return {
        "map": float(np.mean([np.mean(np.arange(1, len(own) + 1) / own) for own in ranks])),
        "mrr": float(np.mean([1 / own[0] for own in ranks])),
    }
