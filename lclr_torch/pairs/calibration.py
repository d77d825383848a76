"""A threshold for matching queries against a list, when most queries have no match on it.

The best of a thousand wrong candidates scores far above a typical one, so the threshold must come
from each query's best score against a list of the real size.
"""

import logging
from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import NamedTuple

import numpy as np

from lclr_torch.data.rows import Row
from lclr_torch.errors import LCLRError
from lclr_torch.pairs.inference import PairPredictor
from lclr_torch.pairs.task import PairTask
from lclr_torch.reporting.metrics import gold_rank

log = logging.getLogger(__name__)

_USUAL_SHARE = 0.02  # 1,000 of 50,000
# The lowest score that passes must do so in `predict` too, which adds it up in another order.
_ROUNDING = 1e-5

Calibration = dict[str, float]


class Outcomes(NamedTuple):
    """For each query: its best score, whether that candidate is right, and whether any is."""

    score: np.ndarray
    right: np.ndarray
    matched: np.ndarray


def calibrate(
    predictor: PairPredictor,
    rows: Sequence[Row],
    listed: Sequence[Row] | None,
    *,
    precision: float,
    share: float | None,
) -> Calibration:
    """docs/how-to/names.md describes the arguments and the result."""
    task = predictor.task
    if not task.label_kind.is_yes_no:
        raise LCLRError("calibration needs a run that was trained on yes/no labels")
    fractions = [precision] if share is None else [precision, share]
    if not all(isinstance(each, Real) and 0 < each <= 1 for each in fractions):
        raise LCLRError("the precision and the share are fractions above 0, such as 0.95")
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
    found = lowest_threshold(outcomes, precision, share)
    found["threshold"] -= _ROUNDING * (1 + abs(found["threshold"]))
    return found | counts | {"share": share}


def lowest_threshold(outcomes: Outcomes, precision: float, share: float) -> Calibration:
    """Queries are weighted so that the matched ones make up `share` of the whole."""
    order = np.argsort(-outcomes.score)
    score, right, matched = (column[order] for column in outcomes)
    unmatched_weight = (1 - share) / max((~matched).sum(), 1)
    weight = np.where(matched, share / matched.sum(), unmatched_weight)
    precisions = np.cumsum(weight * right) / np.cumsum(weight).clip(np.finfo(float).tiny)
    can_cut = np.append(score[1:] < score[:-1], True) & np.isfinite(score)
    enough = np.flatnonzero(can_cut & (precisions >= precision - 1e-12))
    if not len(enough):
        best = precisions[can_cut].max(initial=0)
        raise LCLRError(f"no threshold gives a precision of {precision}; the highest is {best:.3f}")
    last = enough[-1]
    reached, weight, right = precisions[last], weight[: last + 1], right[: last + 1]
    # With few false alarms in sight, the error comes mostly from the one that might be next.
    seen, unseen = np.linalg.norm(weight * (right - reached)), unmatched_weight * reached
    error = np.hypot(seen, unseen) / weight.sum()
    return {
        "threshold": float(score[last]),
        "precision": float(reached),
        "precision_error": float(error),
        "recall": float(right.sum() / matched.sum()),
    }


def threshold_for(calibration: Calibration, list_size: int) -> float:
    log.info("using the calibrated threshold, %.3f", calibration["threshold"])
    if list_size > 2 * calibration["list_size"]:
        log.warning(
            "it was set for a list of %d, and one of %d gives more false alarms; "
            "calibrate again, with --list",
            calibration["list_size"],
            list_size,
        )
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
        is_matched = len(places) > 0
        found.append((scores.max(), is_matched and gold_rank(scores, places) == 1, is_matched))
        if all_matched:
            found.append((np.delete(scores, places).max(initial=-np.inf), False, False))
    return Outcomes(*map(np.array, zip(*found, strict=True)))
