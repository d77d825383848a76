"""Rows that each say that some columns imply others, for a minimum cut."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from lclr_torch.solvers.outcome import PROVEN
from lclr_torch.solvers.polytopes.literals import Literals
from lclr_torch.solvers.polytopes.min_cut import Network, best_closures, network_of
from lclr_torch.solvers.polytopes.polytope import Polytope
from lclr_torch.solvers.polytopes.width import is_narrow

_MOST_PATHS = 32  # of two arcs, for each arc, among which to look for shortcuts


@dataclass(frozen=True, eq=False)
class Implications(Polytope):
    network: Network

    reason = "its rows are implications, whose best structure is a minimum cut"

    @classmethod
    def recognised(cls, rows: Literals) -> Self | None:
        """A row must allow all its literals of either sign, but no two of opposite signs."""
        totals = np.maximum(rows.total(negated=False), rows.total(negated=True))
        pairs = rows.lightest(negated=False) + rows.lightest(negated=True)
        if not ((totals <= rows.limit) & (pairs > rows.limit)).all():
            return None
        graph, is_required = _graph(rows), rows.is_required
        if is_required.any():
            is_required = dijkstra(graph, indices=is_required.nonzero()[0], min_only=True) < np.inf
            graph = graph.multiply(~is_required).tocsr()
        count = len(is_required)
        narrow = is_narrow(count, *_without_shortcuts(graph).nonzero())
        return cls(rows.is_forbidden, is_required, narrow, network_of(count, *graph.nonzero()))

    @property
    def size(self) -> int:
        return sum(map(len, self.network))

    def solve(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return best_closures(self.network, scores), np.full(len(scores), PROVEN)


def _graph(rows: Literals) -> sparse.csr_array:
    """Each plain column of a row implies each negated one. Of one kind, a row has only one."""
    row, column, is_negated = rows.row, rows.column, rows.is_negated
    some = np.empty((2, len(rows.limit)), column.dtype)
    some[is_negated.astype(int), row] = column
    arcs = np.where(is_negated, some[0, row], column), np.where(is_negated, column, some[1, row])
    return sparse.csr_array((np.ones(len(row), bool), arcs), (len(rows.is_required),) * 2)


def _without_shortcuts(graph: sparse.csr_array) -> sparse.csr_array:
    """A tree in which a label implies all its ancestors is still a tree."""
    paths = np.diff(graph.indptr)[graph.indices].sum()
    return graph > graph @ graph if paths <= _MOST_PATHS * graph.nnz else graph
