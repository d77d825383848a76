"""A threshold for matching queries against a list, when most queries have no match on it.

The best of a thousand wrong candidates scores far above a typical one, so the threshold must come
from each query's best score against a list of the real size.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil, sqrt
from numbers import Real
from typing import NamedTuple, cast

import numpy as np

from lclr_torch.data.rows import Row
from lclr_torch.errors import LCLRError
from lclr_torch.pairs.inference import PairPredictor
from lclr_torch.pairs.task import PairTask
from lclr_torch.reporting.metrics import gold_rank
from lclr_torch.support.checks import whole_number

log = logging.getLogger(__name__)

_USUAL_SHARE = 0.02  # 1,000 of 50,000
# The lowest score that passes must do so in `predict` too, which adds it up in another order.
_ROUNDING = 1e-5

Calibration = dict[str, float]


@dataclass(frozen=True)
class Goal:
    """What the threshold must give. `PairRun.calibrate` describes the fields."""

    precision: float | None
    recall: float | None
    share: float | None
    top: int

    def __post_init__(self) -> None:
        if (self.precision is None) == (self.recall is None):
            raise LCLRError("give either a precision or a recall")
        fractions = [each for each in (self.precision, self.recall, self.share) if each is not None]
        if not all(isinstance(each, Real) and 0 < each <= 1 for each in fractions):
            raise LCLRError("a precision, a recall and a share are fractions above 0, such as 0.95")
        whole_number("top", self.top, 1)


class Outcomes(NamedTuple):
    """For each query: its best score, and the score and the rank of its right candidate.

    Without a right candidate, those are −inf and inf.
    """

    score: np.ndarray
    gold_score: np.ndarray
    gold_rank: np.ndarray

    @property
    def matched(self) -> np.ndarray:
        return np.isfinite(self.gold_rank)


def calibrate(
    predictor: PairPredictor, rows: Sequence[Row], listed: Sequence[Row] | None, goal: Goal
) -> Calibration:
    """docs/how-to/screening.md describes the arguments and the result."""
    task, share = predictor.task, goal.share
    if not task.label_kind.is_yes_no:
        raise LCLRError("calibration needs a run that was trained on yes/no labels")
    task.check_texts([replace(row, x=text) for row in rows for text in row.x if text])
    if listed is None:
        listed = list({task.identity(r.x.b): replace(r, x=r.x.b) for r in rows if r.x.b}.values())
    else:
        task.check_texts(listed)
    queries, gold = _answer_key(task, rows, listed)
    if not any(gold):
        raise LCLRError(
            f"{rows[0].origin} onwards: no query has its match on the list; "
            "add the queries' matches to a copy of the list, and calibrate against that"
        )
    if share is None and all(gold):
        log.info("every query has a match; assuming --share %g of the real ones do", _USUAL_SHARE)
        share = _USUAL_SHARE
    outcomes = _outcomes(predictor, queries, listed, gold)
    share = share or float(outcomes.matched.mean())
    counts = {"queries": len(queries), "matched": sum(map(bool, gold)), "list_size": len(listed)}
    if goal.precision is None:
        found = highest_threshold(outcomes, cast(float, goal.recall), share, goal.top)
    else:
        found = lowest_threshold(outcomes, goal.precision, share)
    found["threshold"] -= _ROUNDING * (1 + abs(found["threshold"]))
    return found | counts | {"share": share}


def lowest_threshold(outcomes: Outcomes, precision: float, share: float) -> Calibration:
    """That gives this precision. Its recall counts the best candidates alone."""
    order = np.argsort(-outcomes.score)
    score, right = outcomes.score[order], outcomes.gold_rank[order] == 1
    weight = _weights(outcomes.matched, share)[order]
    precisions = np.cumsum(weight * right) / np.cumsum(weight).clip(np.finfo(float).tiny)
    can_cut = np.append(score[1:] < score[:-1], True) & np.isfinite(score)
    enough = score[can_cut & (precisions >= precision - 1e-12)]
    if not len(enough):
        best = precisions[can_cut].max(initial=0)
        raise LCLRError(f"no threshold gives a precision of {precision}; the highest is {best:.3f}")
    return _figures(outcomes, enough[-1], share, top=1)


def highest_threshold(outcomes: Outcomes, recall: float, share: float, top: int) -> Calibration:
    """At which this share of the right candidates pass, and are among their queries' `top`."""
    count, is_seen = outcomes.matched.sum(), outcomes.gold_rank <= top
    scores = -np.sort(-outcomes.gold_score[is_seen & np.isfinite(outcomes.gold_score)])
    if (needed := max(ceil(recall * count - 1e-9), 1)) > len(scores):
        raise LCLRError(
            f"no threshold gives a recall of {recall}; the highest is {len(scores) / count:.3f}, "
            f"among each query's best {top} candidates. Ask for less, or for a larger --top"
        )
    found = _figures(outcomes, scores[needed - 1], share, top)
    # With two more hits and two more misses, as Agresti and Coull have it, the error is never 0.
    smoothed = (found["recall"] * count + 2) / (count + 4)
    return found | {"recall_error": sqrt(smoothed * (1 - smoothed) / (count + 4)), "top": top}


