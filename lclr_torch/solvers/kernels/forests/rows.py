"""Linear rows over cells, and a space's own rules translated into them."""

from typing import NamedTuple

import numpy as np

from lclr_torch.solvers.kernels.forests.gains import Forests
from lclr_torch.spaces.program import Program
from lclr_torch.spaces.structures.graph_rows import DEPENDENT
from lclr_torch.support.jit import inlined, internal, lean, signed


class Rows(NamedTuple):
    """Σ weight · cell[i, j] ≤ limit for each row, in CSR form. A cell may occur more than once."""

    start: np.ndarray
    i: np.ndarray
    j: np.ndarray
    weight: np.ndarray
    limit: np.ndarray


@internal
def new_rows(max_rows: int, max_entries: int) -> Rows:
    i, j = np.empty(max_entries, np.uint32), np.empty(max_entries, np.uint32)
    return Rows(np.zeros(max_rows + 1, np.int64), i, j, np.empty(max_entries), np.empty(max_rows))


@inlined
def begin(rows: Rows, row: int, limit: float) -> None:
    """Start writing a row. Any later rows are lost."""
    rows.start[row + 1], rows.limit[row] = rows.start[row], limit


@inlined
def put(rows: Rows, row: int, i: int, j: int, weight: float) -> None:
    entry = rows.start[row + 1]
    rows.i[entry], rows.j[entry], rows.weight[entry] = i, j, weight
    rows.start[row + 1] += 1


@inlined
def excess(rows: Rows, row: int, point: np.ndarray) -> float:
    """By how much a (2n, m) table of cells breaks a row."""
    total = 0.0
    for entry in range(rows.start[row], rows.start[row + 1]):
        total += rows.weight[entry] * point[rows.i[entry], rows.j[entry]]
    return total - rows.limit[row]


@inlined
def coefficient(rows: Rows, row: int, cells: np.ndarray) -> float:
    """A row's sum over the cells [i, cells[i]]."""
    total = 0.0
    for entry in range(rows.start[row], rows.start[row + 1]):
        total += rows.weight[entry] * (cells[rows.i[entry]] == rows.j[entry])
    return total


@internal
def rules_of(forests: Forests, scores: np.ndarray, added: Program) -> Rows:
    """The added rows, the parts that they require, and the deletions that `scores` forbid."""
    spread = forests.graphs.n + forests.graphs.m  # a deletion turns into no more cells than this
    n_rows, n_entries = 2 * len(added.row_lower), 0
    for part in added.column:
        n_entries += 2 * (spread if _is_deletion(forests, signed(part)) else 1)
    n_bounds = _count_bounds(forests, scores, added)
    n_rows, n_entries = n_rows + n_bounds, n_entries + n_bounds * spread
    rules = new_rows(n_rows, n_entries)
    count = _put_added(rules, forests, added)
    if n_bounds:
        count = _put_bounds(rules, count, forests, scores, added)
    return Rows(rules.start, rules.i, rules.j, rules.weight, rules.limit[:count])


@lean
def _put_added(rules: Rows, forests: Forests, added: Program) -> int:
    """Write each finite side of each row, scaled to weights of at most 1. Returns their number."""
    count = 0
    for row in range(len(added.row_lower)):
        largest = 0.0
        for entry in range(added.start[row], added.start[row + 1]):
            largest = max(largest, abs(added.coefficient[entry]))
        for sign, limit in ((1.0, added.row_upper[row]), (-1.0, added.row_lower[row])):
            if sign * limit < np.inf:
                scale = sign / (largest if largest > 0 else 1.0)
                begin(rules, count, scale * limit)
                for entry in range(added.start[row], added.start[row + 1]):
                    part, weight = signed(added.column[entry]), added.coefficient[entry]
                    _put_part(rules, count, forests, part, scale * weight)
                count += 1
    return count


@lean
def _count_bounds(forests: Forests, scores: np.ndarray, added: Program) -> int:
    count = 0
    for lower in added.lower:
        count += lower > 0
    for part in range(forests.graphs.n * forests.graphs.m, len(scores)):
        count += _is_kept(forests, scores, part)
    return count


@lean
def _put_bounds(
    rules: Rows, count: int, forests: Forests, scores: np.ndarray, added: Program
) -> int:
    for part in range(len(scores)):
        if _is_required(added, part):
            begin(rules, count, -1.0)
            _put_part(rules, count, forests, part, -1.0)
            count += 1
        if _is_kept(forests, scores, part):
            begin(rules, count, 0.0)
            _put_part(rules, count, forests, part, 1.0)
            count += 1
    return count


@lean
def _put_part(rules: Rows, row: int, forests: Forests, part: int, weight: float) -> None:
    if _is_deletion(forests, part):  # which is 1 less the matches of what it deletes
        rules.limit[row] -= weight
        weight = -weight
    rows, columns = _cells_of(forests, part)
    for i in range(*rows):
        for j in range(*columns):
            if forests.gains[i, j] > -np.inf:
                put(rules, row, i, j, weight)


@inlined
def _cells_of(forests: Forests, part: int) -> tuple[tuple[int, int], tuple[int, int]]:
    """The rectangle of cells that a match is, or that a deletion excludes."""
    n, m, edges_a, edges_b, edge_match, edge_delete_a, edge_delete_b = forests.graphs
    if part < n * m:
        return _only(part // m), _only(part % m)
    if part < n * m + n:
        return _only(part - n * m), (0, m)
    if part < edge_match:
        return (0, n), _only(part - n * m - n)
    if part < edge_delete_a:
        e, f = divmod(part - edge_match, len(edges_b))
        return _only(n + edges_a[e, DEPENDENT]), _only(edges_b[f, DEPENDENT])
    if part < edge_delete_b:
        return _only(n + edges_a[part - edge_delete_a, DEPENDENT]), (0, m)
    return (n, 2 * n), _only(edges_b[part - edge_delete_b, DEPENDENT])


@inlined
def _only(index: int) -> tuple[int, int]:
    return index, index + 1


@inlined
def _is_deletion(forests: Forests, part: int) -> bool:
    graphs = forests.graphs
    return graphs.n * graphs.m <= part < graphs.edge_match or part >= graphs.edge_delete_a


@inlined
def _is_required(added: Program, part: int) -> bool:
    return part < len(added.lower) and added.lower[part] > 0


@inlined
def _is_kept(forests: Forests, scores: np.ndarray, part: int) -> bool:
    """Whether the part is a forbidden deletion."""
    return scores[part] == -np.inf and _is_deletion(forests, part)
