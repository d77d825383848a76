"""Metrics. Most are fractions, and higher is better."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

Metrics = dict[str, float]
Parts = Mapping[str, Sequence[Sequence[int]]]  # the indices of a structure's parts, by block
STRUCTURE_F1 = "structure_f1"
SMOOTH_ACCURACY = "smooth_accuracy"  # only of dev data, where it serves to choose
_NOT_FRACTIONS = ("pearson", "spearman", "mse")
_LOWER_IS_BETTER = ("mse", "aer")


def merit(name: str, value: float) -> float:
    """The figure with the sign that makes higher better."""
    return -value if name in _LOWER_IS_BETTER else value


def is_fraction(name: str) -> bool:
    """Whether the metric is shown in percent."""
    return name not in _NOT_FRACTIONS


def shown(name: str, value: float) -> str:
    return f"{value:.1%}" if is_fraction(name) else f"{value:.3f}"


def decision_metrics(scores: np.ndarray, labels: np.ndarray) -> Metrics:
    """Accuracy and F1 of saying yes when the score is at least 0."""
    predicted = scores >= 0
    hits, claimed = np.sum(predicted & labels), predicted.sum() + labels.sum()
    return {
        "accuracy": float(np.mean(predicted == labels)),
        "f1": float(2 * hits / max(claimed, 1)),
    }


def class_metrics(predicted: np.ndarray, gold: np.ndarray) -> Metrics:
    """Accuracy, and the mean F1 of the classes that are predicted or gold. Both hold numbers."""
    from sklearn.metrics import f1_score

    return {
        "accuracy": float(np.mean(predicted == gold)),
        "macro_f1": float(f1_score(gold, predicted, average="macro")),
    }


def grade_metrics(predicted: np.ndarray, gold: np.ndarray) -> Metrics:
    """The two correlations, which are 0 if either side is constant, and the mean squared error."""
    from scipy import stats

    predicted, both_vary = predicted.astype(np.float64), np.ptp(predicted) > 0 and np.ptp(gold) > 0
    return {
        "pearson": float(stats.pearsonr(predicted, gold).statistic) if both_vary else 0.0,
        "spearman": float(stats.spearmanr(predicted, gold).statistic) if both_vary else 0.0,
        "mse": float(np.mean((predicted - gold) ** 2)),
    }


def structure_statistics(found: Parts, gold: Parts) -> dict[str, tuple[int, int]]:
    """What one row adds above and below the line of each metric, over the blocks of its gold."""
    said, right = ({(b, *index) for b in gold for index in parts[b]} for parts in (found, gold))
    hits = len(said & right)
    return {
        "structure_precision": (hits, len(said)),
        "structure_recall": (hits, len(right)),
        STRUCTURE_F1: (2 * hits, len(said) + len(right)),
        "structure_exact": (said == right, 1),
    }


def structure_metrics(statistics: Sequence[Mapping[str, tuple[int, int]]]) -> Metrics:
    """Over the parts of all rows together; none if there are no rows."""
    names = statistics[0] if statistics else ()
    sums = {name: np.sum([of_row[name] for of_row in statistics], axis=0) for name in names}
    return {name: float(above / max(below, 1)) for name, (above, below) in sums.items()}


def gold_rank(scores: np.ndarray, gold: list[int]) -> int:
    """The rank, from 1, of the best gold candidate. It loses every tie with a wrong one."""
    return 1 + int(np.count_nonzero(~(np.delete(scores, gold) < scores[gold].max())))


def smooth_hit(scores: np.ndarray, gold: list[int]) -> float:
    """Whether a gold candidate comes first, as a sigmoid of its lead over the best wrong one.

    The lead is in standard deviations of the wrong scores, so their scale does not matter.
    """
    wrong, best = np.delete(scores, gold).astype(np.float64), scores[gold].max()
    wrong = wrong[np.isfinite(wrong)]
    if not (len(wrong) and np.ptp(wrong) and np.isfinite(best)):
        return float(gold_rank(scores, gold) == 1)
    return float(1 + np.tanh((best - wrong.max()) / wrong.std())) / 2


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
        "map": float(np.mean([np.mean(np.arange(1, len(r) + 1) / r) for r in ranks])),
        "mrr": float(np.mean([1 / r[0] for r in ranks])),
    }
