"""Many small programs as one block-diagonal LP, so that they share HiGHS's cost of starting.

The blocks share no row, so each is at its own LP's optimum; where that is integral, it is proven.
"""

from collections.abc import Sequence

import numpy as np

from lclr_torch.solvers.highs.model import INTEGRAL, Deadline, LPUnfinished, Model, rounded, scaled
from lclr_torch.solvers.highs.presolve import Reduced
from lclr_torch.spaces.batch import starts_of
from lclr_torch.spaces.program import FEASIBILITY, intersect
from lclr_torch.spaces.rows import satisfies

# A pivot costs more in a larger LP, and soon outweighs what stacking saves.
_MAX_ENTRIES = 1000


def solve_stacked(examples: Sequence[Reduced], deadline: Deadline) -> list[np.ndarray | None]:
    """Each example's optimum, or None if it must be solved alone."""
    answers: list[np.ndarray | None] = [None] * len(examples)
    small = {
        k: reduced
        for k, reduced in enumerate(examples)
        if reduced.feasible and 0 < len(reduced.program.column) <= _MAX_ENTRIES
    }
    if len(small) < 2:
        return answers
    program = intersect([reduced.program for reduced in small.values()], n_parts=0)
    gains = [scaled(reduced.gains) for reduced in small.values()]
    try:
        x = Model(program, np.concatenate(gains), deadline).solve_lp()
    except LPUnfinished:
        return answers
    if x is None:
        return answers
    (point, _), starts = rounded(program.integral, x), starts_of(gains)
    fractions = np.maximum.reduceat(np.abs(x - point), starts)
    for (k, reduced), start, fraction in zip(small.items(), starts, fractions, strict=True):
        answer = point[start : start + len(reduced.gains)]
        if fraction == 0 or (
            fraction <= INTEGRAL and satisfies(reduced.program, answer, FEASIBILITY)
        ):
            answers[k] = answer
    return answers
