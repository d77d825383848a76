"""A file of any format that we read, as rows of cells."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, islice
from pathlib import Path
from typing import Any, NamedTuple

from lclr_torch.data.cells import cell_of
from lclr_torch.data.delimited import DELIMITERS, split_lines
from lclr_torch.data.parquet import PARQUET_SUFFIXES, is_parquet
from lclr_torch.data.records import Records, json_records, looks_like_json, read_records
from lclr_torch.data.rows import Stream
from lclr_torch.data.text_files import lines_of, opened, path_of, reading, suffix_of
from lclr_torch.errors import LCLRError
from lclr_torch.pairs.files.bars import BARS, has_bars
from lclr_torch.pairs.files.conllu import read_conllu
from lclr_torch.pairs.files.rte_xml import read_rte

log = logging.getLogger(__name__)

KNOWN_SUFFIXES = (
    *(".xlsx", ".xml", ".conllu", ".conll", ".csv", ".json", ".jsonl", ".ndjson"),
    *PARQUET_SUFFIXES,
)


class Line(NamedTuple):
    number: int
    cells: list[str]


@dataclass(frozen=True)
class Table:
    """The lines that are not blank, each cell stripped, and empty cells at the end dropped."""

    name: str
    records: Iterable[tuple[int, Sequence[str]]]  # as they are in the file, and as often as needed
    keyed: bool = False  # the first line is certain to be a header
    unit: str = "line"  # what the lines' numbers count
    blanks: str | None = None  # what is stripped; by default any white space

    def __post_init__(self) -> None:
        if not self.opening(1):
            raise LCLRError(f"{self.name} is empty")

    @property
    def lines(self) -> Iterable[Line]:
        return Stream(self._filled)

    def opening(self, length: int) -> list[Line]:
        return list(islice(self.lines, length))

    def where(self, line: Line) -> str:
        return f"{self.name}, {self.unit} {line.number}"

    def _filled(self) -> Iterator[Line]:
        for number, record in self.records:
            cells = [c.strip(self.blanks).strip("\ufeff") if type(c) is str else c for c in record]
            while cells and not cells[-1].strip():
                cells.pop()
            if cells:
                yield Line(number, cells)


def is_plain_text(path: Path) -> bool:
    """Whether the file's extension leaves it to its lines to say what they are."""
    return suffix_of(path) not in KNOWN_SUFFIXES and not is_parquet(path)


def read_table(
    path: str | Path,
    *,
    encoding: str | None = None,
    commas: bool = True,
    lines: Iterable[str] | None = None,
) -> Table:
    """Read by the file's extension.

    Args:
        commas: False if a row may be a single cell. Then only a .csv file splits at , or ;.
        lines: those of a pipe that has been read already.
    """
    path = path_of(path)
    suffix = suffix_of(path)
    if suffix == ".xlsx":
        with reading(path):
            return Table(str(path), list(_sheet(path, least_columns=1 + commas)))
    if suffix == ".xml":
        with reading(path), opened(path) as file:
            return _table_of_pairs(path, read_rte(file, path, encoding))
    if records := read_records(path, encoding, numbers=str):
        return table_of_records(str(path), records)
    lines = lines_of(path, encoding) if lines is None else lines
    if suffix in (".conllu", ".conll"):
        return _table_of_pairs(path, read_conllu("".join(lines), str(path)))
    if looks_like_json(lines):
        return table_of_records(str(path), json_records(lines, path, numbers=str))
    if is_plain_text(path) and has_bars(lines):
        cells = Stream(lambda: enumerate((line.split(BARS) for line in lines), start=1))
        return Table(str(path), cells)
    delimiters = DELIMITERS if commas or suffix == ".csv" else "\t"
    return Table(str(path), split_lines(lines, delimiters, path))


def table_of_records(name: str, records: Records) -> Table:
    """Dicts, lists or single values as a table. The dicts' keys become a header."""
    keys = dict.fromkeys(key for _, item in records.items if isinstance(item, dict) for key in item)

    def lines() -> Iterator[tuple[int, list[str]]]:
        for position, (number, item) in enumerate(records.items):
            if keys and not position:
                yield number, list(map(str, keys))
            if isinstance(item, dict):
                values = [item.get(key) for key in keys]
            else:
                values = item if isinstance(item, list) else [item]
                if any(isinstance(value, dict) for value in values):
                    raise LCLRError(
                        f"{name}, {records.unit} {number}: expected one row, got a list of them. "
                        "A file with one array of rows needs the extension .json"
                    )
            yield number, list(map(cell_of, values))

    return Table(name, Stream(lines), keyed=bool(keys), unit=records.unit)


def _table_of_pairs(path: Path, pairs: Sequence[tuple]) -> Table:
    """Each pair is its line, id, a, b, label and group. A column that none has is left out."""
    names = ["id", "a", "b", "label", "group"]
    kept = [k < 3 or any(pair[k + 1] for pair in pairs) for k in range(len(names))]
    header = list(compress(names, kept))
    lines = [(line, list(compress(cells, kept))) for line, *cells in pairs]
    return Table(str(path), [(0, header), *lines] if pairs else [], keyed=True)


def _sheet(path: Path, least_columns: int) -> Iterator[Line]:
    """The one sheet that is wide enough to hold the rows."""
    from openpyxl import load_workbook

    sheets = load_workbook(path, data_only=True).worksheets
    filled = [sheet for sheet in sheets if any(map(any, sheet.values))]
    wide = [sheet for sheet in filled if sheet.max_column >= least_columns] or filled
    if len(wide) > 1:
        titles = ", ".join(sheet.title for sheet in wide)
        raise LCLRError(f"{path} has several sheets ({titles}); save the one to read on its own")
    for sheet in wide:
        if len(filled) > 1:
            log.info("%s: read the sheet %r, as the others have one column", path, sheet.title)
        for number, values in enumerate(sheet.values, start=1):
            yield Line(number, list(map(_typed, values)))


def _typed(value: Any) -> str:
    """A spreadsheet makes a number of whatever is typed like one."""
    return str(value) if isinstance(value, float) else cell_of(value)
