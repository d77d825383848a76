"""The two ways to draw an alignment."""

import numpy as np
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colorizer import Colorizer

from lclr_torch.pairs.pictures.alignment import Alignment
from lclr_torch.pairs.pictures.sides import sides_of
from lclr_torch.reporting.pictures.canvas import Canvas, Style

_CELL, _LINE = 1.68, 1.45  # in units of the font's size
_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2
_BETWEEN_TOKENS = 9
_LEAST_APART, _MOST_APART, _APART_PER_TOKEN = 56, 130, 5  # of the two rows or columns
_ACROSS = np.linspace(0, 1, 25)
_ALONG = _ACROSS**2 * (3 - 2 * _ACROSS)  # so that a curve meets each token at a right angle


def width_of_matrix(alignment: Alignment) -> float:
    """Without the tree of a."""
    a, b = sides_of(alignment)
    return a.widths.max() + _CELL * a.points * len(b.tokens)


def draw_matrix(canvas: Canvas, alignment: Alignment, colours: Colorizer, style: Style) -> None:
    """A grid: a runs down the side, b along the top, and chosen matches are boxed."""
    (a, b), (n, m) = sides_of(alignment), alignment.gains.shape
    size = _CELL * a.points
    x, y = b.in_a_row(np.full(m, size)), size * (np.arange(n) + 0.5)
    cells = [size * _SQUARE + (x[j], y[i]) for i in range(n) for j in range(m)]
    gains = np.ma.masked_invalid(alignment.gains).ravel()
    canvas.add(PolyCollection(cells, array=gains, colorizer=colours, edgecolor="0.93"))
    chosen = [cells[i * m + j] for i, j in alignment.links]
    canvas.add(PolyCollection(chosen, fc="none", ec="black", lw=1.8, gid="links"))
    a.draw_column(canvas, 0, y, -1)
    b.draw_row(canvas, x, 0, -1, turned=b.has_words)


def draw_arcs(canvas: Canvas, alignment: Alignment, colours: Colorizer, style: Style) -> None:
    """Curves between two rows of tokens, or between two columns.

    Columns are for long texts, and for two that are read in opposite directions, between whose
    rows every curve would cross every other.
    """
    sides = a, b = sides_of(alignment)
    widths = [side.widths + _BETWEEN_TOKENS for side in sides]
    if in_rows := a.runs_leftwards == b.runs_leftwards and max(map(sum, widths)) <= style.widest:
        apart = _LEAST_APART
        of_a, of_b = (s.in_a_row(w) - w.sum() / 2 for s, w in zip(sides, widths, strict=True))
        a.draw_row(canvas, of_a, 0, -1)
        b.draw_row(canvas, of_b, apart, 1)
    else:
        apart = np.clip(_APART_PER_TOKEN * max(alignment.gains.shape), _LEAST_APART, _MOST_APART)
        of_a, of_b = (_LINE * a.points * (np.arange(len(w)) - len(w) / 2) for w in widths)
        a.draw_column(canvas, 0, of_a, -1)
        b.draw_column(canvas, apart, of_b, 1)
    curves = []
    for i, j in alignment.links:
        along = of_a[i] + (of_b[j] - of_a[i]) * _ALONG
        across = _ACROSS * apart
        curves.append(np.transpose((along, across) if in_rows else (across, along)))
    gains = np.array([alignment.gains[link] for link in alignment.links])
    canvas.add(LineCollection(curves, colors="0.3", linewidths=3))  # a gain near 0 is white
    canvas.add(LineCollection(curves, array=gains, colorizer=colours, linewidths=2.2, gid="links"))
