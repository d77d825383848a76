"""Why an input got its score: what each chosen part adds, feature by feature."""

import io
from dataclasses import dataclass, replace
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from lclr_torch.data.rows import Pair
from lclr_torch.errors import LCLRError
from lclr_torch.nn.examples import Batch
from lclr_torch.nn.linear import LinearScorer, as_sparse
from lclr_torch.nn.model import LCLR, TwoStage
from lclr_torch.nn.summed import SumModel, log_sum
from lclr_torch.reporting.events import Alignment
from lclr_torch.reporting.pictures import draw
from lclr_torch.tasks.pairs import PairTask
from lclr_torch.tasks.task import Task
from lclr_torch.tasks.weights import BIAS

_PARTS_SHOWN, _FEATURES_SHOWN = 30, 3
_LEFT = "text-align:left;padding-left:1em"
_WHOLE, _FIXED = "(whole input)", "fixed penalty"


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """Prints as text, and draws itself in Jupyter.

    Attributes:
        score: f(x).
        table: a DataFrame of chosen parts × features, whose cells sum to the score.
    """

    score: float
    table: pd.DataFrame
    _alignment: Alignment | None

    @property
    def prediction(self) -> bool:
        return self.score >= 0

    def save(self, path: str | Path) -> None:
        """Write the picture of the alignment, in the format of the extension: svg, png or pdf."""
        if self._alignment is None:
            raise LCLRError("only a task about two texts has a picture")
        try:
            draw(self._alignment).savefig(path, dpi=150)
        except (OSError, ValueError) as error:
            raise LCLRError(f"cannot write {path}: {error}") from error

    def __repr__(self) -> str:
        summary = self._summary()
        width = max(len(part) for _, part, _ in summary)
        lines = [f"{adds:+7.2f}  {part:{width}}  {why}" for adds, part, why in summary]
        return "\n".join([self._headline(), f"   adds  {'part':{width}}  largest features", *lines])

    def _repr_html_(self) -> str:
        picture = io.StringIO()
        if self._alignment is not None:
            draw(self._alignment).savefig(picture, format="svg")
        # The override keeps "a ↔ b" in that order when b is written right to left.
        cell = f'<td style="{_LEFT}"><bdo dir="ltr">{{}}</bdo></td>'
        rows = "".join(
            f"<tr><td>{adds:+.2f}</td>{cell.format(escape(part))}{cell.format(escape(why))}</tr>"
            for adds, part, why in self._summary()
        )
        svg = "".join(picture.getvalue().partition("<svg")[1:])
        return (
            '<div class="tex2jax_ignore mathjax_ignore" '
            'style="display:flex;flex-wrap:wrap;gap:1em;align-items:start">'
            f"{svg}<table><caption>{self._headline()}</caption>"
            f'<tr><th>adds</th><th style="{_LEFT}">part</th>'
            f'<th style="{_LEFT}">largest features</th></tr>'
            f"{rows}</table></div>"
        )

    def _headline(self) -> str:
        return f"{'yes' if self.prediction else 'no'}: f(x) = {self.score:+.3f}"

    def _summary(self) -> list[tuple[float, str, str]]:
        """A line for each part. Of many, those that add least share one line."""
        summary, adds = [], self.table.sum(axis=1).to_numpy()
        shown = np.isin(np.arange(len(adds)), np.argsort(-np.abs(adds))[:_PARTS_SHOWN])
        for part, terms in self.table[shown].iterrows():
            largest = terms[terms != 0].sort_values(key=abs, ascending=False)[:_FEATURES_SHOWN]
            why = ", ".join(f"{feature} ({term:+.2f})" for feature, term in largest.items())
            summary.append((terms.sum(), str(part), why))
        if not shown.all():
            summary.append((adds[~shown].sum(), f"({np.sum(~shown)} smaller parts)", ""))
        return summary


@torch.no_grad()
def explain(task: Task, model: LCLR, x: Any) -> Explanation:
    batch = _batch_of(task, model, x)
    best = model(batch)
    names, terms = [], []
    for position in best.flat.nonzero()[:, 0].tolist():
        block, index = batch.spaces[0].part(position)
        names.append(task.part_name(x, block, index))
        terms.append(_part_terms(task, model.scorer, batch, block, position))
        if batch.fixed_scores is not None and not isinstance(model, TwoStage):
            terms[-1][_FIXED] = (batch.fixed_scores[position] / batch.size).item()
    u = model.scorer.u.double()
    whole = [*(batch.global_features[0] * u[model.scorer.global_slice]).tolist(), u[-1].item()]
    terms.append(dict(zip([*task.global_features, BIAS], whole, strict=True)))
    if isinstance(model, SumModel):
        terms[-1] |= _sum_terms(model, batch, best.flat)
    if best.value.isneginf():
        names, terms = [], [{"no structure meets the constraints": -np.inf}]
    table = pd.DataFrame(terms, index=pd.Index([*names, _WHOLE], name="part")).fillna(0.0)
    alignment = alignment_of(task, model, x) if isinstance(task, PairTask) else None
    return Explanation(best.value.item(), table, alignment)


@torch.no_grad()
def alignment_of(task: PairTask, model: LCLR, x: Pair) -> Alignment:
    batch = _batch_of(task, model, x)
    best, space = model(batch), batch.spaces[0]
    scores = (model.scorer(batch)[0] / batch.size).numpy(force=True)
    match, a, b = (scores[space.slices[block]] for block in ("match", "delete_a", "delete_b"))
    gains = match.reshape(len(a), len(b)) - np.add.outer(a, b)
    links = [(i, j) for i, j in best.h["match"][0].nonzero().tolist()]
    return Alignment(task.tokens(x.a), task.tokens(x.b), gains, links, best.value.item())


def _batch_of(task: Task, model: LCLR, x: Any) -> Batch:
    """The sum model does not divide by the size."""
    batch = task.encode([x])
    return replace(batch, size=torch.ones(1)) if isinstance(model, SumModel) else batch


def _sum_terms(model: SumModel, batch: Batch, h: torch.Tensor) -> dict[str, float]:
    """What the log odds hold besides the likeliest structure of the label yes."""
    yes, (no, offset) = model.scorer(batch)[0], model.against(batch)
    return {
        "all other structures": (log_sum(yes, batch.spaces) - yes[h > 0].double().sum()).item(),
        "the label no": -(log_sum(no, batch.spaces) + offset).item(),
    }


def _part_terms(
    task: Task, scorer: LinearScorer, batch: Batch, block: str, position: int
) -> dict[str, float]:
    if block not in batch.features:
        return {}
    owner = scorer.owner(block)
    row = as_sparse(batch.features[block])[[position - batch.spaces[0].slices[block].start]]
    weights = scorer.u[scorer.slices[owner]].double().numpy(force=True)
    terms = row.data * weights[row.indices] / batch.size.item()
    return {task.features[owner][k]: term for k, term in zip(row.indices, terms, strict=True)}
