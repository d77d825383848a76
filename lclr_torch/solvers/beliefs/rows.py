"""What the groups need to know of a program's rows, and how they rewrite some."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr

from lclr_torch.spaces.program import FEASIBILITY, Program

_MOST_STEPS, _ROUNDING = 1000, 1e-10  # of a least-squares solve


def with_constants(program: Program) -> Program:
    """Fix the 0/1 columns that the equalities settle together, though no one of them does.

    Their messages would have to grow without end, which takes very many rounds.
    """
    is_equality = program.row_lower == program.row_upper
    if not is_equality.any():
        return program

    is_fixed = program.lower == program.upper
    fixing = sparse.eye_array(len(is_fixed), format="csr")[is_fixed]
    matrix = sparse.vstack([program.matrix[is_equality], fixing])

    def least_solution(totals: np.ndarray) -> np.ndarray:
        return lsqr(matrix, totals, atol=1e-14, btol=1e-14, iter_lim=_MOST_STEPS)[0]

    point = np.random.default_rng(0).normal(size=len(is_fixed))
    freedom = point - least_solution(matrix @ point)  # a random direction that keeps the totals
    value = least_solution(np.append(program.row_upper[is_equality], program.upper[is_fixed]))
    is_settled = program.integral & (abs(freedom) < _ROUNDING)
    lower, upper = program.lower.copy(), program.upper.copy()
    np.maximum(lower, 1, out=lower, where=is_settled & (abs(value - 1) < _ROUNDING))
    np.minimum(upper, 0, out=upper, where=is_settled & (abs(value) < _ROUNDING))
    return program._replace(lower=lower, upper=upper)


def may_share(program: Program, columns: np.ndarray) -> bool:
    """A structure counts once for each value of these, so none may be free to change alone."""
    in_equality = np.repeat(program.row_lower == program.row_upper, np.diff(program.start))
    is_boolean = program.integral & (program.lower >= 0) & (program.upper <= 1)
    return bool((is_boolean[columns] & np.isin(columns, program.column[in_equality])).all())


def rounded(row: Program, units: int) -> Program:
    """A limit with whole weights, which allows all that the row does and a little more."""
    sign, limit = (1, row.row_upper) if row.row_upper[0] < np.inf else (-1, -row.row_lower)
    scale = 2.0 ** np.floor(np.log2(units / np.median(abs(row.coefficient))))
    return row._replace(
        coefficient=np.floor(sign * scale * row.coefficient),
        row_lower=np.array([-np.inf]),
        row_upper=np.floor(scale * (limit + FEASIBILITY)),
    )


def choices_of(program: Program) -> np.ndarray:
    """For each column, its rows of the form Σ x = 1 or Σ x = y, with either sign."""
    matrix, total = program.matrix, program.row_upper
    plus, minus = (matrix == 1).sum(axis=1), (matrix == -1).sum(axis=1)
    is_choice = (program.row_lower == total) & (plus + minus == np.diff(program.start))
    is_choice &= (minus + total == 1) | (plus - total == 1)
    return is_choice @ abs(matrix)
