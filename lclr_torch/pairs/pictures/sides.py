"""One text of a pair, as both views draw it: a row or a column of tokens, with its tree."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from matplotlib.collections import LineCollection

from lclr_torch.pairs.pictures.alignment import Alignment
from lclr_torch.pairs.text.letters import visible
from lclr_torch.reporting.pictures.canvas import Canvas, shortened, width_of
from lclr_torch.reporting.pictures.fonts import right_to_left

GAP = 4
MATCHED_EDGE, DELETED_EDGE = "0.1", "0.7"
UNSUPPORTED = "#d95f02"
_LETTER_POINTS, _WORD_POINTS = 12, 9
_HALF_CIRCLE = np.linspace(0, np.pi, 25)


@dataclass(frozen=True)
class Side:
    """`edges` says for each (head, dependent) whether it is matched."""

    tokens: Sequence[str]
    points: int
    linked: set[int]
    edges: dict[tuple[int, int], bool]
    marked: Sequence[int]

    @property
    def has_words(self) -> bool:
        return self.points == _WORD_POINTS

    @property
    def runs_leftwards(self) -> bool:
        return right_to_left(self.tokens)

    @property
    def widths(self) -> np.ndarray:
        return np.array([width_of(token, self.points) for token in self.tokens])

    def in_a_row(self, widths: np.ndarray) -> np.ndarray:
        """The centres of tokens of these widths, in the order in which they are read."""
        centres = widths.cumsum() - widths / 2
        return widths.sum() - centres if self.runs_leftwards else centres

    def draw_row(
        self, canvas: Canvas, x: np.ndarray, y: float, outwards: int, *, turned: bool = False
    ) -> None:
        """`outwards` is −1 to draw above y, and 1 to draw below it."""
        depth = self.widths.max() if turned else 1.2 * self.points
        middle = y + outwards * (GAP + (0 if turned else depth / 2))
        self._draw_tokens(
            canvas, [(at, middle) for at in x], "left" if turned else "center", turned
        )
        self._draw_tree(canvas, x, y + outwards * (depth + 2 * GAP), outwards, axis=0)

    def draw_column(self, canvas: Canvas, x: float, y: np.ndarray, outwards: int) -> None:
        """`outwards` is −1 to draw left of x, and 1 to draw right of it."""
        ha = "right" if outwards < 0 else "left"
        self._draw_tokens(canvas, [(x + outwards * GAP, at) for at in y], ha, False)
        self._draw_tree(canvas, y, x + outwards * (self.widths.max() + 2 * GAP), outwards, axis=1)

    def _draw_tokens(self, canvas: Canvas, places: Sequence[tuple], ha: str, turned: bool) -> None:
        for k, (token, at) in enumerate(zip(self.tokens, places, strict=True)):
            color = UNSUPPORTED if k in self.marked else "black" if k in self.linked else "0.55"
            canvas.text(at, token, self.points, ha=ha, turned=turned, color=color)

    def _draw_tree(
        self, canvas: Canvas, along: np.ndarray, base: float, outwards: int, axis: int
    ) -> None:
        """An arrow from each head to its dependent."""
        arrows = []
        for head, dependent in self.edges:
            end = along[dependent]
            start = along[head] + 3 * np.sign(end - along[head])
            height = 2.5 * np.sqrt(abs(end - start))
            x = [*(start + (end - start) * (1 - np.cos(_HALF_CIRCLE)) / 2), end - 2, end, end + 2]
            y = base + outwards * np.array([*(height * np.sin(_HALF_CIRCLE)), 4, 0, 4])
            arrows.append(np.transpose([y, x] if axis else [x, y]))
        colors = [MATCHED_EDGE if matched else DELETED_EDGE for matched in self.edges.values()]
        if arrows:
            canvas.add(LineCollection(arrows, colors=colors, linewidths=0.8, gid="tree"))


def sides_of(alignment: Alignment) -> tuple[Side, Side]:
    """Two edges match if and only if both pairs of their ends do."""
    tokens = alignment.tokens_a, alignment.tokens_b
    points = _WORD_POINTS if max(map(len, [*tokens[0], *tokens[1]])) > 1 else _LETTER_POINTS
    links = set(alignment.links)
    trees = [[(int(head), int(child)) for head, child in edges] for edges in alignment.edges]
    matched = [pair for pair in product(*trees) if links.issuperset(zip(*pair, strict=True))]
    a, b = (
        Side(
            [shortened(visible(token)) for token in tokens[k]],
            points,
            {link[k] for link in links},
            dict.fromkeys(trees[k], False) | {pair[k]: True for pair in matched},
            alignment.unsupported if k else (),
        )
        for k in (0, 1)
    )
    return a, b
