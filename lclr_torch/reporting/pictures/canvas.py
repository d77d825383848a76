"""Drawing inside one Axes. Lengths are in points at the picture's own size, and y runs down."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import Collection
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Bbox

from lclr_torch.reporting.pictures.fonts import drawable

Drawing = Callable[[Axes], np.ndarray]  # returns the size, in inches, at which it is best read

_MARGIN = 6
_LONGEST_LABEL = 20
_SHARE_BEFORE = {"left": 0, "center": 0.5, "right": 1}
# In pixels. TensorBoard's tab Images fits a picture to this width, and Time Series to both.
_CARD_WIDTH, _CARD_HEIGHT = 350, 210
_LEAST_DPI, _EASY_DPI = 60, 80  # at which the text can just be read, and with ease


@dataclass(frozen=True, kw_only=True)
class Style:
    """What a picture has beside the structure, and how wide it should be at most.

    Attributes:
        captions: the verdict, and the key to a grid's colours.
        legend: the bars and the colour bar of an alignment.
    """

    captions: bool = True
    legend: bool = True
    widest: float = 760


FULL, BARE = Style(), Style(captions=False, legend=False)
CARD = Style(legend=False, widest=_CARD_WIDTH - 2 * _MARGIN)


class Canvas(Artist):
    """It scales fonts and lines with the axes, so that the picture fits axes of any size.

    Attributes:
        box: what has been drawn on so far.
    """

    def __init__(self, axes: Axes) -> None:
        super().__init__()
        self.box, self.ax = Bbox.null(), axes
        self._fonts: list[tuple[Text, float]] = []
        self._lines: list[tuple[Collection, np.ndarray]] = []
        self._scale = 1.0
        self.set(zorder=-1, in_layout=False)  # so that it is drawn first
        axes.add_artist(self)

    def text(
        self,
        at: Sequence[float],
        text: str,
        points: float,
        *,
        ha: str = "left",
        turned: bool = False,
        color: str = "black",
    ) -> None:
        """The middle of the line is at `at`. A turned text runs upwards."""
        shown, font = drawable(text, points)
        placing: Any = {"ha": ha, "va": "center_baseline", "rotation": 90 if turned else 0}
        style: Any = {"font": font, "color": color, "parse_math": False, "in_layout": False}
        artist = self.ax.text(at[0], at[1], shown, rotation_mode="anchor", **placing, **style)
        self._fonts.append((artist, font.get_size()))
        along = (np.array([0, 1]) - _SHARE_BEFORE[ha]) * width_of(text, points)
        across = np.array([-0.6, 0.6]) * points
        self.cover(np.add(at, np.transpose([across, -along] if turned else [along, across])))

    def add(self, shapes: Collection) -> None:
        self.ax.add_collection(shapes, autolim=False)
        self._lines.append((shapes, np.array(shapes.get_linewidth())))
        if paths := shapes.get_paths():
            self.cover(np.concatenate([path.vertices for path in paths]))

    def cover(self, points: Any) -> None:
        self.box.update_from_data_xy(np.asarray(points, float), ignore=False)

    def finish(self) -> np.ndarray:
        """Show all that was drawn, and return its width and height in inches."""
        box = self.box.padded(_MARGIN)
        self.ax.set(xlim=(box.x0, box.x1), ylim=(box.y1, box.y0), aspect="equal")
        self.ax.set_axis_off()
        return np.divide(box.size, 72)

    def draw(self, renderer: Any) -> None:
        scale = self.ax.transData.get_matrix()[0, 0] / renderer.points_to_pixels(1)
        if not np.isclose(scale, self._scale):
            self._scale = scale
            for text, points in self._fonts:
                text.set_fontsize(max(scale * points, 1))
            for shapes, widths in self._lines:
                shapes.set_linewidth(scale * widths)


def figure_of(draw: Drawing, figure: Figure | None = None) -> Figure:
    """An empty figure gets the picture, and its size."""
    figure = figure or Figure()
    figure.set_size_inches(*draw(figure.add_axes((0, 0, 1, 1))))
    return figure


def pixels(figure: Figure) -> np.ndarray:
    """(height, width, 3) bytes, as wide as a card of TensorBoard unless that would be illegible.

    TensorBoard shrinks an image by leaving out pixels, which breaks the strokes of letters.
    """
    to_width, to_height = np.divide((_CARD_WIDTH, _CARD_HEIGHT), figure.get_size_inches())
    figure.set_dpi(max(min(to_width, max(to_height, _EASY_DPI)), _LEAST_DPI))
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    image = np.asarray(canvas.buffer_rgba())[..., :3]
    spare = max(_CARD_WIDTH - image.shape[1], 0)
    return np.pad(image, ((0, 0), (0, spare), (0, 0)), constant_values=255)


def width_of(text: str, points: float) -> float:
    return text_to_path.get_text_width_height_descent(*drawable(text, points), ismath=False)[0]


def shortened(text: str, longest: int = _LONGEST_LABEL) -> str:
    return text if len(text) <= longest else text[: longest - 1] + "…"
