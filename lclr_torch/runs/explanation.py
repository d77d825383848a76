"""Why an input got its score: what each chosen part adds, feature by feature."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from lclr_torch.errors import LCLRError
from lclr_torch.reporting.pictures.canvas import Drawing, figure_of, pixels
from lclr_torch.reporting.pictures.grids import draw_grids

_PARTS_SHOWN, _FEATURES_SHOWN = 30, 3
WHOLE, ANCHOR = "(whole input)", "anchor"
_LEFT = "text-align:left;padding-left:1em"


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """Prints as text, and draws itself in Jupyter.

    Attributes:
        score: f(x), or what it would be with this structure. With classes, the predicted one's.
        prediction: the label that the score gives.
        table: a DataFrame of chosen parts × features, whose cells sum to the score.
        free_score: if parts were forced or forbidden, or this is a runner-up: f(x) itself.
        verdict: the prediction, in words.
        structure: what is drawn; None if the model has no structure.
        threshold: that of a calibrated run.
        notes: titled lines that stand above the table, such as a claim and its evidence.
    """

    score: float
    prediction: Any
    table: pd.DataFrame
    free_score: float | None
    verdict: str
    structure: Any
    threshold: float | None = None
    notes: Sequence[tuple[str, str]] = ()

    def plot(self, kind: str | None = None, ax: Axes | None = None, *, bare: bool = False) -> Axes:
        """Draw the structure, on `ax` or on a new pyplot figure.

        A pair of texts gets its alignment, and what its score is made of. Any other input gets a
        grid for each block, which also shows any gold.

        Args:
            kind: for an alignment, "matrix" or "arcs". By default it is a matrix, unless a text has
                over 40 tokens.
            bare: whether to draw the structure alone, as for a paper: with no heading, no bars and
                no legend.
        """
        draw = self._drawing(kind, bare=bare)
        if ax is None:
            from matplotlib import pyplot

            return figure_of(draw, pyplot.figure()).axes[0]
        draw(ax)
        return ax

    def save(self, path: str | Path, kind: str | None = None, *, bare: bool = False) -> None:
        """Write the picture of `plot`, in the format of the extension: svg, png or pdf."""
        figure = figure_of(self._drawing(kind, bare=bare))
        try:
            figure.savefig(path, dpi=150)
        except (OSError, ValueError) as error:
            raise LCLRError(f"cannot write {path}: {error}") from error

    def pixels(self) -> np.ndarray:
        """That picture as (height, width, 3) bytes."""
        return pixels(figure_of(self._drawing(None)))

    def __repr__(self) -> str:
        summary = self._summary()
        width = max(len(part) for _, part, _ in summary)
        lines = [f"{adds:+7.2f}  {part:{width}}  {why}" for adds, part, why in summary]
        heading = [self._headline(), *(f"{title}: {note}" for title, note in self.notes)]
        return "\n".join([*heading, f"   adds  {'part':{width}}  largest features", *lines])

    def _repr_html_(self) -> str:
        # The override keeps "a ↔ b" in that order when b is written right to left.
        cell = f'<td style="{_LEFT}"><bdo dir="ltr">{{}}</bdo></td>'
        rows = "".join(
            f"<tr><td>{adds:+.2f}</td>{cell.format(escape(part))}{cell.format(escape(why))}</tr>"
            for adds, part, why in self._summary()
        )
        notes = "".join(f"<br><b>{title}:</b> {escape(note)}" for title, note in self.notes)
        return (
            '<div class="tex2jax_ignore mathjax_ignore" '
            'style="display:flex;flex-wrap:wrap;gap:1em;align-items:start">'
            f"{self._picture()}<table><caption>{escape(self._headline())}{notes}</caption>"
            f'<tr><th>adds</th><th style="{_LEFT}">part</th>'
            f'<th style="{_LEFT}">largest features</th></tr>'
            f"{rows}</table></div>"
        )

    def _drawing(self, kind: str | None, *, bare: bool = False) -> Drawing:
        if self.structure is None:
            raise LCLRError("this model has no structure to draw")
        if kind is not None:
            raise LCLRError(f"only an alignment of two texts has kinds of picture, got {kind!r}")
        return partial(draw_grids, title=self._headline(), grids=self.structure, bare=bare)

    def _picture(self) -> str:
        if self.structure is None:
            return ""
        figure_of(self._drawing(None)).savefig(svg := io.StringIO(), format="svg")
        return "".join(svg.getvalue().partition("<svg")[1:])

    def _headline(self) -> str:
        verdict = f"{self.verdict}: f(x) = {self.score:+.3f}"
        if self.threshold is not None:
            verdict += f", against a threshold of {self.threshold:+.3f}"
        if self.free_score is None:
            return verdict
        return f"{verdict}, {self.score - self.free_score:+.3f} from the best structure's"

    def _summary(self) -> list[tuple[float, str, str]]:
        """A line for each part. Of many, those that add least share one line."""
        summary, adds = [], self.table.sum(axis=1).to_numpy()
        shown = np.isin(np.arange(len(adds)), np.argsort(-np.abs(adds))[:_PARTS_SHOWN])
        shown |= self.table.index.isin([WHOLE, f"({ANCHOR})"])
        for part, terms in self.table[shown].iterrows():
            largest = terms[terms != 0].sort_values(key=abs, ascending=False)[:_FEATURES_SHOWN]
            why = ", ".join(f"{feature} ({term:+.2f})" for feature, term in largest.items())
            summary.append((terms.sum(), str(part), why))
        if not shown.all():
            summary.append((adds[~shown].sum(), f"({np.sum(~shown)} smaller parts)", ""))
        return summary
