"""The spaces of a batch as flat arrays, so that Python works only for each distinct space."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence, Sized
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, pairwise
from typing import Any, NamedTuple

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


class Summands(NamedTuple):
    """A batch as flat arrays, for the sums over its structures."""

    scores: np.ndarray
    offsets: np.ndarray
    required: np.ndarray  # bool (parts,): only structures with these parts count; or empty


class SpaceBatch(Sequence[Space]):
    """Example k has the space `distinct[index[k]]`.

    Args:
        spaces: one for each example or, with `index`, the distinct ones.
    """

    index: np.ndarray  # type: ignore[assignment]

    def __init__(self, spaces: Iterable[Space], index: np.ndarray | None = None) -> None:
        self.distinct = spaces = list(spaces)
        if index is None:
            numbers = {space: number for number, space in enumerate(dict.fromkeys(spaces))}
            for kind in set(map(type, numbers)):
                if not issubclass(kind, Space):
                    raise LCLRError(f"expected a Space for each example, got {kind.__name__}")
            index = np.fromiter(map(numbers.__getitem__, spaces), np.int64, len(spaces))
            self.distinct = list(numbers)
        self.index = index

    @classmethod
    def of(cls, spaces: Iterable[Space]) -> "SpaceBatch":
        """As the constructor, but a batch is kept, with what it has worked out."""
        if isinstance(spaces, SpaceBatch):
            return spaces
        listed = list(spaces)
        first = listed[0] if listed else None
        if isinstance(first, Space) and first is listed[-1] and listed.count(first) == len(listed):
            return _all_of(first, len(listed))
        return cls(listed)

    def repeated(self, times: int) -> "SpaceBatch":
        if len(self.distinct) == 1:
            return _all_of(self.distinct[0], len(self) * times)
        return SpaceBatch(self.distinct, np.tile(self.index, times))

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
    def n_parts(self) -> int:
        return int(self.offsets[-1])

    @cached_property
    def allowed(self) -> np.ndarray | None:
        """The masks in flat order, or None if no space has one."""
        if not [space for space in self.distinct if space.allowed is not None]:
            return None
        masks = [space.mask for space in self.distinct]
        return np.concatenate([masks[number] for number in self.index.tolist()] or [masks[0][:0]])

    @cached_property
    def has_rows(self) -> np.ndarray:
        """(batch,) bool: whether rows were declared, beside those of a structure."""
        return np.array([space.added is not None for space in self.distinct], bool)[self.index]

    @cached_property
    def has_integers(self) -> bool:
        return any(space.integers for space in self.distinct)

    @cached_property
    def specs(self) -> tuple[np.ndarray, np.ndarray]:
        """The `spec` of every distinct space, end to end, and where each example's starts."""
        specs = [space.spec for space in self.distinct]
        return np.concatenate(specs), starts_of(specs)[self.index]

    @cached_property
    def layouts(self) -> dict[str, BlockLayout]:
        """Every block that any example has."""
        places = [space.places for space in self.distinct]
        return {name: self._layout(name, places) for name in dict.fromkeys(chain(*places))}

    def check_boolean(self, taker: str) -> None:
        for space in self.distinct if self.has_integers else ():
            space.check_boolean(taker)

    def masked(self, scores: np.ndarray) -> np.ndarray:
        """Flat scores with −inf for each part that its space forbids."""
        return scores if self.allowed is None else np.where(self.allowed, scores, -np.inf)

    def groups(
        self, key: Callable[[Space], Hashable], examples: np.ndarray | None = None
    ) -> list[np.ndarray]:
        """The examples, by default all, in groups whose spaces have the same key."""
        examples = np.arange(len(self)) if examples is None else examples
        if len(self.distinct) > 1:
            numbers = self.index[examples]
            keys = {n: key(self.distinct[n]) for n in np.bincount(numbers).nonzero()[0].tolist()}
            if len(set(keys.values())) > 1:
                groups = defaultdict(list)
                for example, number in zip(examples.tolist(), numbers.tolist(), strict=True):
                    groups[keys[number]].append(example)
                return list(map(np.array, groups.values()))
        return [examples] if len(examples) else []

    def span(self, example: int) -> slice:
        """Where an example lies in a flat vector."""
        return slice(self.offsets[example], self.offsets[example + 1])

    def split(self, flat: np.ndarray) -> list[np.ndarray]:
        """Views of a flat vector, example by example."""
        return [flat[start:stop] for start, stop in pairwise(self.offsets.tolist())]

    def part(self, position: int) -> tuple[int, str]:
        """The example that has a flat position, and the name of its part there."""
        example = int(np.searchsorted(self.offsets, position, side="right")) - 1
        block, index = self[example].part(position - self.offsets[example])
        return example, f"{block}{list(index)}"

    def padded_shape(self, block: str) -> tuple[int, ...]:
        """The smallest that holds the block of every example, batch first."""
        return len(self), *self.layouts[block].largest

    def _layout(self, name: str, places: list[dict[str, bytes]]) -> BlockLayout:
        records = [place.get(name, b"") for place in places]
        widths = set(map(len, records)) - {0}
        if len(widths) > 1:
            ranks = sorted(len(s.blocks[name]) for s in self.distinct if name in s.blocks)
            raise LCLRError(f"the block {name!r} has {ranks[0]} axes, but {ranks[-1]} elsewhere")
        absent = bytes(widths.pop())
        table = np.frombuffer(b"".join([record or absent for record in records]), np.int64)
        table = table.reshape(len(records), -1)  # the start, the size, and then the shape
        largest = tuple(table.max(axis=0).tolist()[2:])
        shapes = table[:, 2:] if largest else table[:, 1:]
        starts = self.offsets[:-1] + table[:, 0].take(self.index)
        return BlockLayout(starts, shapes.take(self.index, axis=0), largest)


@lru_cache(maxsize=16)
def _all_of(space: Space, count: int) -> SpaceBatch:
    """A loop whose examples share one space gets the same batch in every step."""
    return SpaceBatch([space], np.zeros(count, np.int64))


def offsets_of(sizes: np.ndarray) -> np.ndarray:
    """0, and then the running total of `sizes`."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def starts_of(groups: Sequence[Sized]) -> np.ndarray:
    """Where each group starts, when they are laid end to end."""
    return offsets_of(np.fromiter(map(len, groups), np.int64, len(groups)))[:-1]
