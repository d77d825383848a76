"""JSON and JSON Lines as tables."""

import json
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any

from lclr_torch.data.rows import Stream
from lclr_torch.data.tables import Table, table_of_items
from lclr_torch.data.text_files import MAX_LINE, File
from lclr_torch.errors import LCLRError

_LINES_SUFFIXES = (".jsonl", ".ndjson")
JSON_SUFFIXES = (".json", *_LINES_SUFFIXES)
_MAX_JSON = 250_000_000  # characters of one JSON value, which must be read whole


def looks_like_json(file: File) -> bool:
    """For a pipe, or a file whose extension does not say."""
    first = next(filter(str.strip, file.lines()), "").strip()
    return first in ("[", "{") or (first.startswith(("{", '["', "[[", "[{")) and _is_json(first))


def read_json(file: File, *, typed: bool) -> Table:
    """JSON Lines if the extension says so, or if the first line is a value and more follow."""
    lines = file.lines(_MAX_JSON if file.suffix == ".json" else MAX_LINE)
    decoder = json.JSONDecoder() if typed else json.JSONDecoder(parse_int=str, parse_float=str)
    parse = partial(_parsed, decoder, file)

    def items() -> Iterator[tuple[int, Any]]:
        for number, line in enumerate(lines, start=1):
            if line.strip():
                yield number, parse(line.rstrip("\n"), number)

    opening = list(islice(filter(str.strip, lines), 2))
    if file.suffix in _LINES_SUFFIXES or not opening or (opening[1:] and _is_json(opening[0])):
        return table_of_items(str(file), list(items()) if typed else Stream(items))
    read, size = [], 0
    for line in lines:
        read.append(line)
        if (size := size + len(line)) > _MAX_JSON:
            raise LCLRError(
                f"{file} is longer than {_MAX_JSON:,} characters; save it as JSON Lines"
            )
    rows = _rows_in(parse("".join(read), 1), file)
    return table_of_items(str(file), list(enumerate(rows, start=1)), "item")


def _rows_in(value: Any, file: File) -> list:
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
            f"{file}: are the lists under {list(value)} columns, or the words of one row? "
            "Save an array with an object for each row"
        )
    return [value]


def _parsed(decoder: json.JSONDecoder, file: File, text: str, first_line: int) -> Any:
    try:
        return decoder.decode(text)
    except (ValueError, RecursionError) as error:
        line, cause = first_line + getattr(error, "lineno", 1) - 1, getattr(error, "msg", error)
        raise LCLRError(
            f"{file}, line {line}: this is not JSON ({cause}); expected one JSON value on each "
            "line or, in a .json file, one array of rows"
        ) from error


def _is_json(line: str) -> bool:
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return False
    return True
