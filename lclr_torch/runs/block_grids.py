"""Which blocks of a structure a picture shows, and what their rows and columns are called."""

from collections.abc import Mapping
from itertools import product
from math import prod
from typing import Any

import numpy as np

from lclr_torch.errors import LCLRError
from lclr_torch.learning.task import Task, overrides
from lclr_torch.reporting.pictures.grids import Grid

Blocks = Mapping[str, np.ndarray]

_LONG = 60  # along a longer axis, only the positions that have a part are drawn
_MOST = 120


def grids_of(task: Task, x: Any, h: Blocks, gold: Blocks) -> list[Grid]:
    """A block of over two axes, such as the transitions of a tagging, mostly repeats another."""
    shown = [name for name, block in h.items() if block.ndim <= 2 or name in gold]
    if not any(h[name].any() for name in shown):
        shown = list(h)
    return [_grid(task, x, name, h[name], gold.get(name)) for name in shown if h[name].size]


def _grid(task: Task, x: Any, block: str, chosen: np.ndarray, gold: np.ndarray | None) -> Grid:
    """The last axis makes the columns, and the others together the rows."""
    shape, names = chosen.shape, task.axis_names(x, block)
    if names is not None and tuple(map(len, names)) != shape:
        raise LCLRError(f"the axis_names of {block!r} need the lengths {shape}, one list an axis")
    names = [range(size) for size in shape] if names is None else names
    both = np.stack([chosen, chosen if gold is None else gold]).reshape(2, prod(shape[:-1]), -1)
    rows, columns = (_kept(both.sum(axis=(0, other)) > 0) for other in (2, 1))
    title = block if (len(rows), len(columns)) == both.shape[1:] else f"{block} (a selection)"
    leading = list(product(*names[:-1]))
    down = [", ".join(map(str, leading[row])) for row in rows]
    across = [str(names[-1][k]) if shape else "" for k in columns]
    if len(shape) == 1 and overrides(task, "part_name"):
        across = [task.part_name(x, block, (k,)) for k in columns]
    both = both[:, rows][:, :, columns]
    is_sequence = len(down) > max(len(across), 12)  # which is read from left to right
    is_list = len(shape) == 1 and len(across) <= 12 < max(map(len, across), default=0)
    grid = Grid(title, down, across, both[0], None if gold is None else both[1])
    return grid.transposed if is_sequence or is_list else grid


def _kept(has_part: np.ndarray) -> list[int]:
    return np.flatnonzero(has_part | (len(has_part) <= _LONG))[:_MOST].tolist()
