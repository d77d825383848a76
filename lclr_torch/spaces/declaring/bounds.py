"""The least and the most that each part of an integer block can be."""

from collections.abc import Callable

import numpy as np

from lclr_torch.errors import LCLRError
from lclr_torch.spaces.program import FEASIBILITY, Program
from lclr_torch.spaces.rows import activity, compressed, propagate
from lclr_torch.support.jit import announced

LARGEST = 2**24  # float32 holds every whole number up to this
_ROUNDS = 16
_INFEASIBLE = 2  # a status of SciPy


def bounded(program: Program, n_parts: int, part: Callable[[int], tuple]) -> Program:
    """With finite bounds on the parts, and without the rows that those make idle.

    Args:
        part: the block and the index of a position, for errors.
    """
    program = _propagated(program)
    while len(open_ := np.flatnonzero(np.isinf(program.upper - program.lower)[:n_parts])):
        if not _bound_by_lp(program, column := open_[0]):
            raise LCLRError(
                f"nothing bounds {_name(part, column)} on both sides. Give the variable bounds, "
                "or constraints that imply them"
            )
        program = _propagated(program)
    if (sizes := np.maximum(-program.lower, program.upper)[:n_parts]).max(initial=0) > LARGEST:
        raise LCLRError(
            f"{_name(part, sizes.argmax())} can reach a size of {sizes.max():,.0f}, but that of "
            f"an integer block is at most {LARGEST:,}"
        )
    return program


def _name(part: Callable[[int], tuple], column: int) -> str:
    block, index = part(column)
    return f"{block}{list(index) or ''}"


@announced("the bounds of integer blocks")
def _propagated(program: Program) -> Program:
    """Bounds that cross become 1 and 0, so that an empty space has small ones."""
    lower, upper = program.lower.copy(), program.upper.copy()
    work = Program(*program[:5], lower, upper, program.integral)
    for _ in range(_ROUNDS):
        if (lower > upper).any() or not propagate(work, lower, upper):
            break
    if (lower > upper).any():
        lower[:], upper[:] = 1.0, 0.0
    for column, is_integral in enumerate(program.integral):
        if not is_integral:  # its new bounds are rounded, and so its rows have to stay
            lower[column], upper[column] = program.lower[column], program.upper[column]
    may_break = np.empty(len(program.row_lower), np.bool_)
    for row in range(len(may_break)):
        least, most = activity(work, row)
        may_break[row] = not program.row_lower[row] <= least <= most <= program.row_upper[row]
    return compressed(work, may_break, np.zeros_like(program.integral))


def _bound_by_lp(program: Program, column: int) -> bool:
    """In place, for rows that bound it only together. False if they do not."""
    from scipy.optimize import milp

    rows = program.matrix, program.row_lower, program.row_upper
    bounds = program.lower, program.upper
    for sign, side in zip((1, -1), bounds, strict=True):
        cost = sign * np.eye(1, len(side), column)[0]
        solved = milp(cost, bounds=bounds, constraints=rows, options={"presolve": False})
        if solved.status == _INFEASIBLE:
            program.lower[column], program.upper[column] = 1, 0
            break
        if not solved.success:
            return False
        side[column] = sign * np.floor(solved.fun + FEASIBILITY)
    return True
