"""Why an input got its score: what each chosen part adds, feature by feature."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from rich.cells import cell_len, set_cell_size

from lclr_torch.errors import LCLRError
from lclr_torch.reporting.pictures.canvas import BARE, CARD, FULL, Drawing, Style, figure_of, pixels
from lclr_torch.reporting.pictures.grids import draw_grids
from lclr_torch.support.bidi import isolated
from lclr_torch.support.glossary import Glossary, in_words

_PARTS_SHOWN, _FEATURES_SHOWN = 30, 3
_LINE = 100  # characters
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
        glossary: the task's.
    """

    score: float
    prediction: Any
    table: pd.DataFrame
    free_score: float | None
    verdict: str
    structure: Any
    threshold: float | None = None
    notes: Sequence[tuple[str, str]] = ()
    glossary: Glossary = field(default_factory=dict)

    def in_words(self, feature: str) -> str:
        """What is printed and drawn for a feature, given its name in `table` or `run.weights()`."""
        return in_words(feature, self.glossary)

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
        draw = self._drawing(kind, BARE if bare else FULL)
        if ax is None:
            from matplotlib import pyplot

            return figure_of(draw, pyplot.figure()).axes[0]
        draw(ax)
        return ax

    def save(self, path: str | Path, kind: str | None = None, *, bare: bool = False) -> None:
        """Write the picture of `plot`, in the format of the extension: svg, png or pdf."""
        figure = figure_of(self._drawing(kind, BARE if bare else FULL))
        try:
            figure.savefig(path, dpi=300 if bare else 150)
        except (OSError, ValueError) as error:
            raise LCLRError(f"cannot write {path}: {error}") from error

    def pixels(self) -> np.ndarray:
        """A narrow picture for TensorBoard, as (height, width, 3) bytes."""
        return pixels(figure_of(self._drawing(None, CARD)))

    def __repr__(self) -> str:
        summary = self._summary()
        width = max(cell_len(part) for _, part, _ in summary)
        lines = [self._headline(), *(f"{title}: {note}" for title, note in self.notes)]
        for adds, part, features in [("adds", "part", ["largest features"]), *summary]:
            lines += _wrapped(f"{adds:>7}  {set_cell_size(part, width)}  ", features)
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        rows = "".join(
            f'<tr><td>{adds}</td><td style="{_LEFT};white-space:nowrap">{escape(part)}</td>'
            f'<td style="{_LEFT}">{escape(", ".join(features))}</td></tr>'
            for adds, part, features in self._summary()
        )
        notes = "".join(
            f"<br/><b>{title}:</b> <bdi>{escape(note)}</bdi>" for title, note in self.notes
        )
        return (
            '<div class="tex2jax_ignore mathjax_ignore" dir="ltr" '
            'style="display:flex;flex-wrap:wrap;gap:1em;align-items:start">'
            f'{self._picture()}<table><caption style="caption-side:top;text-align:left">'
            f"{escape(self._headline())}{notes}</caption>"
            f'<tr><th>adds</th><th style="{_LEFT}">part</th>'
            f'<th style="{_LEFT}">largest features</th></tr>'
            f"{rows}</table></div>"
        )

    def _drawing(self, kind: str | None, style: Style) -> Drawing:
        if self.structure is None:
            raise LCLRError("this model has no structure to draw")
        if kind is not None:
            raise LCLRError(f"only an alignment of two texts has kinds of picture, got {kind!r}")
        return partial(draw_grids, title=self._headline(), grids=self.structure, style=style)

    def _picture(self) -> str:
        if self.structure is None:
            return ""
        figure_of(self._drawing(None, FULL)).savefig(svg := io.StringIO(), format="svg")
        return "".join(svg.getvalue().partition("<svg")[1:])

    def _headline(self) -> str:
        verdict = f"{isolated(self.verdict)}: f(x) = {self.score:+.3f}"
        if self.threshold is not None:
            verdict += f", against a threshold of {self.threshold:+.3f}"
        if self.free_score is None:
            return verdict
        return f"{verdict}, {self.score - self.free_score:+.3f} from the best structure's"

    def _summary(self) -> list[tuple[str, str, list[str]]]:
        """A line for each part. Of many, those that add least share one line."""
        summary, adds = [], self.table.sum(axis=1).to_numpy()
        shown = np.isin(np.arange(len(adds)), np.argsort(-np.abs(adds))[:_PARTS_SHOWN])
        shown |= self.table.index.isin([WHOLE, f"({ANCHOR})"])
        for part, terms in self.table[shown].iterrows():
            largest = terms[terms.round(2) != 0].sort_values(key=abs, ascending=False)[
                :_FEATURES_SHOWN
            ]
            features = [
                isolated(f"{self.in_words(str(name))} ({term:+.2f})")
                for name, term in largest.items()
            ]
            summary.append((f"{terms.sum():+z.2f}", isolated(str(part)), features))
        if not shown.all():
            summary.append((f"{adds[~shown].sum():+z.2f}", f"({np.sum(~shown)} smaller parts)", []))
        return summary


def _wrapped(start: str, items: Sequence[str]) -> list[str]:
    """The items after `start`, with commas. One that does not fit goes under the first."""
    lines = [(start + "".join(items[:1])).rstrip()]
    for item in items[1:]:
        if cell_len(f"{lines[-1]}, {item},") <= _LINE:
            lines[-1] += f", {item}"
        else:
            lines[-1] += ","
            lines.append(" " * cell_len(start) + item)
    return lines
