"""The orders that are worth a try. The order decides how large a diagram is."""

from heapq import heapify, heappop, heappush
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from scipy import sparse

from lclr_torch.diagrams.compiling.sweeps import in_turn, swept
from lclr_torch.diagrams.compiling.tree import Tree, depth_first, extents, tree_of
from lclr_torch.spaces.program import Program
from lclr_torch.spaces.rows import Columns, columns_of, compressed

_span = attrgetter("span")
_SWEEPS = 3
_FEW_PARTS = 12  # then the diagram is small, however many states lead to it
_FAR = 4.0  # an order with this many times the open rows of the best is left out
_NARROW = 2  # open rows at the average place; no other order can gain much then
_LOCAL = 12  # choices and other columns, in a row that an elimination takes into account
_MOST_NEIGHBOURS = 32  # at which an elimination is given up


class Order(NamedTuple):
    columns: np.ndarray
    tree: Tree
    span: int  # as `tree_of` gives it


class Candidates:
    """`first` is quick to find and usually good. The others are found only if they are wanted.

    Args:
        declared: the order of `in_turn`, which is one of them.
    """

    def __init__(
        self, program: Program, columns: Columns, declared: np.ndarray, n_parts: int
    ) -> None:
        self._program, self._columns, self._n_parts = program, columns, n_parts
        self._preferred = _heaviest_first(program, declared, n_parts)
        self._orders: list[Order] = []
        last, needs = self._preferred, _needs(program)
        for _ in range(_SWEEPS):  # each starts where the one before ended, and so at an edge
            self._seeds = last[np.argsort(~needs[last], kind="stable")]
            order, self._choices = self._swept(most=1.0)
            self._add(order)
            last = order[::-1]
            if self._orders[0].span <= len(order):  # no other order keeps fewer rows open
                break
        else:
            self._add(declared)
        self.first: Order = min(self._orders, key=_span)
        self.is_narrow = self.first.span <= _NARROW * len(declared)
        self._has_unions = bool(program.integral[n_parts:].any())

    @property
    def is_settled(self) -> bool:
        """Whether no other order is likely to beat `first`, if that fits."""
        return self.is_narrow and not self._has_unions

    def all(self) -> list[Order]:
        """By their spans, without those that are poor or alike."""
        program, count = self._program, len(self._preferred)
        if not self.is_narrow:
            self._add(self._swept(most=0.0)[0])
            self._add(self._swept(most=np.inf)[0])
            if (order := _by_elimination(program, self.first.columns, self._choices)) is not None:
                self._add(in_turn(program, self._columns, order, self._n_parts))
        least = min(map(_span, self._orders))
        self._orders = sorted((o for o in self._orders if o.span <= _FAR * least), key=_span)
        if self._has_unions and self._n_parts <= _FEW_PARTS:  # they may be cheap after all parts
            self._add(in_turn(program, self._columns, self._preferred, count))
            self._orders.insert(0, self._orders.pop())
        distinct: dict[object, Order] = {}
        for each in self._orders:  # without unions, equal spans mean one order up to symmetry
            distinct.setdefault(each.columns.tobytes() if self._has_unions else each.span, each)
        return list(distinct.values())

    def _swept(self, most: float) -> tuple[np.ndarray, np.ndarray]:
        program, columns = self._program, self._columns
        return swept(program, columns, self._preferred, self._seeds, self._n_parts, most)

    def _add(self, order: np.ndarray) -> None:
        self._orders.append(Order(order, *tree_of(self._program, self._columns, order)))


def unbranched(program: Program, order: Order) -> Order:
    """With a tree that is one chain."""
    columns, count = depth_first(order.tree), len(order.columns)
    tree = Tree(columns, np.arange(-1, count - 1) % (count + 1), np.full(count + 1, count))
    first, last = extents(program, tree)
    return Order(columns, tree, int((last - first).sum()))


def _needs(program: Program) -> np.ndarray:
    """Whether each column is in a row that zeros break, as at the source of a flow."""
    is_needy = (program.row_lower > 0) | (program.row_upper < 0)
    needs = np.zeros(len(program.lower), bool)
    needs[program.column[is_needy.repeat(np.diff(program.start))]] = True
    return needs


def _heaviest_first(program: Program, declared: np.ndarray, n_parts: int) -> np.ndarray:
    """The parts and then the auxiliaries, by how much they weigh in their rows."""
    sizes = np.abs(program.coefficient)
    shares = sizes / np.maximum.reduceat(sizes, program.start[:-1]).repeat(np.diff(program.start))
    weights = np.bincount(program.column, shares, len(declared)).astype(np.float32)
    return declared[np.lexsort((-weights[declared], declared >= n_parts))]


def _by_elimination(program: Program, order: np.ndarray, choices: np.ndarray) -> np.ndarray | None:
    """Depth-first over a tree decomposition of the local rows, in which a choice is one vertex."""
    alone = len(program.row_lower) + np.arange(len(order))
    _, vertex = np.unique(np.where(choices < 0, alone, choices), return_inverse=True)
    entries = np.ones(len(program.column)), vertex[program.column], program.start.copy()
    incidence = sparse.csr_array(entries, (len(program.row_lower), vertex.max() + 1))
    incidence.sum_duplicates()
    is_local = np.diff(incidence.indptr) <= _LOCAL
    graph = sparse.csr_array(incidence[is_local].T @ incidence[is_local])
    if graph.nnz <= graph.shape[0] or (times := _minimum_degree(graph)) is None:
        return None
    local = compressed(program, is_local, np.zeros(len(order), bool))
    order = order[np.argsort(-times[vertex[order]], kind="stable")]
    tree, _ = tree_of(local, columns_of(local), order)
    return depth_first(tree)


def _minimum_degree(graph: sparse.csr_array) -> np.ndarray | None:
    """When each vertex is eliminated, if that is always the one with the fewest neighbours."""
    if graph.nnz > 2 * _MOST_NEIGHBOURS * graph.shape[0]:  # more edges than an elimination removes
        return None
    neighbours = [set(row) - {vertex} for vertex, row in enumerate(graph.tolil().rows)]
    times, heap = np.full(len(neighbours), -1), [(len(n), v) for v, n in enumerate(neighbours)]
    heapify(heap)
    for time in range(len(times)):
        degree, vertex = heappop(heap)
        while times[vertex] >= 0 or degree != len(neighbours[vertex]):
            degree, vertex = heappop(heap)
        if degree > _MOST_NEIGHBOURS:
            return None
        times[vertex] = time
        for other in neighbours[vertex]:
            neighbours[other] |= neighbours[vertex]
            neighbours[other] -= {other, vertex}
            heappush(heap, (len(neighbours[other]), other))
    return times
