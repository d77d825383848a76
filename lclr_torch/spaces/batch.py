"""The spaces of a batch as flat arrays, so that Python works per distinct space, not per example."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from lclr_torch.errors import LCLRError
from lclr_torch.spaces.space import Space


@dataclass(frozen=True, eq=False)
class BlockLayout:
    """Where one block lies in a flat vector. An example without the block has no parts in it."""

    starts: np.ndarray  # (batch,)
    shapes: np.ndarray  # (batch, dimensions); a scalar block has the shape (1,)
    largest: tuple[int, ...]  # the smallest padded shape that holds every example

    @cached_property
    def sizes(self) -> np.ndarray:
        return self.shapes.prod(axis=1)


@dataclass(frozen=True, eq=False)
class SpaceBatch(Sequence[Space]):
    """Example k has the space `distinct[index[k]]`."""

    distinct: Sequence[Space]
    index: np.ndarray

    @classmethod
    def of(cls, spaces: Iterable[Space]) -> "SpaceBatch":
        if isinstance(spaces, SpaceBatch):
            return spaces
        spaces = list(spaces)
        numbers = {space: number for number, space in enumerate(dict.fromkeys(spaces))}
        for space in numbers:
            if not isinstance(space, Space):
                raise LCLRError(f"expected a Space for each example, got {type(space).__name__}")
        index = np.fromiter(map(numbers.__getitem__, spaces), np.int64, len(spaces))
        return cls(list(numbers), index)

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, example: Any) -> Any:
        if isinstance(example, slice):
            return [self.distinct[number] for number in self.index[example]]
        return self.distinct[self.index[example]]

    @cached_property
    def offsets(self) -> np.ndarray:
        """(batch + 1,): example k has the parts offsets[k] to offsets[k + 1]."""
        sizes = np.array([space.n_parts for space in self.distinct], np.int64)
        return offsets_of(sizes[self.index])

    @cached_property
    def allowed(self) -> np.ndarray | None:
        """The masks in flat order, or None if no space has one."""
        if all(space.allowed is None for space in self.distinct):
            return None
        masks = [
            np.ones(space.n_parts, bool) if space.allowed is None else space.allowed
            for space in self.distinct
        ]
        return np.concatenate([masks[number] for number in self.index.tolist()])

    @cached_property
    def layouts(self) -> dict[str, BlockLayout]:
        """Every block that any example has."""
        names = dict.fromkeys(name for space in self.distinct for name in space.blocks)
        return {name: self._layout(name) for name in names}

    def _layout(self, name: str) -> BlockLayout:
        found = [space.blocks.get(name) for space in self.distinct]
        ranks = {len(shape) for shape in found if shape is not None}
        if len(ranks) > 1:
            raise LCLRError(f"the block {name!r} has {min(ranks)} axes, but {max(ranks)} elsewhere")
        rank = ranks.pop()
        absent = (0,) * max(rank, 1)
        shapes = np.array([absent if s is None else s or (1,) for s in found], np.int64)
        starts = np.array([s.slices[name].start if name in s.blocks else 0 for s in self.distinct])
        largest = tuple(shapes.max(axis=0).tolist())[:rank]
        return BlockLayout(self.offsets[:-1] + starts[self.index], shapes[self.index], largest)


def offsets_of(sizes: np.ndarray) -> np.ndarray:
    """0, and then the running total of `sizes`."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets
