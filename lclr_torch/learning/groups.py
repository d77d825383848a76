"""The groups of rows that a loss compares with each other."""

from collections.abc import Hashable, Sequence

import numpy as np

from lclr_torch.data.rows import Row
from lclr_torch.errors import LCLRError
from lclr_torch.learning.task import Task


def group_numbers(task: Task, rows: Sequence[Row]) -> np.ndarray:
    """For each row, the number of its group, from 0 in the order of appearance."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(task.group_of(row), len(numbers)) for row in rows])


def check_groups(task: Task, rows: Sequence[Row]) -> None:
    for row in rows:
        if task.group_of(row) is None:
            raise LCLRError(
                f"{row.origin}: the loss compares the rows of a group, and this row has none; "
                "give the data a column named group"
            )
    groups, yes = group_numbers(task, rows), np.array([row.label for row in rows])
    if not np.isin(groups[yes], groups[~yes]).any():
        raise LCLRError(
            f"{rows[0].origin} onwards: the loss compares each yes with the noes of its group, and "
            "no yes has any. Add a column named group, or use another loss"
        )
