"""Points and the links between them as a small SVG picture, for structures that are graphs."""

from collections.abc import Sequence
from html import escape
from typing import Any

import numpy as np
from scipy import sparse

MOST_LINKS = 5_000  # a larger structure is drawn as grids
_MOST_NODES = 300  # of a graph that has to be laid out
_MARGIN, _RADIUS, _HEAD, _SPACING = 16, 9, 7, 40  # pixels
_FAINT = "#dddddd"


def graph_html(
    points: np.ndarray,
    labels: Sequence[str],
    links: np.ndarray,
    marked: np.ndarray,
    colour: str,
    *,
    bend: float = 0.0,
    filled: np.ndarray | None = None,
    directed: bool = True,
) -> str:
    """The marked links are coloured, and are arrows if `directed`. The others are faint lines.

    Args:
        points: (points, 2) in pixels, with y downwards.
        links: (links, 2) numbers of points.
        bend: how far a link bows upwards, as a share of its length.
        filled: which points are coloured; by default those of a marked link.
    """
    if filled is None:
        filled = np.isin(np.arange(len(points)), links[marked])
    tails, heads = points[links[:, 0]], points[links[:, 1]]
    rise = bend * np.linalg.norm(heads - tails, axis=1)
    middles = (tails + heads) / 2 - np.outer(rise, (0, 1))
    corners = np.concatenate([points, (tails + heads) / 4 + middles / 2, np.zeros_like(points[:1])])
    origin, size = corners.min(axis=0) - _MARGIN, np.ptp(corners, axis=0) + 2 * _MARGIN
    curves = np.stack([tails, middles, heads], axis=1)
    shapes = [
        _lines(curves[~marked], _FAINT, 1),
        _lines(curves[marked], colour, 1.5),
        *(_arrowhead(curve, colour) for curve in curves[marked & directed]),
        *map(_point, points, labels, np.where(filled, colour, _FAINT)),
    ]
    view = f"{_xy(origin)} {_xy(size)}"
    return (
        f'<svg width="{size[0]:.0f}" height="{size[1]:.0f}" viewBox="{view}" font-size="10" '
        f'font-family="sans-serif" text-anchor="middle">{"".join(shapes)}</svg>'
    )


def laid_out_html(
    n_nodes: int, links: np.ndarray, marked: np.ndarray, colour: str, **options: Any
) -> str | None:
    """As `graph_html`, with the nodes as far apart as in the graph. None if it is large."""
    if n_nodes > _MOST_NODES or len(links) > MOST_LINKS:
        return None
    from scipy.sparse.csgraph import shortest_path
    from scipy.spatial import KDTree
    from sklearn.manifold import smacof

    graph = sparse.coo_array((np.ones(len(links)), links.T), (n_nodes, n_nodes))
    steps = shortest_path(graph.tocsr(), directed=False, unweighted=True)
    steps[np.isinf(steps)] = steps[np.isfinite(steps)].max() + 1
    points = np.zeros((1, 2))
    if n_nodes > 1:
        points = smacof(steps, n_init=4, eps=1e-6, random_state=0)[0]
        points *= _SPACING / np.median(KDTree(points).query(points, [2])[0])
    return graph_html(points, list(map(str, range(n_nodes))), links, marked, colour, **options)


def _xy(point: np.ndarray) -> str:
    return f"{point[0]:.1f} {point[1]:.1f}"


def _lines(curves: np.ndarray, colour: str, width: float) -> str:
    moves = "".join(f"M{_xy(tail)}Q{_xy(middle)} {_xy(head)}" for tail, middle, head in curves)
    return f'<path fill="none" stroke="{colour}" stroke-width="{width}" d="{moves}"/>'


def _arrowhead(curve: np.ndarray, colour: str) -> str:
    back = (curve[1] - curve[2]) / (np.linalg.norm(curve[1] - curve[2]) or 1.0)
    tip, side = curve[2] + _RADIUS * back, back[::-1] * (1, -1) * _HEAD / 2
    base = tip + _HEAD * back
    return f'<path fill="{colour}" d="M{_xy(tip)}L{_xy(base + side)} {_xy(base - side)}z"/>'


def _point(point: np.ndarray, label: str, colour: str) -> str:
    x, y = point.round(1)
    return (
        f'<circle cx="{x}" cy="{y}" r="{_RADIUS}" fill="white" stroke="{colour}" stroke-width="2"/>'
        f'<text x="{x}" y="{y + 3.5:.1f}">{escape(label)}</text>'
    )
