"""What every reader and corpus produces."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Generic, TypeVar

from lclr_torch.data.cells import cell_text
from lclr_torch.errors import LCLRError

Item = TypeVar("Item")
_ROWS_PER_BATCH = 256


@dataclass(frozen=True, slots=True)
class Row:
    """One input, with its label and its gold if it has them.

    Attributes:
        x: the input. For a task about two texts it is the pair (a, b).
        label: a bool, a class, a grade or an answer; None if the row is unlabelled.
        id: the row's id, if its file has one.
        gold: what is known of its structure, as it was given; None if nothing is.
        h: in `Task.metrics`, the model's structure, as a 0/1 array for each block.
    """

    x: Any
    label: Any = None
    id: str = ""
    origin: str = ""  # what errors call it, such as "train.tsv, line 7"
    withheld: str = ""  # why there is no label, if the file has a column for it
    gold: Any = None
    sampled: bool = False  # whether the task made it up, as a negative
    group: str = ""  # rows that share it stay in one split, and `loss=ranking` compares them
    agreeing: Any = None  # if the label is an answer, the `Space` of the structures that give it
    h: Any = None
    spare: Sequence[tuple[str, Any]] = field(default=(), compare=False, repr=False)

    def spare_cells(self, taken: Iterable[str]) -> dict[str, str]:
        """The other columns of its table, as texts. A name that is taken gets a prefix."""
        names, cells = set(taken), {}
        for name, value in self.spare:
            while name in names or name in cells:
                name = f"input_{name}"
            cells[name] = cell_text(value)
        return cells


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


@contextmanager
def naming(row: Row) -> Iterator[None]:
    """Put the row's origin before any message about it."""
    try:
        yield
    except LCLRError as error:
        raise error.at(row.origin) from error


def labelled(rows: Iterable[Row]) -> list[Row]:
    return [row for row in rows if row.label is not None]


def chunks(rows: Iterable[Item], size: int = _ROWS_PER_BATCH) -> Iterator[list[Item]]:
    """`rows` in order, few enough at a time to encode together."""
    left = iter(rows)
    while some := list(islice(left, size)):
        yield some
