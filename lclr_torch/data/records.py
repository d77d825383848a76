"""Files whose rows are values of any type: JSON, JSON Lines and Parquet."""

import json
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from lclr_torch.data.parquet import is_parquet, parquet_files, parquet_rows
from lclr_torch.data.rows import Stream
from lclr_torch.data.text_files import lines_of, suffix_of
from lclr_torch.errors import LCLRError

MAX_JSON = 250_000_000  # characters of one JSON value, which must be read whole

Numbers = Callable[[str], Any] | None  # what becomes of a JSON number; None parses it


class Records(NamedTuple):
    items: Iterable[tuple[int, Any]]  # numbered from 1; as often as needed
    unit: str = "line"  # what the numbers count


def read_records(path: Path, encoding: str | None, *, numbers: Numbers) -> Records | None:
    """None unless the file is Parquet, or has one of JSON's extensions."""
    suffix = suffix_of(path)
    if is_parquet(path):
        files = parquet_files(path)
        return Records(Stream(lambda: enumerate(parquet_rows(files), start=1)), "row")
    if suffix == ".json":
        return json_records(lines_of(path, encoding, MAX_JSON), path, numbers=numbers)
    if suffix in (".jsonl", ".ndjson"):
        return Records(Stream(partial(_json_lines, lines_of(path, encoding), path, numbers)))
    return None


def looks_like_json(lines: Iterable[str]) -> bool:
    """For a pipe, or a file whose extension does not say."""
    first = next(filter(str.strip, lines), "").strip()
    return first in ("[", "{") or (first.startswith(("{", '["', "[[", "[{")) and _is_json(first))


def json_records(lines: Iterable[str], path: Path, *, numbers: Numbers) -> Records:
    """JSON Lines if the first line is a value of its own and more follow; else one JSON value."""
    opening = list(islice(filter(str.strip, lines), 2))
    if not opening or (opening[1:] and _is_json(opening[0])):
        return Records(Stream(partial(_json_lines, lines, path, numbers)))
    read, size = [], 0
    for line in lines:
        read.append(line)
        if (size := size + len(line)) > MAX_JSON:
            raise LCLRError(f"{path} is longer than {MAX_JSON:,} characters; save it as JSON Lines")
    rows = _rows_in(_parsed("".join(read), path, 1, numbers), path)
    return Records(list(enumerate(rows, start=1)), "item")


def _rows_in(value: Any, path: Path) -> list:
    """An array is the rows. So are the shapes in which pandas and some corpora wrap them."""
    if isinstance(value, list):
        return value
    if not isinstance(value, dict):
        return [value]
    if isinstance(rows := value.get("data"), list) and all(type(r) in (dict, list) for r in rows):
        if not isinstance(names := value.get("columns"), list):
            return rows
        return [dict(zip(map(str, names), row, strict=False)) for row in rows]
    columns = list(value.values())
    if columns[1:] and all(isinstance(c, dict) and c.keys() == columns[0].keys() for c in columns):
        return [{name: column[key] for name, column in value.items()} for key in columns[0]]
    if columns[1:] and all(isinstance(c, list) and len(c) == len(columns[0]) > 1 for c in columns):
        raise LCLRError(
            f"{path}: are the lists under {list(value)} columns, or the words of one row? "
            "Save an array with an object for each row"
        )
    return [value]


def _json_lines(lines: Iterable[str], path: Path, numbers: Numbers) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(lines, start=1):
        if line.strip():
            yield number, _parsed(line.rstrip("\n"), path, number, numbers)


def _parsed(text: str, path: Path, first_line: int, numbers: Numbers) -> Any:
    try:
        return json.loads(text, parse_int=numbers, parse_float=numbers)
    except (ValueError, RecursionError) as error:
        line, cause = first_line + getattr(error, "lineno", 1) - 1, getattr(error, "msg", error)
        raise LCLRError(
            f"{path}, line {line}: this is not JSON ({cause}); expected one JSON value on each "
            "line or, in a .json file, one array of rows"
        ) from error


def _is_json(line: str) -> bool:
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return False
    return True
