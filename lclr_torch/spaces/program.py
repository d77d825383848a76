"""The compiled form of a constraint system: sparse rows and column bounds."""

from collections.abc import Sequence
from hashlib import blake2b
from typing import Any, NamedTuple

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

    def with_rows(self, rows: Any, lower: ArrayLike, upper: ArrayLike) -> "Program":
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


def unconstrained(n_parts: int, *, lower: ArrayLike = 0.0, upper: ArrayLike = 1.0) -> Program:
    """The program with no rows, which allows every 0/1 vector within these bounds."""
    return program_from(np.empty((0, n_parts)), 0, 0, lower=lower, upper=upper)


def intersect(programs: Sequence[Program], n_parts: int) -> Program:
    """All systems at once: they share the parts, and each keeps its auxiliary variables."""
    first, *others = programs
    if not others:
        return first
    pieces, n_entries, n_auxiliaries = [first], len(first.column), len(first.lower) - n_parts
    for other in others:
        column = other.column + np.int32(n_auxiliaries) * (other.column >= n_parts)
        rows = other.coefficient, other.row_lower, other.row_upper
        columns = other.lower[n_parts:], other.upper[n_parts:], other.integral[n_parts:]
        pieces.append(Program(other.start[1:] + n_entries, column, *rows, *columns))
        n_entries += len(column)
        n_auxiliaries += len(other.lower) - n_parts
    joined = Program(*map(np.concatenate, zip(*pieces, strict=True)))
    for other in others:
        np.maximum(joined.lower[:n_parts], other.lower[:n_parts], out=joined.lower[:n_parts])
        np.minimum(joined.upper[:n_parts], other.upper[:n_parts], out=joined.upper[:n_parts])
    return joined
