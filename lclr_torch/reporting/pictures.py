"""An alignment as a grid: a runs down the side, b along the top, and chosen matches are boxed."""

import unicodedata
from collections.abc import Sequence
from functools import cache

import numpy as np
from anyascii import anyascii
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from lclr_torch.reporting.events import Alignment
from lclr_torch.text.letters import visible

_CELL_INCHES = 0.28
_DEFAULT_FONT = "DejaVu Sans"
# Margins around a grid, in cells.
_LEFT, _RIGHT, _TOP, _BOTTOM = 1.5, 0.7, 2.6, 0.4
_NARROWEST = 5
_SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])


def draw(alignment: Alignment) -> Figure:
    """Blue matches raise the score and red ones lower it."""
    n, m = alignment.gains.shape
    right, bottom = max(m, _NARROWEST) + _RIGHT, n + _BOTTOM
    figure = Figure(((_LEFT + right) * _CELL_INCHES, (_TOP + bottom) * _CELL_INCHES))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-_LEFT, right), ylim=(bottom, -_TOP))
    axes.set_axis_off()
    _draw_grid(axes, alignment)
    return figure


def pixels(figure: Figure) -> np.ndarray:
    """(height, width, 3) bytes."""
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., :3]


def _draw_grid(axes: Axes, alignment: Alignment) -> None:
    n, m = alignment.gains.shape
    x = np.arange(m)
    if _right_to_left(alignment.tokens_b):
        x = x[::-1]
    gains = np.ma.masked_invalid(alignment.gains).ravel()
    limit = np.abs(gains.filled(0)).max(initial=1e-9)
    cells = [_SQUARE + np.array([x[j], i]) for i in range(n) for j in range(m)]
    grid = PolyCollection(cells, array=gains, cmap="RdBu", clim=(-limit, limit), edgecolor="white")
    chosen = [cells[i * m + j] for i, j in alignment.links]
    axes.add_collection(grid, autolim=False)
    axes.add_collection(PolyCollection(chosen, fc="none", ec="black", lw=1.8), autolim=False)

    for i, token in enumerate(alignment.tokens_a):
        _write(axes, -0.6, i + 0.5, token, any(i == link[0] for link in alignment.links))
    for j, token in enumerate(alignment.tokens_b):
        _write(axes, x[j] + 0.5, -0.6, token, any(j == link[1] for link in alignment.links))
    verdict = "yes" if alignment.score >= 0 else "no"
    axes.text(0, -1.6, f"{verdict}: f(x) = {alignment.score:+.2f}", fontsize=10)


def _write(axes: Axes, x: float, y: float, token: str, matched: bool) -> None:
    """Deleted tokens are grey. One that no installed font can draw is romanised, in italics."""
    text = visible(token)
    font = _font_with(text)
    axes.text(
        x,
        y,
        text if font else anyascii(text) or "?",
        family=font or _DEFAULT_FONT,
        style="normal" if font else "italic",
        fontsize=12 if font else 8,
        color="black" if matched else "0.62",
        ha="center",
        va="center_baseline",
        parse_math=False,
    )


def _right_to_left(tokens: Sequence[str]) -> bool:
    return any(unicodedata.bidirectional(token[0]) in ("R", "AL") for token in tokens)


@cache
def _font_with(text: str) -> str | None:
    for name, path in _fonts().items():
        font = font_manager.get_font(path)
        if all(font.get_char_index(ord(character)) for character in text):
            return name
    return None


@cache
def _fonts() -> dict[str, str]:
    """Regular fonts by name, the default first. "Last Resort" has only boxes."""
    regular = {
        font.name: font.fname
        for font in font_manager.fontManager.ttflist
        if (font.style, font.weight) == ("normal", 400) and "Last Resort" not in font.name
    }
    order = sorted(regular, key=lambda name: (name != _DEFAULT_FONT, "Sans" not in name, name))
    return {name: regular[name] for name in order}
