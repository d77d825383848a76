"""Rows that are finer than HiGHS's tolerances, and how their optimum is still found exactly.

HiGHS solves a relaxation, `coarsened`, and its answer is checked against the true rows. An answer
that obeys them is their optimum too. Otherwise `sharpened` writes the same points in a way that
shows HiGHS its mistake, and it solves again.
"""

import numpy as np

from lclr_torch.solvers.highs.benders import cut_for
from lclr_torch.solvers.highs.model import Deadline, unreliable
from lclr_torch.solvers.tolerance import largest_size
from lclr_torch.spaces.declaring.normal_form import without_zeros
from lclr_torch.spaces.program import Program, intersect
from lclr_torch.spaces.rows import activity
from lclr_torch.support.jit import compiled, lean

_BASE = 2.0**10  # HiGHS is given whole coefficients up to this as they are
_LARGEST = 2.0**4  # what the largest coefficient of any other row is scaled to
_SMALLEST = 2.0**-14  # a coefficient that is then below this is left out
_GRID = 2.0**-18  # for whole rows, so that no point misses one by about HiGHS's tolerance
_ROUNDING = 1e-3  # of the grid
_CONTINUOUS = 2.0**4  # such a column has a size of about 1, so this stands in for absent bounds
_BROKEN = "its structure breaks a constraint"


def coarsened(program: Program) -> Program:
    """A program with all the same points and perhaps a few more, whose rows suit HiGHS."""
    if largest_size(program.coefficient) <= _BASE:
        return program
    program = Program(*map(np.copy, program))
    _coarsen(program)
    return without_zeros(program)


@compiled
def _coarsen(program: Program) -> None:
    for row in range(len(program.row_lower)):
        entries = slice(program.start[row], program.start[row + 1])
        is_whole = True
        for column in program.column[entries]:
            is_whole &= program.integral[column]
        if is_whole and largest_size(program.coefficient[entries]) > _BASE:
            _shrink_big_m(program, row)
        largest = largest_size(program.coefficient[entries])
        if largest > _BASE:
            _round_off(program, row, _LARGEST / 2.0 ** np.ceil(np.log2(largest)), is_whole)


@lean
def _shrink_big_m(program: Program, row: int) -> None:
    """In an inequality, no 0/1 column needs more weight than the row can be missed by."""
    sign, bounds = 1.0, program.row_upper
    if program.row_lower[row] > -np.inf:
        if program.row_upper[row] < np.inf:
            return
        sign, bounds = -1.0, program.row_lower
    least, most = activity(program, row)
    excess = most - bounds[row] if sign > 0 else bounds[row] - least
    for entry in range(program.start[row], program.start[row + 1]):
        column, weight = program.column[entry], program.coefficient[entry]
        if program.lower[column] == 0 and program.upper[column] == 1 and abs(weight) > excess > 0:
            program.coefficient[entry] = np.copysign(excess, weight)
            bounds[row] -= weight - program.coefficient[entry] if sign * weight > 0 else 0.0


@lean
def _round_off(program: Program, row: int, scale: float, is_whole: bool) -> None:
    """Scale a row, and widen its bounds by whatever is taken off its coefficients."""
    floor, ceiling = program.row_lower[row] * scale, program.row_upper[row] * scale
    for entry in range(program.start[row], program.start[row + 1]):
        column, weight = program.column[entry], program.coefficient[entry] * scale
        kept = np.rint(weight / _GRID) * _GRID if is_whole else weight
        program.coefficient[entry] = kept if abs(kept) >= _SMALLEST else 0.0
        rest = weight - program.coefficient[entry]
        if rest != 0:
            reach = np.inf if program.integral[column] else _CONTINUOUS
            lower, upper = max(program.lower[column], -reach), min(program.upper[column], reach)
            floor -= max(rest * lower, rest * upper)
            ceiling -= min(rest * lower, rest * upper)
    if is_whole:
        floor = np.ceil(floor / _GRID - _ROUNDING) * _GRID
        ceiling = np.floor(ceiling / _GRID + _ROUNDING) * _GRID
    program.row_lower[row], program.row_upper[row] = floor, ceiling


def sharpened(program: Program, x: np.ndarray, deadline: Deadline) -> Program | None:
    """The same points, given an x that misses some row; None if only its continuous values do."""
    if ((x < program.lower) | (x > program.upper)).any():
        raise unreliable(_BROKEN)
    is_whole = abs(program.matrix) @ ~program.integral == 0
    if (broken := np.flatnonzero(program.misses(x) & is_whole)).size:
        row_lower, row_upper = program.row_lower.copy(), program.row_upper.copy()
        row_lower[broken], row_upper[broken] = -np.inf, np.inf
        for row in broken.tolist():
            program = _with_digits(program, row)
        kept = len(row_lower)
        program.row_lower[:kept], program.row_upper[:kept] = row_lower, row_upper
        return program
    cut = cut_for(program, x, deadline)
    return None if cut is None else intersect([program, cut], len(x))


def _with_digits(program: Program, row: int) -> Program:
    """Add rows of small coefficients that say what a row of whole numbers says."""
    entries = slice(program.start[row], program.start[row + 1])
    columns, weights = program.column[entries], program.coefficient[entries]
    lower, upper = program.row_lower[row], program.row_upper[row]
    if largest_size(weights) <= _BASE:
        raise unreliable(_BROKEN)
    if upper - lower <= _BASE:
        return _with_carries(program, columns, weights, upper, upper - lower)
    for sign, bound in ((1, upper), (-1, -lower)):
        if bound < np.inf:
            program = _with_carries(program, columns, sign * weights, bound, np.inf)
    return program


def _with_carries(
    program: Program, columns: np.ndarray, weights: np.ndarray, bound: float, width: float
) -> Program:
    """Add bound − width ≤ weights · x ≤ bound, as in long addition.

    With weights = B·high + low and bound = B·top + rest, it holds exactly if, for a whole carry c,
    rest − width ≤ low · x − B·c ≤ rest and high · x + c = top. Without a width, "≤ top" will do.
    """
    if largest_size(weights) <= _BASE:
        return _with_row(program, columns, weights, bound - width, bound)
    high, (top, rest) = np.rint(weights / _BASE), divmod(bound, _BASE)
    low, is_narrow = weights - _BASE * high, width < np.inf
    used = columns[low != 0]
    ends = low[low != 0] * np.array([program.lower[used], program.upper[used]])
    least, most = ends.min(axis=0).sum(), ends.max(axis=0).sum() + (width if is_narrow else 0)
    columns = np.append(columns, len(program.lower))
    program = program._replace(
        lower=np.append(program.lower, np.ceil((least - rest) / _BASE)),
        upper=np.append(program.upper, np.ceil((most - rest) / _BASE)),
        integral=np.append(program.integral, True),
    )
    program = _with_row(program, columns, np.append(low, -_BASE), rest - width, rest)
    return _with_carries(program, columns, np.append(high, 1), top, 0 if is_narrow else np.inf)


def _with_row(
    program: Program, columns: np.ndarray, weights: np.ndarray, lower: float, upper: float
) -> Program:
    row = np.bincount(columns, weights, len(program.lower))[None]
    return intersect([program, program.with_rows(row, lower, upper)], len(program.lower))
