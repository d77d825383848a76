"""An alignment as a grid: a runs down the side, b along the top, and chosen matches are boxed."""

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.colorizer import Colorizer

from lclr_torch.pairs.pictures.alignment import Alignment
from lclr_torch.pairs.pictures.canvas import Canvas
from lclr_torch.pairs.pictures.sides import sides_of

_CELL = 1.68  # in units of the font's size
_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2


def draw_matrix(canvas: Canvas, alignment: Alignment, colours: Colorizer) -> None:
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
