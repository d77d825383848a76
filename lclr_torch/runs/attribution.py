"""One input's score, taken apart."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from lclr_torch.data.rows import Pair
from lclr_torch.nn.examples import Batch
from lclr_torch.nn.linear import LinearScorer, as_sparse
from lclr_torch.nn.model import LCLR, TwoStage
from lclr_torch.nn.solution import Solution
from lclr_torch.nn.summed import SumModel, log_sum
from lclr_torch.nn.transfers import as_float64
from lclr_torch.reporting.events import Alignment
from lclr_torch.tasks.pairs import PairTask
from lclr_torch.tasks.task import Task
from lclr_torch.tasks.weights import BIAS

_WHOLE, _FIXED, _ENCODER = "(whole input)", "fixed penalty", "encoder"

Terms = dict[str, float]


@torch.no_grad()
def table_of(task: Task, model: LCLR, x: Any, batch: Batch, best: Solution) -> pd.DataFrame:
    """Chosen parts × features, whose cells sum to f(x). `batch` holds x alone."""
    chosen = best.flat.nonzero()[:, 0].tolist()
    names = [task.part_name(x, *batch.spaces[0].part(position)) for position in chosen]
    if best.value.isneginf():
        terms = [{"no structure meets the constraints": -np.inf}]
    elif isinstance(model.scorer, LinearScorer):
        terms = [_linear_terms(task, model, batch, position) for position in chosen]
        terms.append(_whole_terms(task, model, batch, best.flat))
    else:
        scores, offset = model.scorer(batch)
        terms = [{_ENCODER: scores[position].item() / _size(model, batch)} for position in chosen]
        bias = model.scorer.rest.u[-1].item()
        terms.append({_ENCODER: offset.item() - bias, BIAS: bias})
    return pd.DataFrame(terms, index=pd.Index([*names, _WHOLE], name="part")).fillna(0.0)


@torch.no_grad()
def alignment_of(task: PairTask, model: LCLR, x: Pair, batch: Batch) -> Alignment:
    best, space = model(batch), batch.spaces[0]
    scores = model.scorer(batch)[0].numpy(force=True) / _size(model, batch)
    match, a, b = (scores[space.slices[block]] for block in ("match", "delete_a", "delete_b"))
    gains = match.reshape(len(a), len(b)) - np.add.outer(a, b)
    links = [(i, j) for i, j in best.h["match"][0].nonzero().tolist()]
    return Alignment(task.tokens(x.a), task.tokens(x.b), gains, links, best.value.item())


def _size(model: LCLR, batch: Batch) -> float:
    """The sum model does not divide by it."""
    return 1.0 if isinstance(model, SumModel) else batch.size.item()


def _linear_terms(task: Task, model: LCLR, batch: Batch, position: int) -> Terms:
    scorer, space, size = model.scorer, batch.spaces[0], _size(model, batch)
    block, terms = space.part(position)[0], {}
    if block in batch.features:
        owner = scorer.owner(block)
        row = as_sparse(batch.features[block])[[position - space.slices[block].start]]
        weights = as_float64(scorer.u[scorer.slices[owner]])
        values = row.data * weights[row.indices] / size
        terms = _by_name([task.features[owner][k] for k in row.indices], values)
    if batch.fixed_scores is not None and not isinstance(model, TwoStage):
        terms[_FIXED] = batch.fixed_scores[position].item() / size
    return terms


def _by_name(names: Iterable[str], values: Iterable[float]) -> Terms:
    """Features that share a name share a column."""
    terms: Terms = {}
    for name, value in zip(names, values, strict=True):
        terms[name] = terms.get(name, 0.0) + value
    return terms


def _whole_terms(task: Task, model: LCLR, batch: Batch, h: Tensor) -> Terms:
    u = as_float64(model.scorer.u)
    values = [*(as_float64(batch.global_features[0]) * u[model.scorer.global_slice]), u[-1]]
    terms = _by_name([*task.global_features, BIAS], values)
    if isinstance(model, SumModel):  # the log odds hold more than the likeliest structure of yes
        yes, (no, offset) = model.scorer(batch)[0], model.against(batch)
        likeliest = as_float64(yes[h > 0]).sum()
        terms["all other structures"] = log_sum(yes, batch.spaces).item() - likeliest
        terms["the label no"] = -(log_sum(no, batch.spaces) + offset).item()
    return terms
