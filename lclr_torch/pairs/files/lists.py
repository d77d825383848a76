"""Lists of texts, such as the queries and the candidates of `rank`."""

import os
import re
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

from lclr_torch.data.cells import NotText, cell_of
from lclr_torch.data.parquet import is_parquet
from lclr_torch.data.roles import HOW_TO_QUOTE, Roles, by_header
from lclr_torch.data.rows import Row
from lclr_torch.data.sources import is_frame, is_path, items_of
from lclr_torch.data.tables import Table
from lclr_torch.data.text_files import suffix_of
from lclr_torch.errors import LCLRError
from lclr_torch.pairs.files.formats import KNOWN_SUFFIXES, roles_of, table_of, text_in, text_of
from lclr_torch.pairs.files.headers import list_columns, named_list_columns
from lclr_torch.pairs.files.unknown_headers import looks_like_header
from lclr_torch.runs.reading import Reader

_FILE_SUFFIXES = (*KNOWN_SUFFIXES, ".tsv", ".tab", ".txt", ".xls")
_HOW_TO_NAME = "Name the column of the texts with --query-column or --candidate-column"


def read_texts(source: Any, reader: Reader, column: str | None = None) -> Iterable[Row]:
    """Rows from strings, from a file with a text on each line, or from a column of a table.

    A row's id is empty unless the table gives it.
    """
    if not (is_path(source) or is_frame(source)):
        if column is not None:
            raise LCLRError(f"a list of texts has no column {column!r}; give a DataFrame or a path")
        items = items_of(source, "a list of texts, a DataFrame or a path")
        return [_listed_text(item, f"text {k}") for k, item in enumerate(items, start=1)]
    table = table_of(reader.opened(source), commas=False)
    roles = _guessed_roles(table) if column is None else _named_roles(table, str(column))
    text = partial(text_of, roles, role="text")
    if roles.may_start_with_header and looks_like_header([text(line)] for line in roles.body):
        [first] = table.opening(1)
        raise _unknown_header(table.where(first), first.cells)
    return roles.rows(text, numbered=False)


def text_or_source(given: Any) -> Any:
    """Where a string may be one text or a path: a list of that text, or else what was given."""
    if not isinstance(given, str):
        return given
    path = Path(os.path.expanduser(given))  # noqa: PTH111
    if suffix_of(path) in _FILE_SUFFIXES or (path.name and _is_parquet_folder(path)):
        return path
    if not os.path.isfile(path):  # noqa: PTH113 - Path's own raises for a long text
        return [given]
    if not path.suffix and given == path.name:
        raise LCLRError(f"is {given!r} a text, or the file of that name? Give a list or a Path")
    return path


def _named_roles(table: Table, column: str) -> Roles:
    if roles := by_header(table, partial(named_list_columns, column)):
        return roles
    header = table.keys or max((line.cells for line in table.opening(3)), key=len)
    raise LCLRError(f"{table.name} has no column {column!r}, but {list(header)}")


def _guessed_roles(table: Table) -> Roles:
    orders, advice = [["text"], ["id", "text"]], f"{HOW_TO_QUOTE}. {_HOW_TO_NAME}"
    if (roles := roles_of(table, list_columns, orders, advice=advice)) is None:
        if len(table.keys) > 1:
            raise _unknown_header(table.name, table.keys)
        return Roles(table, {"text": 0}, table.lines, table.keys)
    if "id" in roles.columns and not roles.header:
        for line in roles.body:
            if not re.search(r"\d", line.cells[0]):
                raise LCLRError(
                    f"{table.where(line)}: is {line.cells[0]!r} an id or a text? {_HOW_TO_NAME}, "
                    "or give one text on each line of a .txt file"
                )
    return roles


def _is_parquet_folder(path: Path) -> bool:
    """By its top level alone, since a text may happen to be the name of any folder."""
    entries = path.glob("*") if os.path.isdir(path) else ()  # noqa: PTH112
    return any("=" in each.name if each.is_dir() else is_parquet(each) for each in entries)


def _listed_text(item: Any, origin: str) -> Row:
    cell = cell_of(item)
    if isinstance(cell, NotText) or (cell and not hasattr(item, "__len__")):
        raise LCLRError(f"expected a list of texts, got an item {item!r}")
    return Row(text_in(cell), origin=origin)


def _unknown_header(where: str, cells: Iterable[str]) -> LCLRError:
    return LCLRError(
        f"{where}: {list(cells)} looks like a header, but does not say which column holds the "
        f"texts. {_HOW_TO_NAME}"
    )
