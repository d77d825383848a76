"""What every format is read into."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from lclr_torch.data.cells import cell_of
from lclr_torch.data.rows import Stream
from lclr_torch.errors import LCLRError


class Line(NamedTuple):
    number: int
    cells: Sequence[Any]

    def at(self, column: int) -> Any:
        """A line may end before its table does."""
        return self.cells[column] if column < len(self.cells) else ""


@dataclass(frozen=True)
class Table:
    """Numbered records of values, which can be gone through as often as needed.

    Attributes:
        name: what messages call the table.
        records: each one's number and its values, as the source has them.
        keys: the names of the columns, if the format itself gives them.
        unit: what the numbers count.
        in_memory: whether the records were given in Python, so that none can be a header.
        blanks: the characters that are stripped from a cell; by default any white space.
    """

    name: str
    records: Iterable[tuple[int, Sequence[Any]]]
    keys: Sequence[str] = ()
    unit: str = "line"
    in_memory: bool = False
    blanks: str | None = None

    def __post_init__(self) -> None:
        if not (self.keys or self.opening(1)):
            raise LCLRError(f"{self.name} is empty")

    @property
    def lines(self) -> Iterable[Line]:
        """The records that are not blank, as stripped cells, without empty ones at the end."""
        return Stream(self._filled)

    def opening(self, length: int) -> list[Line]:
        return list(islice(self.lines, length))

    def where(self, line: Line) -> str:
        return f"{self.name}, {self.unit} {line.number}"

    def _filled(self) -> Iterator[Line]:
        blanks = self.blanks
        for number, values in self.records:
            cells = [
                value.strip(blanks).strip("\ufeff") if type(value) is str else cell_of(value)
                for value in values
            ]
            while cells and not cells[-1].strip():
                cells.pop()
            if cells:
                yield Line(number, cells)


def table_of_items(name: str, items: Iterable[tuple[int, Any]], unit: str = "line") -> Table:
    """From numbered dicts, lists or single values. The dicts' keys name the columns."""
    keys: dict[Any, Any] = {}
    for number, item in items:
        if isinstance(item, dict):
            keys |= item
        elif isinstance(item, list) and any(isinstance(value, dict) for value in item):
            raise LCLRError(
                f"{name}, {unit} {number}: expected one row, got a list of them. "
                "A file with one array of rows needs the extension .json"
            )

    def values(item: Any) -> list:
        if isinstance(item, dict):
            return list(map(item.get, keys))
        return item if isinstance(item, list) else [item]

    records = Stream(lambda: ((number, values(item)) for number, item in items))
    return Table(name, records, list(map(str, keys)), unit)
