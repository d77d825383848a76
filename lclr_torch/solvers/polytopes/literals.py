"""Rows in one normal form, in which their signs, their scale and their sides no longer show.

A *literal* is a 0/1 column, or one minus it. Each side of a row becomes a limit on a sum of
literals with positive weights. Other columns, such as a slack or the variable under a `max`, are
first projected out.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from lclr_torch.spaces.program import FEASIBILITY, Program

_MOST_GROWTH = 8  # of the entries, in a projection


class Literals(NamedTuple):
    """Σ weight · literal ≤ limit, for rows that can break. The entries come row by row."""

    row: np.ndarray
    column: np.ndarray
    is_negated: np.ndarray
    weight: np.ndarray  # at most the row's limit
    limit: np.ndarray  # (rows,)
    is_forbidden: np.ndarray  # (columns,)
    is_required: np.ndarray  # (columns,)

    def total(self, *, negated: bool) -> np.ndarray:
        """The sum of each row's weights of one sign."""
        return np.bincount(self.row, self.weight * (self.is_negated == negated), len(self.limit))

    def lightest(self, *, negated: bool) -> np.ndarray:
        """The least of each row's weights of one sign, or inf."""
        least, chosen = np.full(len(self.limit), np.inf), self.is_negated == negated
        np.minimum.at(least, self.row[chosen], self.weight[chosen])
        return least


class _Inequalities(NamedTuple):
    """Σ coefficient · column ≤ limit, with the entries row by row."""

    row: np.ndarray
    column: np.ndarray
    coefficient: np.ndarray
    limit: np.ndarray  # (rows,)


def literals_of(program: Program) -> Literals | None:
    """The same 0/1 points. None if other columns remain, or if the bounds already rule all out."""
    is_binary = program.integral & (program.lower >= 0) & (program.upper <= 1)
    rows = _sides(program) if is_binary.all() else _projected(program, ~is_binary)
    if rows is None or (program.lower > program.upper).any():
        return None
    row, column, coefficient, limit = rows
    is_forbidden, is_required = is_binary & (program.upper < 1), is_binary & (program.lower > 0)
    weight, is_negated = abs(coefficient), coefficient < 0
    least = coefficient * np.where(is_negated, ~is_forbidden[column], is_required[column])
    limit = limit - np.bincount(row, least, len(limit)) + FEASIBILITY
    if (limit < 0).any():
        return None
    is_free = ~(is_forbidden | is_required)[column]
    is_false = is_free & (weight > limit[row])
    is_forbidden[column[is_false & ~is_negated]] = True
    is_required[column[is_false & is_negated]] = True
    is_open = is_free & ~is_false
    may_break = np.bincount(row, weight * is_open, len(limit)) > limit
    kept = is_open & may_break[row]
    entries = (may_break.cumsum() - 1)[row[kept]], column[kept], is_negated[kept], weight[kept]
    return Literals(*entries, limit[may_break], is_forbidden, is_required)


def _sides(program: Program) -> _Inequalities:
    """The upper side of every row, and then the lower ones. A limit may be inf."""
    row = np.arange(2 * len(program.row_lower)).repeat(np.tile(np.diff(program.start), 2))
    coefficient = np.append(program.coefficient, -program.coefficient)
    limit = np.append(program.row_upper, -program.row_lower)
    return _Inequalities(row, np.tile(program.column, 2), coefficient, limit)


def _projected(program: Program, is_removed: np.ndarray) -> _Inequalities | None:
    """Fourier-Motzkin elimination: each cap on a column is added to each of its floors.

    That is exact for columns that share no row, and that are continuous or have only the
    coefficients ±1. For any others it returns None.
    """
    each = sparse.eye_array(len(is_removed), format="csr")[is_removed]
    rows = sparse.vstack([program.matrix, -program.matrix, each, -each], format="csr")
    bounds = program.upper[is_removed], -program.lower[is_removed]
    limit = np.concatenate([program.row_upper, -program.row_lower, *bounds])
    rows, limit = rows[limit < np.inf], limit[limit < np.inf]
    terms = rows @ each.T
    counts, is_whole = np.diff(terms.indptr), program.integral[is_removed][terms.indices]
    if (counts > 1).any() or (abs(terms.data[is_whole]) != 1).any():
        return None
    caps, floors = (terms > 0).astype(float), (terms < 0).astype(float)
    sizes = np.diff(rows.indptr)
    growth = (sizes @ caps) @ floors.sum(axis=0) + (sizes @ floors) @ caps.sum(axis=0)
    if growth > _MOST_GROWTH * rows.nnz:
        return None
    cap, floor = (caps @ floors.T).nonzero()
    size, pick = abs(terms.sum(axis=1)), sparse.eye_array(len(limit), format="csr")
    common = np.maximum(size[cap], size[floor])  # no row shrinks, so its tolerance never grows
    of_cap, of_floor = (sparse.diags_array(common / size[k]) @ pick[k] for k in (cap, floor))
    sums = sparse.vstack([pick[counts == 0], of_cap + of_floor], format="csr")
    left = (sums @ rows @ sparse.diags_array(1.0 * ~is_removed)).sorted_indices().tocoo()
    return _Inequalities(left.row, left.col, left.data, sums @ limit)
