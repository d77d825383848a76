"""What stands around either view: the verdict, the colour bar, and bars that sum to the score."""

from collections.abc import Mapping

import numpy as np
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colorizer import Colorizer, ColorizingArtist

from lclr_torch.pairs.pictures.alignment import Alignment
from lclr_torch.pairs.pictures.sides import DELETED_EDGE, GAP, MATCHED_EDGE, UNSUPPORTED
from lclr_torch.reporting.pictures.canvas import Canvas, shortened, width_of

_POINTS, _LINE = 8, 12
_BAR, _APART = 110, 18
_MOST_SHARES, _LONGEST_NAME = 8, 100  # a product of two features has a long name


def draw_legend(canvas: Canvas, alignment: Alignment, colours: Colorizer) -> None:
    """Below a wide view, and to the right of any other."""
    view = canvas.box.frozen()
    if view.width > 2 * view.height:
        _draw_shares(canvas, alignment.shares, view.x0 + 2 * _BAR, view.y1 + _APART)
        _draw_key(canvas, alignment, colours, view.x0, view.y1 + _APART)
    else:
        end = _draw_shares(canvas, alignment.shares, view.x1 + _APART, view.y0 + _LINE / 2)
        _draw_key(canvas, alignment, colours, view.x1 + _APART, end + _APART)


def draw_heading(canvas: Canvas, alignment: Alignment) -> None:
    """In two pieces, so that a right-to-left label leaves the number in its place."""
    verdict, x, y = f"{shortened(alignment.verdict)}:", canvas.box.x0, canvas.box.y0 - _LINE
    canvas.text((x, y), verdict, 10)
    canvas.text((x + width_of(verdict, 10) + GAP, y), f"f(x) = {alignment.score:+.2f}", 10)


def _draw_shares(canvas: Canvas, shares: Mapping[str, float], x: float, y: float) -> float:
    """Returns where the last line is."""
    ordered = sorted(shares.items(), key=lambda share: -abs(share[1]))
    if len(ordered) > _MOST_SHARES:
        smaller = [value for _, value in ordered[_MOST_SHARES - 1 :]]
        ordered[_MOST_SHARES - 1 :] = [(f"{len(smaller)} smaller terms", sum(smaller))]
    ordered = [(name, value) for name, value in ordered if round(value, 2)]
    canvas.text((x, y), "f(x) is the sum of", _POINTS)
    names = [shortened(name, _LONGEST_NAME) for name, _ in ordered]
    x += max((width_of(name, _POINTS) for name in names), default=0)
    numbers = x + GAP + max((width_of(f"{v:+.2f}", _POINTS) for _, v in ordered), default=0)
    lengths = np.nan_to_num([value for _, value in ordered], posinf=0, neginf=0)
    lengths *= _BAR / 2 / max(np.ptp([0, *lengths]), 1e-9)
    zero, bars = numbers + GAP - lengths.min(initial=0), []
    for name, (_, value), length in zip(names, ordered, lengths, strict=True):
        y += _LINE
        canvas.text((x, y), name, _POINTS, ha="right")
        canvas.text((numbers, y), f"{value:+.2f}", _POINTS, ha="right")
        bars.append([(zero, y - 4), (zero + length, y - 4), (zero + length, y + 4), (zero, y + 4)])
    colors = np.where(lengths < 0, "#d6604d", "#4393c3").tolist()
    canvas.add(PolyCollection(bars, facecolors=colors, linewidths=0))
    return y


def _draw_key(canvas: Canvas, alignment: Alignment, colours: Colorizer, x: float, y: float) -> None:
    canvas.text((x, y), "what a match adds to f(x),", _POINTS)
    canvas.text((x, y + 10), "against deleting its two ends", _POINTS)
    y += 18
    axes = canvas.ax.inset_axes((x, y, _BAR, 7), transform=canvas.ax.transData)
    bar = axes.figure.colorbar(ColorizingArtist(colours), axes, orientation="horizontal", ticks=[])
    bar.outline.set_linewidth(0.4)
    y, limit = y + 14, colours.get_clim()[1]
    canvas.text((x, y), f"{-limit:+.2g}", _POINTS)
    canvas.text((x + _BAR / 2, y), "0", _POINTS, ha="center")
    canvas.text((x + _BAR, y), f"{limit:+.2g}", _POINTS, ha="right")
    if alignment.unsupported:
        canvas.text((x, y := y + _LINE), "word without support", _POINTS, color=UNSUPPORTED)
    if not any(map(len, alignment.edges)):
        return
    for name, color in [("matched tree edge", MATCHED_EDGE), ("deleted tree edge", DELETED_EDGE)]:
        y += _LINE
        canvas.add(LineCollection([[(x, y), (x + 14, y)]], colors=color, linewidths=0.8))
        canvas.text((x + 14 + GAP, y), name, _POINTS)
