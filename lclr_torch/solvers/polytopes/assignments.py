"""Rows that are a bipartite matching, for the assignment kernel.

A set of columns of which at most one, or exactly one, is chosen is a *vertex*. A column in two
vertices is an edge between them, and a column in one is a way to delete it. If the graph is
bipartite, each of its components is a `Matching`, whose parts are here called *cells*. A cell takes
the best score of its columns.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from lclr_torch.solvers.kernels.assignment import best_matching
from lclr_torch.solvers.outcome import INFEASIBLE, PROVEN, UNSOLVED
from lclr_torch.solvers.polytopes.literals import Literals
from lclr_torch.solvers.polytopes.polytope import Polytope
from lclr_torch.solvers.polytopes.width import is_narrow
from lclr_torch.spaces.batch import offsets_of
from lclr_torch.support.jit import announced, internal, lean

# The kernel is dense. HiGHS suits a graph that is larger and sparser than this.
_MOST_CELLS, _CELLS_PER_EDGE = 2**22, 32


@dataclass(frozen=True, eq=False)
class Assignments(Polytope):
    shapes: np.ndarray  # (components, 2) the sizes of the two sides, the smaller first
    starts: np.ndarray  # (components + 1,) of their cells
    cell: np.ndarray  # (columns,) or −1 for one in no vertex
    optional: np.ndarray  # the cells that delete a vertex of which no column need be chosen

    reason = "its rows are an assignment"

    @classmethod
    def recognised(cls, rows: Literals) -> Self | None:
        if (vertices := _vertices(rows)) is None:
            return None
        members = [np.frombuffer(columns, rows.column.dtype) for columns in vertices]
        vertex = np.arange(len(members)).repeat([len(columns) for columns in members])
        column = np.concatenate([rows.column[:0], *members])
        if np.bincount(column).max(initial=0) > 2:
            return None
        # A column in one vertex has it at both ends.
        ends = np.full((2, len(rows.is_required)), -1)
        ends[0, column], ends[1, column[::-1]] = vertex, vertex[::-1]
        edges = ends[:, ends[0] != ends[1]]
        if (group := _sides(len(members), *edges)) is None:
            return None
        shapes, starts, cell, deletion = _layout(group, ends)
        if starts[-1] > max(_MOST_CELLS, _CELLS_PER_EDGE * edges.shape[1]):
            return None
        # A required column fills its vertices, and leaves no room for another.
        filled = np.bincount(vertex, rows.is_required[column], len(members))
        is_forbidden = rows.is_forbidden.copy()
        is_forbidden[column[filled[vertex] > rows.is_required[column]]] = True
        optional = deletion[~np.fromiter(vertices.values(), bool) & (filled == 0)]
        facts = is_forbidden, rows.is_required, is_narrow(len(members), *edges)
        return cls(*facts, shapes, starts, cell, optional)

    @property
    def size(self) -> int:
        return int(self.starts[-1]) + len(self.cell)

    def solve(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return _solve(self.shapes, self.starts, self.cell, self.optional, scores)


def _vertices(rows: Literals) -> dict[bytes, bool] | None:
    """Each vertex's columns, and whether one must be chosen. None if a row says anything else."""
    plain, negated = rows.total(negated=False), rows.total(negated=True)
    at_most_one = (negated == 0) & (2 * rows.lightest(negated=False) > rows.limit)
    at_least_one = (plain == 0) & (negated - rows.lightest(negated=True) <= rows.limit)
    if not (at_most_one | at_least_one).all():
        return None
    kept = ~rows.is_forbidden[rows.column]
    stops = np.bincount(rows.row[kept], minlength=len(rows.limit)).cumsum()
    members = np.split(rows.column[kept], stops)
    vertices = {members[row].tobytes(): False for row in np.flatnonzero(at_most_one)}
    for row in np.flatnonzero(at_least_one):
        if len(members[row]) > 1 and members[row].tobytes() not in vertices:
            return None
        vertices[members[row].tobytes()] = True
    return vertices


def _sides(count: int, tails: np.ndarray, heads: np.ndarray) -> np.ndarray | None:
    """2k or, on its larger side, 2k + 1 for each vertex of component k. None for an odd cycle.

    Each vertex has a copy for either side, and an edge joins copies for opposite sides.
    """
    joined = np.append(tails, tails + count), np.append(heads + count, heads)
    copies = sparse.coo_array((np.ones(2 * len(tails), bool), joined), (2 * count, 2 * count))
    own, opposite = connected_components(copies, directed=False)[1].reshape(2, count)
    if (own == opposite).any():
        return None
    sizes = np.bincount(own, minlength=2 * count)
    is_larger = np.where(
        sizes[own] == sizes[opposite], own > opposite, sizes[own] > sizes[opposite]
    )
    return 2 * np.unique(np.minimum(own, opposite), return_inverse=True)[1] + is_larger


def _layout(group: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, ...]:
    """The components' shapes and starts, each column's cell, and each vertex's for its deletion."""
    component, side = np.divmod(group, 2)
    sizes = np.bincount(group, minlength=2 * component.max(initial=-1) + 2)
    place = np.argsort(np.argsort(group, kind="stable")) - offsets_of(sizes)[group]
    shapes = sizes.reshape(-1, 2)
    starts = offsets_of(shapes.prod(axis=1) + shapes.sum(axis=1))
    start, (n, m) = starts[component], shapes[component].T
    deletion = start + n * m + side * n + place
    share = np.where(side, place, start + place * m)  # an edge's cell is the sum over its ends
    cell, (a, b) = np.full(ends.shape[1], -1), ends[:, ends[0] >= 0]
    cell[ends[0] >= 0] = np.where(a == b, deletion[a], share[a] + share[b])
    return shapes, starts, cell, deletion


@announced("the kernel for assignments")
def _solve(
    shapes: np.ndarray,
    starts: np.ndarray,
    cell: np.ndarray,
    optional: np.ndarray,
    scores: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    x, status = np.zeros(scores.shape, np.bool_), np.zeros(len(scores), np.int8)
    best, h = np.empty(starts[-1]), np.empty(starts[-1], np.bool_)
    for example in range(len(scores)):
        _score_cells(cell, optional, scores[example], best)
        status[example] = _match(shapes, starts, best, h)
        _choose_columns(cell, scores[example], best, h, x[example])
    return x, status


@lean
def _score_cells(
    cell: np.ndarray, optional: np.ndarray, scores: np.ndarray, best: np.ndarray
) -> None:
    best[:] = -np.inf
    for k in optional:
        best[k] = 0.0
    for column, k in enumerate(cell):
        if k >= 0:
            best[k] = max(best[k], scores[column])


@internal
def _match(shapes: np.ndarray, starts: np.ndarray, scores: np.ndarray, h: np.ndarray) -> int:
    for k in range(len(shapes)):
        cells = slice(starts[k], starts[k + 1])
        status = best_matching(scores[cells], h[cells], shapes[k, 0], shapes[k, 1])
        if status != PROVEN:
            return INFEASIBLE if status == INFEASIBLE else UNSOLVED
    return PROVEN


@lean
def _choose_columns(
    cell: np.ndarray, scores: np.ndarray, best: np.ndarray, h: np.ndarray, x: np.ndarray
) -> None:
    """The first column that gave each chosen cell its score."""
    for column, k in enumerate(cell):
        if k < 0:
            x[column] = scores[column] > 0
        elif h[k] and scores[column] == best[k]:
            x[column], h[k] = True, False
