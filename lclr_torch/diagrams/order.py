"""The orders that are worth a try. The order decides how large a diagram is."""

from heapq import heapify, heappop, heappush
from typing import NamedTuple

import numpy as np
from scipy import sparse

from lclr_torch.diagrams.sweeps import in_turn, swept
from lclr_torch.diagrams.tree import Tree, extents, ranks_of, tree_of
from lclr_torch.spaces.program import Program
from lclr_torch.spaces.rows import Columns, columns_of, compressed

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


def swept_orders(
    program: Program, columns: Columns, declared: np.ndarray, n_parts: int
) -> tuple[list[Order], np.ndarray]:
    """Some sweeps and the declared order, by their spans; and the choices of the last sweep."""
    orders, needs = [], _needs(program)
    preferred = last = _heaviest_first(program, declared, n_parts)
    for _ in range(_SWEEPS):  # each starts where the one before ended, and so at an edge
        seeds = last[np.argsort(~needs[last], kind="stable")]
        order, choices = swept(program, columns, preferred, seeds, n_parts)
        orders.append(_order_of(program, columns, order))
        last = order[::-1]
        if orders[0].span <= len(order):  # with one open row at a time, there is nothing to gain
            break
    else:
        orders.append(_order_of(program, columns, declared))
    return sorted(orders, key=lambda order: order.span), choices


def with_further_orders(
    program: Program, columns: Columns, orders: list[Order], choices: np.ndarray, n_parts: int
) -> list[Order]:
    """Add those that are slower to find or seldom good, and drop those that are poor or alike."""
    best = orders[0]
    if best.span > _NARROW * len(choices):
        eliminated = _by_elimination(program, best.columns, choices)
        if eliminated is not None:
            further = _order_of(program, columns, in_turn(program, columns, eliminated, n_parts))
            orders = sorted([*orders, further], key=lambda order: order.span)
    orders = [order for order in orders if order.span <= _FAR * orders[0].span]
    has_unions = program.integral[n_parts:].any()
    if has_unions and n_parts <= _FEW_PARTS:  # they may be cheap only once all parts are known
        everything = np.arange(len(choices))
        parts_first = in_turn(program, columns, everything, len(everything))
        orders.insert(0, _order_of(program, columns, parts_first))
    distinct: dict[object, Order] = {}
    for order in orders:  # without unions, equal spans mean the same order up to symmetry
        distinct.setdefault(order.columns.tobytes() if has_unions else order.span, order)
    return list(distinct.values())


def _order_of(program: Program, columns: Columns, order: np.ndarray) -> Order:
    return Order(order, *tree_of(program, columns, order))


def unbranched(program: Program, order: Order) -> Order:
    """With a tree that is one chain."""
    count = len(order.columns)
    tree = Tree(order.columns, np.arange(-1, count - 1) % (count + 1), np.full(count + 1, count))
    first, last = extents(program, tree)
    return Order(order.columns, tree, int((last - first).sum()))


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
    return tree.column[np.argsort(ranks_of(tree))]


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
