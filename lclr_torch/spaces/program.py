"""The compiled form of a constraint system: sparse rows and column bounds."""

from hashlib import blake2b
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

FEASIBILITY = 1e-6  # by how much a row may be missed, in the unit that `units` gives it


class Program(NamedTuple):
    """row_lower ≤ A·x ≤ row_upper and lower ≤ x ≤ upper, with A in CSR form.

    The columns are a space's parts, in flat order, and then its auxiliary variables. This is a
    named tuple of plain arrays so that compiled code can take and return it.
    """

    start: np.ndarray  # int32 (rows + 1,)
    column: np.ndarray  # int32 (nonzeros,)
    coefficient: np.ndarray
    row_lower: np.ndarray
    row_upper: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    integral: np.ndarray  # bool (columns,)

    @property
    def matrix(self) -> sparse.csr_array:
        shape = len(self.row_lower), len(self.lower)
        return sparse.csr_array((self.coefficient, self.column, self.start), shape=shape)

    @property
    def digest(self) -> bytes:
        """Equal for equal programs, so that they can share what is compiled from them."""
        sizes = b"%d %d " % (len(self.row_lower), len(self.lower))
        content = b"".join([sizes, *(array.tobytes() for array in self)])
        return blake2b(content, digest_size=16).digest()

    def misses(self, x: np.ndarray) -> np.ndarray:
        """Whether x breaks each row."""
        sums = self.matrix @ x
        return (sums < self.row_lower - FEASIBILITY) | (sums > self.row_upper + FEASIBILITY)

    def with_rows(self, rows: sparse.sparray | np.ndarray, lower: float, upper: float) -> "Program":
        """These rows in place of its own, over the same columns."""
        columns = {"lower": self.lower, "upper": self.upper, "integral": self.integral}
        return program_from(rows, lower, upper, **columns)


def program_from(
    matrix: sparse.sparray | np.ndarray,
    row_lower: ArrayLike,
    row_upper: ArrayLike,
    *,
    lower: ArrayLike = 0.0,
    upper: ArrayLike = 1.0,
    integral: ArrayLike = True,
) -> Program:
    """A program with the dtypes that compiled code expects. Scalars apply to every entry."""
    rows = sparse.csr_array(matrix, dtype=np.float64)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    n_rows, n_columns = rows.shape
    return Program(
        rows.indptr.astype(np.int32),
        rows.indices.astype(np.int32),
        rows.data,
        np.full(n_rows, row_lower, np.float64),
        np.full(n_rows, row_upper, np.float64),
        np.full(n_columns, lower, np.float64),
        np.full(n_columns, upper, np.float64),
        np.full(n_columns, integral, np.bool_),
    )


def unconstrained(n_parts: int) -> Program:
    """The program that allows every 0/1 vector."""
    return program_from(np.empty((0, n_parts)), 0, 0)


def intersect(first: Program, second: Program, n_parts: int) -> Program:
    """Both systems at once: they share the parts, and each keeps its auxiliary variables."""
    shift = np.int32(len(first.lower) - n_parts)
    lower = np.concatenate([first.lower, second.lower[n_parts:]])
    upper = np.concatenate([first.upper, second.upper[n_parts:]])
    integral = np.concatenate([first.integral, second.integral[n_parts:]])
    np.maximum(lower[:n_parts], second.lower[:n_parts], out=lower[:n_parts])
    np.minimum(upper[:n_parts], second.upper[:n_parts], out=upper[:n_parts])
    return Program(
        np.concatenate([first.start, second.start[1:] + first.start[-1]]),
        np.concatenate([first.column, second.column + shift * (second.column >= n_parts)]),
        np.concatenate([first.coefficient, second.coefficient]),
        np.concatenate([first.row_lower, second.row_lower]),
        np.concatenate([first.row_upper, second.row_upper]),
        lower,
        upper,
        integral,
    )
