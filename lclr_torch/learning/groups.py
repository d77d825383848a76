"""The groups of rows that a loss compares with each other."""

from collections.abc import Sequence

import numpy as np

from lclr_torch.data.rows import Row
from lclr_torch.errors import LCLRError
from lclr_torch.learning.task import Task


def group_numbers(task: Task, rows: Sequence[Row]) -> np.ndarray:
    """For each row, the number of its group, from 0 in the order of appearance."""
    numbers: dict[tuple[str, str], int] = {}
    keys = ((row.group, "" if row.group else task._first_text(row.x)) for row in rows)
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])


def check_groups(task: Task, rows: Sequence[Row]) -> None:
    if lost := [row for row in rows if not row.group and not task._first_text(row.x)]:
        raise LCLRError(
            f"{lost[0].origin}: the loss compares the rows of a group, and this row has none; "
            "give the data a column named group"
        )
    groups, yes = group_numbers(task, rows), np.array([row.label for row in rows])
    if not np.isin(groups[yes], groups[~yes]).any():
        raise LCLRError(
            f"{rows[0].origin} onwards: the loss compares each yes with the noes that share its "
            "first text or its group, and no yes has any. Add a column named group, or use "
            "another loss"
        )
