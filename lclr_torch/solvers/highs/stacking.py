"""Many small programs as one block-diagonal LP, so that they share HiGHS's cost of starting.

The blocks share no row, so each is at its own LP's optimum; where that is integral, it is proven.
"""

from collections.abc import Sequence

import numpy as np

from lclr_torch.solvers.highs.model import INTEGRAL, LPUnfinished, Model, rounded, scaled
from lclr_torch.solvers.outcome import Budget
from lclr_torch.solvers.presolve import Reduced, satisfies
from lclr_torch.spaces.batch import offsets_of
from lclr_torch.spaces.program import FEASIBILITY, Program

# A pivot costs more in a larger LP, and soon outweighs what stacking saves.
_MAX_ENTRIES = 1000


def solve_stacked(problems: Sequence[Reduced], budget: Budget) -> list[np.ndarray | None]:
    """Each problem's optimum, or None if it must be solved alone."""
    answers: list[np.ndarray | None] = [None] * len(problems)
    small = [k for k, problem in enumerate(problems) if _is_worth_stacking(problem)]
    if len(small) < 2:
        return answers
    program, columns = _stack([problems[k].program for k in small])
    gains = np.concatenate([scaled(problems[k].gains) for k in small])
    try:
        x = Model(program, gains, budget).solve_lp()
    except LPUnfinished:
        return answers
    if x is None:
        return answers
    point, _ = rounded(program.integral, x)
    fractions = np.maximum.reduceat(np.abs(x - point), columns[:-1])
    for k, start, stop, fraction in zip(small, columns, columns[1:], fractions, strict=False):
        own = point[start:stop]
        if fraction == 0 or (
            fraction <= INTEGRAL and satisfies(problems[k].program, own, FEASIBILITY)
        ):
            answers[k] = own
    return answers


def _is_worth_stacking(problem: Reduced) -> bool:
    return problem.feasible and 0 < len(problem.program.column) <= _MAX_ENTRIES


def _stack(programs: list[Program]) -> tuple[Program, np.ndarray]:
    """The block-diagonal program, and the offsets of its blocks' columns."""
    n_columns, n_rows, n_entries = np.array(
        [(len(p.lower), len(p.row_lower), len(p.column)) for p in programs]
    ).T
    columns, entries = offsets_of(n_columns), offsets_of(n_entries)
    stacked = Program(*map(np.concatenate, zip(*programs, strict=True)))
    ends = np.concatenate([p.start[1:] for p in programs]) + entries[:-1].repeat(n_rows)
    start = np.concatenate([[0], ends]).astype(np.int32)
    column = (stacked.column + columns[:-1].repeat(n_entries)).astype(np.int32)
    return stacked._replace(start=start, column=column), columns
