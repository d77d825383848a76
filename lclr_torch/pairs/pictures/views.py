"""The two ways to draw an alignment."""

import numpy as np
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colorizer import Colorizer

from lclr_torch.pairs.pictures.alignment import Alignment
from lclr_torch.pairs.pictures.sides import sides_of
from lclr_torch.reporting.pictures.canvas import Canvas

_CELL = 1.68  # in units of the font's size
_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2
_WIDEST_ROW = 760
_BETWEEN_TOKENS, _BETWEEN_ROWS, _BETWEEN_COLUMNS, _LINE = 9, 56, 130, 13
_ACROSS = np.linspace(0, 1, 25)
_ALONG = _ACROSS**2 * (3 - 2 * _ACROSS)  # so that a curve meets each token at a right angle


def draw_matrix(canvas: Canvas, alignment: Alignment, colours: Colorizer) -> None:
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


def draw_arcs(canvas: Canvas, alignment: Alignment, colours: Colorizer) -> None:
    """Curves between two rows of tokens, or between two columns if they are long."""
    sides = a, b = sides_of(alignment)
    widths = [side.widths + _BETWEEN_TOKENS for side in sides]
    if in_rows := max(map(sum, widths)) <= _WIDEST_ROW:
        of_a, of_b = (s.in_a_row(w) - w.sum() / 2 for s, w in zip(sides, widths, strict=True))
        a.draw_row(canvas, of_a, 0, -1)
        b.draw_row(canvas, of_b, _BETWEEN_ROWS, 1)
    else:
        of_a, of_b = (_LINE * (np.arange(len(w)) - len(w) / 2) for w in widths)
        a.draw_column(canvas, 0, of_a, -1)
        b.draw_column(canvas, _BETWEEN_COLUMNS, of_b, 1)
    curves = []
    for i, j in alignment.links:
        along = of_a[i] + (of_b[j] - of_a[i]) * _ALONG
        across = _ACROSS * (_BETWEEN_ROWS if in_rows else _BETWEEN_COLUMNS)
        curves.append(np.transpose((along, across) if in_rows else (across, along)))
    gains = np.array([alignment.gains[link] for link in alignment.links])
    canvas.add(LineCollection(curves, colors="0.3", linewidths=3))  # a gain near 0 is white
    canvas.add(LineCollection(curves, array=gains, colorizer=colours, linewidths=2.2, gid="links"))
