"""One input's score, taken apart. Every batch here holds that input alone."""

from typing import Any

import numpy as np
import pandas as pd
import torch

from lclr_torch.learning.examples import Batch
from lclr_torch.learning.models.weights import BIAS
from lclr_torch.nn.solution import Solution
from lclr_torch.nn.transfers import as_float64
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
        if (bias := predictor.model.argmax_bias) is not None:
            terms[-1][BIAS] = terms[-1].get(BIAS, 0.0) + bias[column].item()
        if (anchor := predictor.model.anchored(batch).anchor) is not None:
            lost = anchor.scores[chosen].sum() - anchor.best[0]
            names.append(f"({ANCHOR})")
            terms.insert(-1, {ANCHOR: lost.item() / batch.size.item()})
        # A user's module may compute more than its spec takes apart.
        cells = np.array([term for of_part in terms for term in of_part.values()])
        if abs(remainder := score[column] - cells.sum()) > _ROUNDING * (1 + abs(cells).sum()):
            terms[-1][_REMAINDER] = remainder
    return pd.DataFrame(terms, index=pd.Index([*names, WHOLE], name="part")).fillna(0.0)
