"""An alignment as a grid: a runs down the side, b along the top, and chosen matches are boxed."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cache

import matplotlib
import numpy as np
from anyascii import anyascii
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.text import Text

from lclr_torch.reporting.events import Alignment
from lclr_torch.text.letters import visible

_DEFAULT_FONT = "DejaVu Sans"
_SHAPES_TEXT = matplotlib.__version_info__ >= (3, 11)  # before, every word ran left to right
_LETTER_POINTS, _WORD_POINTS = 12, 9
_CELL = 1.68  # in units of the font's size
# Room around a grid and its labels, in cells.
_GAP, _HEADLINE, _MARGIN = 0.25, 1.5, 0.4
_NARROWEST = 7
_LONGEST_LABEL = 20
_SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])


def draw(alignment: Alignment) -> Figure:
    """Blue matches raise the score and red ones lower it. Deleted tokens are grey."""
    n, m = alignment.gains.shape
    words = max(map(len, [*alignment.tokens_a, *alignment.tokens_b])) > 1
    points = _WORD_POINTS if words else _LETTER_POINTS
    figure = Figure()
    axes = figure.add_axes((0, 0, 1, 1), frame_on=False, xticks=[], yticks=[])
    x = np.arange(m)[:: -1 if _right_to_left(alignment.tokens_b) else 1]
    _draw_cells(axes, alignment, x)

    matched_a, matched_b = ({link[side] for link in alignment.links} for side in (0, 1))
    beside = {"ha": "right", "va": "center_baseline"}
    upright = {"ha": "center", "va": "baseline"}
    turned = {"ha": "left", "va": "center_baseline", "rotation": 90, "rotation_mode": "anchor"}
    rows = [
        _label(axes, (-_GAP, i + 0.5), token, points, i in matched_a, beside)
        for i, token in enumerate(alignment.tokens_a)
    ]
    columns = [
        _label(
            axes, (x[j] + 0.5, -_GAP), token, points, j in matched_b, turned if words else upright
        )
        for j, token in enumerate(alignment.tokens_b)
    ]

    inches, renderer = _CELL * points / 72, FigureCanvasAgg(figure).get_renderer()
    left = max(label.get_window_extent(renderer).width for label in rows) / figure.dpi / inches
    top = max(label.get_window_extent(renderer).height for label in columns) / figure.dpi / inches
    verdict = alignment.verdict[:_LONGEST_LABEL]
    font = _font_with(verdict)
    headline = axes.text(
        *(0, -top - _HEADLINE / 2),
        f"{verdict if font else anyascii(verdict)}: f(x) = {alignment.score:+.2f}",
        family=list(dict.fromkeys([_DEFAULT_FONT, font or _DEFAULT_FONT])),
        fontsize=10,
        parse_math=False,
    )
    width = max(m, _NARROWEST, headline.get_window_extent(renderer).width / figure.dpi / inches)
    xlim = -left - _GAP - _MARGIN, width + _MARGIN
    ylim = n + _MARGIN, -top - _HEADLINE - _MARGIN
    axes.set(xlim=xlim, ylim=ylim)
    figure.set_size_inches(np.ptp(xlim) * inches, np.ptp(ylim) * inches)
    return figure


def pixels(figure: Figure) -> np.ndarray:
    """(height, width, 3) bytes."""
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., :3]


def _draw_cells(axes: Axes, alignment: Alignment, x: np.ndarray) -> None:
    n, m = alignment.gains.shape
    gains = np.ma.masked_invalid(alignment.gains).ravel()
    limit = np.abs(gains.filled(0)).max(initial=1e-9)
    cells = [_SQUARE + np.array([x[j], i]) for i in range(n) for j in range(m)]
    grid = PolyCollection(cells, array=gains, cmap="RdBu", clim=(-limit, limit), edgecolor="white")
    chosen = [cells[i * m + j] for i, j in alignment.links]
    axes.add_collection(grid, autolim=False)
    axes.add_collection(PolyCollection(chosen, fc="none", ec="black", lw=1.8), autolim=False)


def _label(
    axes: Axes, at: tuple[float, float], token: str, points: int, matched: bool, placing: dict
) -> Text:
    """A token that cannot be drawn, for want of a font or of shaping, is romanised, in italics."""
    text = visible(token if len(token) <= _LONGEST_LABEL else token[: _LONGEST_LABEL - 1] + "…")
    garbled = not _SHAPES_TEXT and len(text) > 1 and _right_to_left([text])
    font = None if garbled else _font_with(text)
    return axes.text(
        *at,
        text if font else anyascii(text) or "?",
        family=font or _DEFAULT_FONT,
        style="normal" if font else "italic",
        fontsize=points if font else 8,
        color="black" if matched else "0.55",
        parse_math=False,
        **placing,
    )


def _right_to_left(tokens: Sequence[str]) -> bool:
    """By most of the letters: a Hebrew name does not turn an English sentence around."""
    directions = Counter(map(unicodedata.bidirectional, "".join(tokens)))
    return directions["R"] + directions["AL"] > directions["L"]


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
