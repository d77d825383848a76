"""What every reader and corpus produces."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

Item = TypeVar("Item")


class Pair(NamedTuple):
    a: str
    b: str


@dataclass(frozen=True, slots=True)
class Row:
    """One input, with its label if it has one."""

    x: Any
    label: bool | None = None
    id: str = ""
    origin: str = ""  # what errors call it, such as "train.tsv, line 7"
    withheld: str = ""  # why there is no label, if the file has a column for it
    gold: Any = None  # a known structure


@dataclass(frozen=True)
class Stream(Generic[Item]):
    """Items that are read afresh for each pass over them, so that none is kept."""

    start: Callable[[], Iterator[Item]]

    def __iter__(self) -> Iterator[Item]:
        return self.start()


@dataclass(frozen=True)
class Corpus:
    """Rows for training, for choosing settings, and for the final score."""

    train: Sequence[Row]
    dev: Sequence[Row] | None = None
    test: Sequence[Row] | None = None
