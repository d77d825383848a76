"""Blocks of parts as small HTML pictures, with which spaces and solutions draw themselves."""

from collections.abc import Mapping
from html import escape

import numpy as np

_MOST_CELLS = 100  # along each side
_SIDE, _SMALLEST_CELL, _LARGEST_CELL = 200, 4, 14  # pixels
CHOSEN, OPEN = "#0072b2", "#9ecae1"
_EMPTY = "#eeeeee"


def captioned(caption: str, figures: str) -> str:
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><code>{escape(caption)}</code>'
        f'<div style="display:flex;flex-wrap:wrap;gap:1em;font-size:small">{figures}</div></div>'
    )


def grids_html(blocks: Mapping[str, np.ndarray], colour: str) -> str:
    """Each block as a grid whose true cells are coloured. Its leading axes run down together."""
    grids = {name: np.atleast_2d(block) for name, block in blocks.items() if block.size}
    grids = {name: grid.reshape(-1, grid.shape[-1]) for name, grid in grids.items()}
    longest = max((max(grid.shape) for grid in grids.values()), default=1)
    cell = int(np.clip(_SIDE // longest, _SMALLEST_CELL, _LARGEST_CELL))
    figures = []
    for name, grid in grids.items():
        title = f"{name} (its corner)" if max(grid.shape) > _MOST_CELLS else name
        picture = _svg(grid[:_MOST_CELLS, :_MOST_CELLS], cell, colour)
        figures.append(f"<div><div>{escape(title)}</div>{picture}</div>")
    return "".join(figures)


def _svg(grid: np.ndarray, cell: int, colour: str) -> str:
    def squares(marked: np.ndarray, fill: str) -> str:
        side = cell - 1
        moves = (f"M{j * cell} {i * cell}h{side}v{side}h-{side}z" for i, j in np.argwhere(marked))
        return f'<path fill="{fill}" d="{"".join(moves)}"/>'

    height, width = (cell * count for count in grid.shape)
    drawn = squares(grid, colour) + squares(~grid, _EMPTY)
    return f'<svg width="{width}" height="{height}">{drawn}</svg>'
