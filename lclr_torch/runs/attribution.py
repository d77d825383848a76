"""One input's score, taken apart. Every batch here holds that input alone."""

from typing import Any

import numpy as np
import pandas as pd
import torch

from lclr_torch.data.rows import Pair
from lclr_torch.learning.examples import Batch
from lclr_torch.learning.model import ARGMAX_BIAS
from lclr_torch.learning.models.weights import BIAS
from lclr_torch.learning.score import predictions_of
from lclr_torch.nn.solution import Solution
from lclr_torch.nn.transfers import as_float64
from lclr_torch.reporting.events import Alignment
from lclr_torch.runs.explanation import ANCHOR, WHOLE
from lclr_torch.runs.inference import Predictor

_REMAINDER = "other terms"
_ROUNDING = 1e-5  # as a share of the terms' sizes


@torch.no_grad()
def table_of(predictor: Predictor, x: Any, batch: Batch, best: Solution) -> pd.DataFrame:
    """Chosen parts × features, whose cells sum to f(x); with classes, to the winner's."""
    task, score = predictor.task, as_float64(best.value)[0]
    chosen, column = best.flat.nonzero()[:, 0].tolist(), task.label_kind.deciding(score)
    names = [task.part_name(x, *batch.spaces[0].part(position)) for position in chosen]
    if np.isneginf(score[column]):
        terms = [{"no structure meets the constraints": -np.inf}]
    else:
        terms = predictor.spec.terms(task, predictor.model, batch, chosen, column)
        if (bias := predictor.model._buffers.get(ARGMAX_BIAS)) is not None:
            terms[-1][BIAS] = terms[-1].get(BIAS, 0.0) + bias[column].item()
        if (anchor := predictor.model.anchored(batch).anchor) is not None:
            lost = anchor.scores[chosen].sum() - anchor.best[0]
            names.append(f"({ANCHOR})")
            terms.insert(-1, {ANCHOR: lost.item() / batch.size.item()})
        # A user's module may compute more than its spec takes apart.
        cells = np.array([term for own in terms for term in own.values()])
        if abs(remainder := score[column] - cells.sum()) > _ROUNDING * (1 + abs(cells).sum()):
            terms[-1][_REMAINDER] = remainder
    return pd.DataFrame(terms, index=pd.Index([*names, WHOLE], name="part")).fillna(0.0)


@torch.no_grad()
def alignment_of(
    predictor: Predictor, x: Pair, batch: Batch, best: Solution, table: pd.DataFrame | None = None
) -> Alignment:
    """What a picture shows. A caller that already has the table of `table_of` passes it in."""
    table = table_of(predictor, x, batch, best) if table is None else table
    task: Any = predictor.task
    kind, score = task.label_kind, as_float64(best.value)[0]
    column = kind.deciding(score)
    gains = task.gains(
        batch.spaces[0], predictor.spec.contributions(predictor.model, batch, column)
    )
    links = [(i, j) for i, j in task._links(best.h["match"][0])]
    verdict = kind.describe(*predictions_of(task, [x], best))
    tokens, shares = map(task.tokens, x), _shares(table, batch, best)
    return Alignment(*tokens, gains, links, score[column], verdict, shares, task._edges(x))  # type: ignore[call-arg]


def _shares(table: pd.DataFrame, batch: Batch, best: Solution) -> dict[str, float]:
    """The table's sums: by block for the chosen parts, and by feature for the rows below them."""
    blocks = [batch.spaces[0].part(position)[0] for position in best.flat.nonzero()[:, 0].tolist()]
    kinds = [f"{block.removesuffix('_a').removesuffix('_b')} parts" for block in blocks]
    of_parts = table[: len(kinds)].sum(axis=1).groupby(np.array(kinds), sort=False).sum()
    below = table[len(kinds) :].sum()
    return {name: value for name, value in [*of_parts.items(), *below.items()] if value}
