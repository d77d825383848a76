"""Why some rows have no diagram, in the terms in which they were declared."""

from typing import NamedTuple

import numpy as np

from lclr_torch.spaces.program import Program, intersect
from lclr_torch.spaces.space import Space

CONTINUOUS = "it has a continuous variable whose value does not follow from the others, in {rows}"
UNBOUNDED = "it has an integer variable without bounds, in {rows}"
TOO_WIDE = "compiling its diagram takes more than {room:,} states, to keep track of {rows}"
_MOST_ROWS, _MOST_TERMS = 2, 3  # that are shown
_SCALED = 1e5


class Obstacle(NamedTuple):
    cause: str  # one of the three above
    rows: np.ndarray  # those that are to blame, by their numbers in the program

    def explained(self, space: Space, program: Program, room: int) -> str:
        return self.cause.format(rows=_listed(space, program, self.rows), room=room)


def why_lazy(space: Space) -> str:
    if space.separators:
        return "it has a lazy rule"
    return f"{space.name} has too many constraints to write, and uses a lazy rule"


def why_no_rows(space: Space, rules: list[Program]) -> str:
    """For a structure that is too large to write as rows."""
    reason = f"{space.name} has too many constraints to compile at this size"
    if not rules:
        return reason
    added = intersect(rules, space.n_parts)
    rows = _listed(space, added, np.arange(len(added.row_lower)))
    return f"{reason}, and its own algorithm cannot keep track of {rows}"


def _listed(space: Space, program: Program, rows: np.ndarray) -> str:
    """The longest are shown, since they stay open for longest."""
    ranked = rows[np.argsort(-np.diff(program.start)[rows], kind="stable")].tolist()
    shown = " and ".join(_written(space, program, row) for row in ranked[:_MOST_ROWS])
    if len(ranked) > _MOST_ROWS:
        return f"{len(ranked):,} constraints, such as {shown}"
    return shown or "its variables"


def _written(space: Space, program: Program, row: int) -> str:
    """As in `x[0] + 2 x[1] + ... + x[9] <= 3`. Auxiliary variables are numbered, as `aux[0]`."""
    entries = slice(program.start[row], program.start[row + 1])
    columns, weights = program.column[entries], program.coefficient[entries]
    lower, upper = program.row_lower[row], program.row_upper[row]
    # Rows of fractions were scaled up to whole numbers, which nobody would recognise.
    unit = largest if (largest := abs(weights).max(initial=0)) >= _SCALED else 1.0
    weights, lower, upper = weights / unit, lower / unit, upper / unit
    if len(weights) and weights[0] < 0:
        weights, lower, upper = -weights, -upper, -lower
    shown = range(len(columns)) if len(columns) <= _MOST_TERMS else [*range(_MOST_TERMS - 1), -1]
    terms = [_term(space, int(columns[k]), weights[k]) for k in shown]
    if len(columns) > _MOST_TERMS:
        terms.insert(-1, f"{terms[-1][0]} ...")
    total = " ".join(terms).removeprefix("+ ") or "0"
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
