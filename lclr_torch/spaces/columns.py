"""A program's entries, column by column."""

from typing import NamedTuple

import numpy as np

from lclr_torch.spaces.program import Program
from lclr_torch.support.jit import internal


class Columns(NamedTuple):
    start: np.ndarray
    row: np.ndarray
    coefficient: np.ndarray


@internal
def columns_of(program: Program) -> Columns:
    start = np.zeros(len(program.lower) + 2, np.int64)
    for column in program.column:
        start[column + 2] += 1
    for column in range(2, len(start)):
        start[column] += start[column - 1]
    rows, coefficient = np.empty(len(program.column), np.int64), np.empty(len(program.column))
    for row in range(len(program.row_lower)):
        for entry in range(program.start[row], program.start[row + 1]):
            place = start[program.column[entry] + 1]
            rows[place], coefficient[place] = row, program.coefficient[entry]
            start[program.column[entry] + 1] += 1
    return Columns(start[:-1], rows, coefficient)
