"""Gold structures: from the forms in which users give them, to the nearest allowed structure.

Gold may cover only some blocks, and may be no allowed structure. The distance of h from it is the
Hamming distance over the blocks that it covers, which is `costs` · h plus a constant.
"""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from lclr_torch.data.rows import Row, chunks, naming
from lclr_torch.errors import LCLRError
from lclr_torch.learning.examples import Batch, batch_of
from lclr_torch.learning.task import Task, rests_on_gold
from lclr_torch.nn.by_example import example_numbers, sum_by_example
from lclr_torch.nn.layer import ILPLayer
from lclr_torch.nn.solution import Solution
from lclr_torch.nn.transfers import as_float64
from lclr_torch.solvers.masks import are_ordinary, shrunk
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.spaces.combining.intersections import check_block
from lclr_torch.spaces.space import Space

log = logging.getLogger(__name__)

_FORM = 'the indices of its parts by block, such as {"start": [[3]]}'


class Known(NamedTuple):
    """One example's gold, checked against the blocks of its space.

    Attributes:
        blocks: those that it covers.
        ones: the flat positions of its parts.
        class_number: whose scores it is about, if each class has its own and the row has a label.
    """

    blocks: tuple[str, ...]
    ones: np.ndarray
    class_number: int | None = None

    def arrays(self, space: Space) -> dict[str, np.ndarray]:
        """A boolean array for each block that it covers."""
        flat = np.zeros(space.n_parts, bool)
        flat[self.ones] = True
        return {name: h for name, h in space.split(flat).items() if name in self.blocks}


def gold_of(task: Task, rows: Sequence[Row], batch: Batch) -> list[Known | None]:
    """Of each row, or else of its example in their batch. None where neither has any."""
    found: list[Known | None] = [None] * len(rows)
    for k, (row, carried) in enumerate(zip(rows, batch.gold or [None] * len(rows), strict=True)):
        if row.gold is not None or carried is not None:
            with naming(row):
                found[k] = _of_row(task, row, batch.spaces[k], carried)
    return found


def needed_gold_of(task: Task, rows: Sequence[Row], batch: Batch) -> list[Known | None]:
    """As `gold_of`, for rows that are trained or scored on, and so need a label or gold."""
    golds = gold_of(task, rows, batch)
    for row, gold in zip(rows, golds, strict=True):
        if gold is None and rests_on_gold(task, row):
            raise LCLRError(
                f"{row.origin}: the row has no gold, and no label that is used. If a field holds "
                "its gold, name it: data.fields={gold:FIELD}"
            )
    return golds


def with_known_gold(task: Task, rows: Sequence[Row], layer: ILPLayer) -> list[Row]:
    """The rows that have gold, with it as `Known`. The log counts those that no structure fits."""
    known, broken, kind = [], 0, task.label_kind
    for some in chunks(rows):
        batch = batch_of(some, task.encode)
        golds = needed_gold_of(task, some, batch)
        for row, gold in zip(some, golds, strict=True):
            if gold is not None:
                if kind.shape and row.label is not None:
                    gold = gold._replace(class_number=kind.targets([row.label]).item())
                known.append(replace(row, label=None, gold=gold))
        cost, scores = costs(batch.spaces, golds), torch.zeros(batch.spaces.n_parts)
        if batch.fixed_scores is not None:
            scores = scores.where(batch.fixed_scores > -torch.inf, -torch.inf)
        h = nearest(layer, scores.double(), cost, batch.spaces, batch.ids).parts
        wrong = torch.where(h, cost > 0, cost < 0)
        broken += int(sum_by_example(wrong.long(), batch.spaces).count_nonzero())
    if broken:
        log.info(
            "the gold of %d of %d rows breaks the constraints, and is trained on as the nearest "
            "allowed structure",
            *(broken, len(known)),
        )
    return known


def costs(spaces: SpaceBatch, golds: Sequence[Known | None]) -> Tensor:
    """(parts,) what choosing each adds to the distance: −1 for gold, 1 for not, 0 for unknown."""
    flat = np.zeros(spaces.n_parts)
    for space, cost, gold in zip(spaces, spaces.split(flat), golds, strict=True):
        if gold is not None:
            for block in gold.blocks:
                cost[space.slices[block]] = 1
            cost[gold.ones] = -1
    return torch.from_numpy(flat)


def nearest(
    layer: ILPLayer, scores: Tensor, cost: Tensor, spaces: SpaceBatch, ids: Sequence | None
) -> Solution:
    """Of the allowed structures at the least distance, the one that scores highest."""
    if not are_ordinary(flat := as_float64(scores)):  # a huge mask would drown the others
        flat = shrunk(flat, spaces.offsets)
    scores = torch.from_numpy(flat)
    # Scaled until they cannot make up for one wrong part, the scores only break ties.
    reach = 2 * sum_by_example(scores.abs().nan_to_num(posinf=0), spaces) + 1
    return layer(scores / reach[example_numbers(spaces)] - cost, spaces, ids=ids)


def _of_row(task: Task, row: Row, space: Space, carried: Any) -> Known | None:
    if row.gold is None:
        given, positions_of, form = carried, _of_array, "a 0/1 array for each known block"
    else:
        try:
            given = task.gold_parts(row.x, row.gold)
        except (LookupError, TypeError, ValueError) as error:
            raise LCLRError(f"gold_parts fails on the gold {row.gold!r:.60}: {error!r}") from error
        positions_of, form = _of_indices, f"{_FORM}. For another form, write Task.gold_parts"
    if not isinstance(given, Mapping | None):
        raise LCLRError(f"the gold is {given!r:.60}, but must have {form}")
    ones = {}
    # Parquet gives each row all the blocks that any row has, as nulls.
    for block, parts in (given or {}).items():
        if block not in space.blocks:
            raise LCLRError(f"the gold names {block!r}, and the blocks are {list(space.blocks)}")
        if parts is not None:
            ones[block] = space.slices[block].start + positions_of(space, block, parts)
    return Known(tuple(ones), np.concatenate(list(ones.values()))) if ones else None


def _of_array(space: Space, block: str, given: Any) -> np.ndarray:
    array = np.asarray(given)
    check_block(space, block, array.shape)
    if not np.isin(array, (0, 1)).all():
        raise LCLRError(f"the gold of {block!r} must be 0 or 1 in an Example")
    return np.flatnonzero(array)


def _of_indices(space: Space, block: str, given: Any) -> np.ndarray:
    shape, what = space.blocks[block], f"the gold of {block!r}, whose shape is"
    try:
        indices = np.array([list(index) for index in given]).reshape(len(given), len(shape))
        if indices.dtype.kind not in "iuf" or (indices % 1).any():
            raise ValueError
    except (TypeError, ValueError):
        like = [[0] * len(shape)]
        raise LCLRError(
            f"{what} {shape}, must list indices such as {like}, got {given!r:.60}"
        ) from None
    if (outside := ((indices < 0) | (indices >= shape)).any(axis=1)).any():
        index = indices[outside.argmax()].tolist()
        raise LCLRError(f"{what} {shape}, has the index {index}; positions count from 0")
    strides = np.cumprod((1, *shape[:0:-1]))[::-1][: len(shape)]
    positions = indices.astype(np.int64) @ strides
    if len(set(positions.tolist())) < len(positions):
        raise LCLRError(f"{what} {shape}, lists a part twice; it must hold indices, not 0/1 rows")
    return positions
