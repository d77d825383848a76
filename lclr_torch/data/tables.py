"""A file as rows of text cells: delimited text, xlsx, JSON Lines, RTE XML or CoNLL-U."""

import gzip
import io
import json
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

from lclr_torch.data.conllu import read_conllu
from lclr_torch.data.delimited import DELIMITERS, split_lines
from lclr_torch.data.rows import Stream
from lclr_torch.data.rte_xml import read_rte
from lclr_torch.errors import LCLRError
from lclr_torch.text.parses import Tokenised

MAX_LINE = 100_000
_JSON_LINES = ".jsonl", ".ndjson", ".json"


class Line(NamedTuple):
    number: int
    cells: list[str]


@dataclass(frozen=True)
class Table:
    """The lines that are not blank, each cell stripped, and empty cells at the end dropped."""

    name: str
    lines: Iterable[Line]  # as often as needed; a text file is read again each time
    keyed: bool = False  # the first line is certain to be a header

    def opening(self, length: int) -> list[Line]:
        return list(islice(self.lines, length))

    def where(self, line: Line) -> str:
        return f"{self.name}, line {line.number}"


def read_table(path: str | Path, *, encoding: str | None = None, commas: bool = True) -> Table:
    """Read by the file's extension. With `commas=False` only a .csv file splits at , or ;."""
    path = Path(path).expanduser()
    suffix = _suffix(path)
    if suffix == ".xlsx":
        with _reading(path):
            return _table(str(path), list(_sheet(path)))
    if suffix == ".xml":
        with _reading(path), _opened(path) as file:
            return _table_of_pairs(path, read_rte(file, path, encoding))
    stream = Stream(partial(_text_lines, path, encoding))
    lines = stream if path.is_file() else list(stream)  # a pipe can be read only once
    if suffix in _JSON_LINES:
        return table_of_objects(str(path), Stream(partial(_objects, lines, path, numbers=str)))
    if suffix in (".conllu", ".conll"):
        return _table_of_pairs(path, read_conllu("".join(lines), str(path)))
    delimiters = DELIMITERS if commas or suffix == ".csv" else "\t"
    return _table(str(path), split_lines(lines, delimiters, path))


def read_objects(path: str | Path, *, encoding: str | None) -> list[tuple[int, Any]]:
    """The numbered values of a JSON Lines file. A file of another kind gives none."""
    path = Path(path).expanduser()
    if _suffix(path) not in _JSON_LINES:
        return []
    return list(_objects(_text_lines(path, encoding), path, numbers=None))


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _table(name: str, records: Iterable[tuple[int, list[str]]], *, keyed: bool = False) -> Table:
    def filled() -> Iterator[Line]:
        for number, cells in records:
            cells = [c if isinstance(c, Tokenised) else c.strip().strip("\ufeff") for c in cells]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield Line(number, cells)

    if not any(filled()):
        raise LCLRError(f"{name} is empty")
    return Table(name, Stream(filled), keyed)


def _table_of_pairs(path: Path, pairs: Sequence[tuple]) -> Table:
    """Each pair is its line, id, a, b and label."""
    if not pairs:
        raise LCLRError(f"{path} is empty")
    header = ["id", "a", "b", "label"][: 4 if any(pair[-1] for pair in pairs) else 3]
    lines = [Line(line, cells[: len(header)]) for line, *cells in pairs]
    return Table(str(path), [Line(0, header), *lines], keyed=True)


def table_of_objects(name: str, objects: Iterable[tuple[int, Any]]) -> Table:
    """Numbered dicts or sequences as a table. The dicts' keys become a header."""
    keys = dict.fromkeys(key for _, item in objects if isinstance(item, dict) for key in item)

    def records() -> Iterator[tuple[int, list[str]]]:
        for position, (number, item) in enumerate(objects):
            if keys and not position:
                yield number, list(map(str, keys))
            if isinstance(item, dict):
                values = [item.get(key) for key in keys]
            else:
                values = item if isinstance(item, list) else [item]
                if any(isinstance(value, dict | list | tuple) for value in values):
                    raise LCLRError(f"{name}, line {number}: expected one row, got a list of them")
            yield number, list(map(_cell, values))

    return _table(name, Stream(records), keyed=bool(keys))


def _cell(value: Any) -> str:
    if isinstance(value, Tokenised):
        return value
    return "" if value is None or value != value else str(value)  # only NaN differs from itself


def _opened(path: Path) -> Any:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error, BadZipFile) as error:
        cause = getattr(error, "strerror", None) or error
        raise LCLRError(f"{path}: cannot read the file: {cause}") from error


def _text_lines(path: Path, encoding: str | None) -> Iterator[str]:
    try:
        with _reading(path), _opened(path) as file:
            # This names UTF-8, -16 or -32 from a byte-order mark or the first bytes' zeros.
            text = io.TextIOWrapper(file, encoding or json.detect_encoding(file.peek(4)[:4]))
            for number, line in enumerate(iter(partial(text.readline, MAX_LINE + 1), ""), start=1):
                if len(line) > MAX_LINE:
                    raise LCLRError(f"{path}, line {number}: longer than {MAX_LINE:,} characters")
                yield line
    except UnicodeError as error:
        raise LCLRError(
            f"{path} is not {encoding or 'UTF-8'} text. Save it as UTF-8, or name its encoding: "
            "data.encoding=cp1255 for train, --encoding cp1255 for the other commands"
        ) from error
    except LookupError as error:
        raise LCLRError(f"there is no encoding named {encoding!r}") from error


def _objects(
    lines: Iterable[str], path: Path, *, numbers: type | None
) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(lines, start=1):
        try:
            if line.strip():
                yield number, json.loads(line, parse_int=numbers, parse_float=numbers)
        except json.JSONDecodeError as error:
            raise LCLRError(
                f"{path}, line {number}: expected one JSON value on each line ({error.msg})"
            ) from error


def _sheet(path: Path) -> Iterator[Line]:
    from openpyxl import load_workbook

    sheets = load_workbook(path, data_only=True).worksheets
    filled = [sheet for sheet in sheets if any(map(any, sheet.values))]
    if len(filled) > 1:
        titles = ", ".join(sheet.title for sheet in filled)
        raise LCLRError(f"{path} has several sheets ({titles}); save the one to read on its own")
    for sheet in filled:
        for number, values in enumerate(sheet.values, start=1):
            yield Line(number, list(map(_cell, values)))
