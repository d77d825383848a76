"""The whole picture. Blue matches raise the score, red ones lower it. Deleted tokens are grey."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colorizer import Colorizer
from matplotlib.colors import Normalize

from lclr_torch.errors import LCLRError
from lclr_torch.pairs.pictures.alignment import Alignment
from lclr_torch.pairs.pictures.legend import draw_heading, draw_legend
from lclr_torch.pairs.pictures.views import draw_arcs, draw_matrix, width_of_matrix
from lclr_torch.reporting.pictures.canvas import FULL, Canvas, Style

_VIEWS = {"matrix": draw_matrix, "arcs": draw_arcs}
_LONGEST_IN_MATRIX = 40  # tokens


def checked_kind(alignment: Alignment, kind: str | None, style: Style) -> str:
    if kind is None:
        is_short = max(alignment.gains.shape) <= _LONGEST_IN_MATRIX
        return "matrix" if is_short and width_of_matrix(alignment) <= style.widest else "arcs"
    if kind not in _VIEWS:
        raise LCLRError(f"the kind of picture must be 'matrix' or 'arcs', got {kind!r}")
    return kind


def draw_on(
    axes: Axes, alignment: Alignment, kind: str | None = None, style: Style = FULL
) -> np.ndarray:
    """Returns the size, in inches, at which the picture is best read."""
    view = _VIEWS[checked_kind(alignment, kind, style)]
    limit = np.abs(np.ma.masked_invalid(alignment.gains).filled(0)).max(initial=1e-9)
    canvas, colours = Canvas(axes), Colorizer("RdBu", Normalize(-limit, limit))
    view(canvas, alignment, colours, style)
    if style.legend:
        draw_legend(canvas, alignment, colours)
    if style.captions:
        draw_heading(canvas, alignment)
    return canvas.finish()
