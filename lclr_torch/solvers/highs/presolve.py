"""A presolve that takes microseconds, where HiGHS's own would cost more than the LP.

Each step keeps at least one optimum:

1. A score of −inf becomes an upper bound of 0.
2. A column that appears only in one equality, such as a deletion, is that row's slack. It is
   substituted out, which turns the other columns' scores into net gains.
3. A column that gains nothing by rising, and that no row needs to rise, stays at its lower bound;
   and the other way round.
4. Fixed columns, and rows that always hold, are dropped.
"""

from typing import NamedTuple

import numpy as np

from lclr_torch.spaces.program import Program
from lclr_torch.spaces.rows import activity, compressed, row_sum, with_copied_bounds
from lclr_torch.support.jit import announced, compiled, inlined, internal, lean

_SLACK = 1e-9


class Reduced(NamedTuple):
    """What is left to solve, and how to get back from its answer to the full program's."""

    feasible: bool  # False when presolve alone shows that there is no structure
    program: Program
    gains: np.ndarray
    kept: np.ndarray  # the full program's column for each column here
    fixed: np.ndarray  # a value for each full column that is neither kept nor a slack
    slack: np.ndarray  # for each full row, the entry of its slack, or −1


@announced("the presolve for HiGHS")
def presolve(program: Program, scores: np.ndarray) -> Reduced:
    """Reduce "maximise scores · parts over `program`"."""
    work = with_copied_bounds(program)
    lower, upper = work.lower, work.upper
    gains = np.zeros(len(lower))
    for part, score in enumerate(scores):
        if score == -np.inf:
            upper[part] = min(upper[part], 0.0)
        else:
            gains[part] = score
    feasible = True
    for column in range(len(lower)):
        feasible &= lower[column] <= upper[column]
    slack = _substitute_slacks(work, gains)
    feasible &= _free_idle_sides(work)
    while feasible and _fix_unlocked(work, gains):
        feasible &= _free_idle_sides(work)
    kept = np.nonzero(lower < upper)[0]
    return Reduced(feasible, _what_is_left(work, kept), gains[kept], kept, lower, slack)


@compiled
def postsolve(program: Program, reduced: Reduced, answer: np.ndarray) -> np.ndarray:
    """The point of the full program for an answer to the reduced one."""
    x = reduced.fixed.copy()
    for k, column in enumerate(reduced.kept):
        x[column] = min(max(answer[k], program.lower[column]), program.upper[column])
    for row, entry in enumerate(reduced.slack):
        if entry >= 0:
            rest = row_sum(program, row, x)
            x[program.column[entry]] = (program.row_upper[row] - rest) / program.coefficient[entry]
    return x


@internal
def _substitute_slacks(work: Program, gains: np.ndarray) -> np.ndarray:
    appearances = np.zeros(len(gains), np.int64)
    for column in work.column:
        appearances[column] += 1
    slack = np.full(len(work.row_lower), -1, np.int64)
    for row in range(len(slack)):
        entry = slack[row] = _find_slack(work, row, appearances)
        if entry < 0:
            continue
        column, weight = work.column[entry], work.coefficient[entry]
        price = gains[column] / weight
        for other in range(work.start[row], work.start[row + 1]):
            gains[work.column[other]] -= price * work.coefficient[other]
        ends = weight * work.lower[column], weight * work.upper[column]
        work.row_lower[row] -= max(ends)
        work.row_upper[row] -= min(ends)
        work.lower[column] = work.upper[column] = 0.0
    return slack


@inlined
def _find_slack(work: Program, row: int, appearances: np.ndarray) -> int:
    """In an equality over integers, an entry of ±1 whose column has no other row; else −1."""
    if work.row_lower[row] != work.row_upper[row] or work.row_upper[row] % 1 != 0:
        return -1
    found = -1
    for entry in range(work.start[row], work.start[row + 1]):
        column, weight = work.column[entry], work.coefficient[entry]
        if not work.integral[column] or weight != np.floor(weight):
            return -1
        if appearances[column] == 1 and abs(weight) == 1:
            found = entry
    return found


@lean
def _free_idle_sides(work: Program) -> bool:
    """Lift each side of a row that always holds. False if a side never can."""
    for row in range(len(work.row_lower)):
        least, most = activity(work, row)
        if least > work.row_upper[row] + _SLACK or most < work.row_lower[row] - _SLACK:
            return False
        if least >= work.row_lower[row] - _SLACK:
            work.row_lower[row] = -np.inf
        if most <= work.row_upper[row] + _SLACK:
            work.row_upper[row] = np.inf
    return True


@internal
def _fix_unlocked(work: Program, gains: np.ndarray) -> bool:
    """Fix the columns that score and rows agree on. True if there were any."""
    may_rise, may_fall = np.ones(len(gains), np.bool_), np.ones(len(gains), np.bool_)
    for row in range(len(work.row_lower)):
        no_cap, no_floor = work.row_upper[row] == np.inf, work.row_lower[row] == -np.inf
        for entry in range(work.start[row], work.start[row + 1]):
            positive = work.coefficient[entry] > 0
            may_rise[work.column[entry]] &= no_cap if positive else no_floor
            may_fall[work.column[entry]] &= no_floor if positive else no_cap
    changed = False
    for column, gain in enumerate(gains):
        if work.lower[column] == work.upper[column]:
            continue
        if gain <= 0 and may_fall[column] and work.lower[column] > -np.inf:
            work.upper[column], changed = work.lower[column], True
        elif gain >= 0 and may_rise[column] and work.upper[column] < np.inf:
            work.lower[column], changed = work.upper[column], True
    return changed


@internal
def _what_is_left(work: Program, kept: np.ndarray) -> Program:
    """The rows that still have a side, over the columns `kept`, which are numbered afresh."""
    has_side = (work.row_lower > -np.inf) | (work.row_upper < np.inf)
    rows = compressed(work, has_side, work.lower >= work.upper)
    renamed = np.empty(len(work.lower), np.int32)
    for number, column in enumerate(kept):
        renamed[column] = number
    for entry, column in enumerate(rows.column):
        rows.column[entry] = renamed[column]
    return Program(*rows[:5], work.lower[kept], work.upper[kept], work.integral[kept])
