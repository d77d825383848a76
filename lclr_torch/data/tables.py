"""A file as rows of text cells: delimited text, xlsx, JSON Lines, RTE XML or CoNLL-U."""

import csv
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

from lclr_torch.data.conllu import read_conllu
from lclr_torch.data.rte_xml import read_rte
from lclr_torch.errors import LCLRError
from lclr_torch.text.parses import Tokenised

MAX_LINE = 100_000
_DELIMITERS = "\t;,"
_SNIFFED_LINES = 200
# Fields as a spreadsheet writes them: wholly quoted, with inner quotes doubled, or free of quotes.
_TIDY_FIELD = r'(?:"(?:[^"]|"")*+"|[^"\t\n]*+)'
_TIDY_TSV = re.compile(rf"{_TIDY_FIELD}(?:[\t\n]{_TIDY_FIELD})*+")


class Line(NamedTuple):
    number: int
    cells: list[str]


@dataclass(frozen=True)
class Table:
    """The lines that are not blank, each cell stripped, and empty cells at the end dropped."""

    name: str
    lines: list[Line]
    keyed: bool = False  # the first line is certain to be a header

    def where(self, line: Line) -> str:
        return f"{self.name}, line {line.number}"


def read_table(path: str | Path, *, encoding: str | None = None, commas: bool = True) -> Table:
    """Read by the file's extension. With `commas=False` only a .csv file splits at , or ;."""
    path = Path(path).expanduser()
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    try:
        if suffix == ".xlsx":
            lines = list(_sheet(path))
        elif suffix in (".jsonl", ".ndjson", ".json"):
            return table_of_objects(str(path), _objects(_text(path, encoding), path))
        elif suffix == ".xml":
            with _opened(path) as file:
                return _table_of_pairs(path, read_rte(file, path, encoding))
        elif suffix in (".conllu", ".conll"):
            return _table_of_pairs(path, read_conllu(_text(path, encoding), str(path)))
        else:
            delimiters = _DELIMITERS if commas or suffix == ".csv" else "\t"
            lines = list(_delimited(_text(path, encoding), delimiters, path))
    except (OSError, EOFError, zlib.error, BadZipFile) as error:
        cause = getattr(error, "strerror", None) or error
        raise LCLRError(f"{path}: cannot read the file: {cause}") from error
    return _table(str(path), lines)


def _table(name: str, lines: list[Line], *, keyed: bool = False) -> Table:
    kept = []
    for number, cells in lines:
        cells = [c if isinstance(c, Tokenised) else c.strip().strip("\ufeff") for c in cells]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            kept.append(Line(number, cells))
    if not kept:
        raise LCLRError(f"{name} is empty")
    return Table(name, kept, keyed)


def _table_of_pairs(path: Path, pairs: Sequence[tuple]) -> Table:
    """Each pair is its line, id, a, b and label."""
    if not pairs:
        raise LCLRError(f"{path} is empty")
    header = ["id", "a", "b", "label"][: 4 if any(pair[-1] for pair in pairs) else 3]
    lines = [Line(line, cells[: len(header)]) for line, *cells in pairs]
    return Table(str(path), [Line(0, header), *lines], keyed=True)


def table_of_objects(name: str, objects: list[tuple[int, Any]]) -> Table:
    """Numbered dicts or sequences as a table. The dicts' keys become a header."""
    keys = dict.fromkeys(key for _, item in objects if isinstance(item, dict) for key in item)
    lines = [Line(objects[0][0], list(map(str, keys)))] if keys else []
    for number, item in objects:
        if isinstance(item, dict):
            values = [item.get(key) for key in keys]
        else:
            values = item if isinstance(item, list) else [item]
            if any(isinstance(value, dict | list | tuple) for value in values):
                raise LCLRError(f"{name}, line {number}: expected one row, got a list of them")
        lines.append(Line(number, list(map(_cell, values))))
    return _table(name, lines, keyed=bool(keys))


def _cell(value: Any) -> str:
    if isinstance(value, Tokenised):
        return value
    return "" if value is None or value != value else str(value)  # only NaN differs from itself


def _opened(path: Path) -> Any:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")


def _text(path: Path, encoding: str | None) -> str:
    try:
        with _opened(path) as file:
            # This names UTF-8, -16 or -32 from a byte-order mark or the first bytes' zeros.
            name = encoding or json.detect_encoding(file.peek(4)[:4])
            text = io.TextIOWrapper(file, name)
            lines: list[str] = []
            while line := text.readline(MAX_LINE + 1):
                if len(line) > MAX_LINE:
                    raise LCLRError(
                        f"{path}, line {len(lines) + 1}: longer than {MAX_LINE:,} characters"
                    )
                lines.append(line)
            return "".join(lines)
    except UnicodeError as error:
        raise LCLRError(
            f"{path} is not {encoding or 'UTF-8'} text. Save it as UTF-8, or name its encoding: "
            "data.encoding=cp1255 for train, --encoding cp1255 for the other commands"
        ) from error
    except LookupError as error:
        raise LCLRError(f"there is no encoding named {encoding!r}") from error


def _delimited(text: str, delimiters: str, path: Path) -> Iterator[Line]:
    if hint := re.match(r"sep=(.)\n", text):  # Excel's own way to name the delimiter
        delimiter, text = hint[1], text[hint.end() - 1 :]
    else:
        delimiter = _delimiter(text, delimiters)
    # In tab-separated corpora a quote is often just a character, and would merge rows.
    literal = delimiter == "\t" and not _TIDY_TSV.fullmatch(text)
    reader = csv.reader(
        io.StringIO(text),
        delimiter=delimiter,
        quoting=csv.QUOTE_NONE if literal else csv.QUOTE_MINIMAL,
        skipinitialspace=delimiter != "\t",
        strict=True,
    )
    number = 1
    try:
        for cells in reader:
            yield Line(number, cells)
            number = reader.line_num + 1
    except csv.Error as error:
        raise LCLRError(f"{path}, line {number}: broken quoting ({error})") from error


def _delimiter(text: str, delimiters: str) -> str:
    """The first delimiter that at least half of the opening lines have; else the commonest."""
    lines = [line for line in text.split("\n", _SNIFFED_LINES)[:_SNIFFED_LINES] if line.strip()]
    unquoted = [re.sub(r'(?<![^\t;,])"[^"\t]*"', "", line) for line in lines]
    return max(delimiters, key=lambda d: min(sum(d in line for line in unquoted), len(lines) / 2))


def _objects(text: str, path: Path) -> list[tuple[int, Any]]:
    objects = []
    for number, line in enumerate(text.split("\n"), start=1):
        try:
            if line.strip():
                objects.append((number, json.loads(line, parse_int=str, parse_float=str)))
        except json.JSONDecodeError as error:
            raise LCLRError(
                f"{path}, line {number}: expected one JSON value on each line ({error.msg})"
            ) from error
    return objects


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
