"""Why some rows have no diagram, in the terms in which they were declared."""

from typing import NamedTuple

import numpy as np

from lclr_torch.spaces.program import Program
from lclr_torch.spaces.space import Space

CONTINUOUS = "it has a continuous variable whose value does not follow from the others, in {rows}"
UNBOUNDED = "it has an integer variable without bounds, in {rows}"
TOO_WIDE = "compiling its diagram takes more than {room:,} states, to keep track of {rows}"
_MOST_ROWS, _MOST_TERMS = 2, 3  # that are shown


class Obstacle(NamedTuple):
    cause: str  # one of the three above
    rows: np.ndarray  # those that are to blame, by their numbers in the program

    def explained(self, space: Space, program: Program, room: int) -> str:
        """The longest rows are shown, since they stay open for longest."""
        lengths = np.diff(program.start)[self.rows]
        ranked = self.rows[np.argsort(-lengths, kind="stable")].tolist()
        rows = " and ".join(_written(space, program, row) for row in ranked[:_MOST_ROWS])
        if len(ranked) > _MOST_ROWS:
            rows = f"{len(ranked):,} constraints, such as {rows}"
        return self.cause.format(rows=rows, room=room)


def _written(space: Space, program: Program, row: int) -> str:
    """As in `x[0] + 2 x[1] + ... + x[9] <= 3`. Auxiliary variables are numbered, as `aux[0]`."""
    entries = slice(program.start[row], program.start[row + 1])
    columns, weights = program.column[entries], program.coefficient[entries]
    lower, upper = program.row_lower[row], program.row_upper[row]
    if weights[0] < 0:
        weights, lower, upper = -weights, -upper, -lower
    shown = range(len(columns)) if len(columns) <= _MOST_TERMS else [*range(_MOST_TERMS - 1), -1]
    terms = [_term(space, int(columns[k]), weights[k]) for k in shown]
    if len(columns) > _MOST_TERMS:
        terms.insert(-1, f"{terms[-1][0]} ...")
    total = " ".join(terms).removeprefix("+ ")
    if lower == upper:
        return f"`{total} == {upper + 0:g}`"
    if upper == np.inf:
        return f"`{total} >= {lower + 0:g}`"
    floor = f"{lower + 0:g} <= " if lower > -np.inf else ""
    return f"`{floor}{total} <= {upper + 0:g}`"


def _term(space: Space, column: int, weight: float) -> str:
    block, index = (
        space.part(column) if column < space.n_parts else ("aux", [column - space.n_parts])
    )
    factor = "" if abs(weight) == 1 else f"{abs(weight):g} "
    return f"{'-' if weight < 0 else '+'} {factor}{block}{list(index) or ''}"
