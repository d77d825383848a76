"""Dealing a program's rows into a few sets, of which none has a cycle through shared columns."""

import numpy as np
from scipy import sparse

from lclr_torch.spaces.program import Program
from lclr_torch.spaces.structures.edges import root_of
from lclr_torch.support.jit import compiled, inlined, signed


def forests_of(program: Program, bundles: np.ndarray) -> np.ndarray:
    """The number of each row's forest. The rows of one bundle count as one row."""
    at = np.repeat(bundles, np.diff(program.start)), program.column
    shape = bundles.max() + 1, len(program.lower)
    incidence = sparse.csr_array((np.ones(len(program.column)), at), shape)
    return _dealt(incidence.indptr, incidence.indices, shape[1])[bundles]


@compiled
def _dealt(start: np.ndarray, column: np.ndarray, n_columns: int) -> np.ndarray:
    """Kruskal's algorithm, again and again on the rows that are left."""
    forests, forest = np.full(len(start) - 1, -1), 0
    while (forests < 0).any():
        parent, met_by = np.arange(n_columns), np.full(n_columns, -1)
        for row in range(len(forests)):
            if forests[row] >= 0:
                continue
            columns = column[start[row] : start[row + 1]]
            if not _closes_cycle(parent, met_by, columns, row):
                forests[row] = forest
                for each in columns:
                    parent[root_of(parent, signed(each))] = root_of(parent, signed(columns[0]))
        forest += 1
    return forests


@inlined
def _closes_cycle(parent: np.ndarray, met_by: np.ndarray, columns: np.ndarray, row: int) -> bool:
    for each in columns:
        root = root_of(parent, signed(each))
        if met_by[root] == row:
            return True
        met_by[root] = row
    return False