def _figures(outcomes: Outcomes, threshold: float, share: float, top: int) -> Calibration:
    matched, passes = outcomes.matched, outcomes.score >= threshold
    weights = _weights(matched, share)
    weight, right = weights[passes], outcomes.gold_rank[passes] == 1
    precision = weight @ right / weight.sum()
    # With few false alarms in sight, the error comes mostly from the one that might be next.
    seen = np.linalg.norm(weight * (right - precision))
    unseen = weights[~matched].max(initial=0) * precision
    is_found = (outcomes.gold_rank <= top) & (outcomes.gold_score >= threshold)
    return {
        "threshold": float(threshold),
        "precision": float(precision),
        "precision_error": float(np.hypot(seen, unseen) / weight.sum()),
        "recall": float(is_found.sum() / matched.sum()),
    }


def _weights(matched: np.ndarray, share: float) -> np.ndarray:
    """With these, the queries that have a match make up `share` of the whole."""
    return np.where(matched, share / matched.sum(), (1 - share) / max((~matched).sum(), 1))


def threshold_for(calibration: Calibration, list_size: int, top: int) -> float:
    log.info("using the calibrated threshold, %.3f", calibration["threshold"])
    if list_size > 2 * calibration["list_size"]:
        log.warning(
            "it was set for a list of %d, and one of %d gives more false alarms; "
            "calibrate again, with --list",
            calibration["list_size"],
            list_size,
        )
    if top < calibration.get("top", 1):
        log.warning("its recall was set for --top %d, and is lower with fewer", calibration["top"])
    return calibration["threshold"]


def _answer_key(
    task: PairTask, rows: Sequence[Row], listed: Sequence[Row]
) -> tuple[list[Row], list[list[int]]]:
    """The distinct queries, and for each the places of its right candidates on the list."""
    places: dict[str, list[int]] = {}
    for place, row in enumerate(listed):
        places.setdefault(task.identity(row.x), []).append(place)
    queries: dict[str, tuple[Row, list[int]]] = {}
    for row in rows:
        if row.x.b and row.withheld:
            raise LCLRError(f"{row.origin}: the row is unlabelled: {row.withheld}")
        _, gold = queries.setdefault(task.identity(row.x.a), (replace(row, x=row.x.a), []))
        if row.x.b and row.label is not False:
            gold += places.get(task.identity(row.x.b), [])
    return [query for query, _ in queries.values()], [gold for _, gold in queries.values()]


def _outcomes(
    predictor: PairPredictor, queries: Sequence[Row], listed: Sequence[Row], gold: list[list[int]]
) -> Outcomes:
    """If every query has a match, each counts again with its match taken off the list."""
    found, all_matched = [], all(gold)
    for scores, places in zip(predictor.scores_against(queries, listed), gold, strict=True):
        rank = gold_rank(scores, places) if places else np.inf
        found.append((scores.max(), scores[places].max(initial=-np.inf), rank))
        if all_matched:
            found.append((np.delete(scores, places).max(initial=-np.inf), -np.inf, np.inf))
    return Outcomes(*map(np.array, zip(*found, strict=True)))
