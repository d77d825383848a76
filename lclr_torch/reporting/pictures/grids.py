"""Any structure as a grid for each block, with the gold in the same cells."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from lclr_torch.reporting.pictures.canvas import FULL, Canvas, Style, shortened, width_of

_CELL, _GAP, _POINTS = 14, 4, 9  # in points
_SQUARE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) / 2
_LONGEST_NAME = 32
_BLUE, _ORANGE, _GREY = "#0072b2", "#e69f00", "#eeeeee"
# What a cell can be, with its fill and its outline. Its number is 2 · chosen + gold.
_KINDS = {
    "": (_GREY, _GREY),
    "gold, not chosen": ("white", _BLUE),
    "chosen, not gold": (_ORANGE, _ORANGE),
    "chosen and gold": (_BLUE, _BLUE),
}
_UNKNOWN = "#555555", "#555555"  # a chosen part of a block that the gold leaves out


@dataclass(frozen=True)
class Grid:
    """One block. `chosen` and `gold` are boolean, with the shape (rows, columns)."""

    title: str
    rows: Sequence[str]
    columns: Sequence[str]
    chosen: np.ndarray
    gold: np.ndarray | None

    @property
    def transposed(self) -> "Grid":
        gold = None if self.gold is None else self.gold.T
        return Grid(self.title, self.columns, self.rows, self.chosen.T, gold)

    @property
    def width(self) -> float:
        names = (width_of(shortened(name, _LONGEST_NAME), _POINTS) for name in self.rows)
        return max(names, default=0) + _GAP + _CELL * len(self.columns)


def draw_grids(axes: Axes, title: str, grids: Sequence[Grid], style: Style = FULL) -> np.ndarray:
    """Returns the size, in inches, at which the picture is best read."""
    canvas, has_gold = Canvas(axes), any(grid.gold is not None for grid in grids)
    canvas.cover([(0, 0)])
    if not style.captions:
        grids = [grid for grid in grids if grid.chosen.any() or np.any(grid.gold)] or grids
    for grid in grids:
        turn = style.widest < grid.width > grid.transposed.width
        if len(grids) > 1 or style.captions:
            canvas.text((0, canvas.box.y1 + _CELL), grid.title, _POINTS + 1, color="dimgrey")
        _draw_grid(
            canvas, grid.transposed if turn else grid, _UNKNOWN if has_gold else (_BLUE, _BLUE)
        )
    if style.captions:
        canvas.text((canvas.box.x0, -_GAP), title, _POINTS + 2)
        if has_gold:
            _draw_key(canvas)
    return canvas.finish()


def _draw_key(canvas: Canvas) -> None:
    x, y = canvas.box.x0 + _CELL / 2, canvas.box.y1 + 1.5 * _CELL
    for name, colours in reversed(list(_KINDS.items())[1:]):
        _draw_cells(canvas, np.array([[x, y]]), [colours])
        canvas.text((x + _CELL / 2 + _GAP, y), name, _POINTS)
        x += width_of(name, _POINTS) + 2 * _CELL


def _draw_grid(canvas: Canvas, grid: Grid, without_gold: tuple[str, str]) -> None:
    columns = [shortened(name, _LONGEST_NAME) for name in grid.columns]
    widest = max((width_of(name, _POINTS) for name in columns), default=0)
    turned = widest > _CELL - 1
    top = canvas.box.y1 + _GAP + (widest if turned else _POINTS) + _GAP
    x = _CELL * (np.arange(len(grid.columns)) + 0.5)
    y = top + _CELL * (np.arange(len(grid.rows)) + 0.5)
    for at, name in zip(x, columns, strict=True):
        if turned:
            canvas.text((at, top - _GAP), name, _POINTS, turned=True)
        else:
            canvas.text((at, top - _GAP - _POINTS / 2), name, _POINTS, ha="center")
    for at, name in zip(y, grid.rows, strict=True):
        canvas.text((-_GAP, at), shortened(name, _LONGEST_NAME), _POINTS, ha="right")
    if grid.gold is None:
        colours = [without_gold if chosen else _KINDS[""] for chosen in grid.chosen.ravel()]
    else:
        colours = [list(_KINDS.values())[kind] for kind in (2 * grid.chosen + grid.gold).ravel()]
    _draw_cells(canvas, np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2), colours)


def _draw_cells(canvas: Canvas, middles: np.ndarray, colours: Sequence[tuple[str, str]]) -> None:
    squares = list(middles[:, None] + (_CELL - 3) * _SQUARE)
    fills, outlines = ([each[side] for each in colours] for side in (0, 1))
    canvas.add(PolyCollection(squares, facecolors=fills, edgecolors=outlines, linewidths=1.5))
