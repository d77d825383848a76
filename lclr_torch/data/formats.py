"""The one reader of tables: a DataFrame, or a file of any format that we read."""

import logging
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from lclr_torch.data.delimited import DELIMITERS, read_delimited
from lclr_torch.data.json_files import JSON_SUFFIXES, looks_like_json, read_json
from lclr_torch.data.parquet import PARQUET_SUFFIXES, is_parquet, read_parquet
from lclr_torch.data.sources import is_frame
from lclr_torch.data.tables import Table
from lclr_torch.data.text_files import File
from lclr_torch.errors import LCLRError

log = logging.getLogger(__name__)

IN_MEMORY = "the data"  # what messages call rows that are given in Python
SUFFIXES = (".csv", ".xlsx", *JSON_SUFFIXES, *PARQUET_SUFFIXES)  # each of these says the format

Format = Callable[[File], Table | None]  # None for a file in another format


def read_table(
    source: File | Any,
    *,
    formats: Iterable[Format] = (),
    commas: bool = True,
    typed: bool = False,
) -> Table:
    """Read a DataFrame, or a file by its extension and else by its first lines.

    Args:
        formats: further ones, which are tried on a file whose extension is not in `SUFFIXES`.
        commas: False if a row may be a single cell. Then only a .csv file splits at , or ;.
        typed: whether the values are wanted as they are, and not as cells. A number in JSON is then
            a number, not its digits as written, and the records are parsed once and kept.
    """
    if is_frame(source):
        return _frame(source)
    if is_parquet(source.path):
        return read_parquet(source.path, whole=typed)
    if source.suffix == ".xlsx":
        return Table(str(source), list(_sheet(source, least_columns=2 if commas else 1)))
    if source.suffix not in SUFFIXES:
        for read in formats:
            if table := read(source):
                return table
    if source.suffix in JSON_SUFFIXES or looks_like_json(source):
        return read_json(source, typed=typed)
    return read_delimited(source, DELIMITERS if commas or source.suffix == ".csv" else "\t")


def keeps_types(source: File | Any) -> bool:
    """Whether this is a DataFrame, JSON or Parquet, whose values may be of any type."""
    return is_frame(source) or source.suffix in JSON_SUFFIXES or is_parquet(source.path)


def _frame(frame: Any) -> Table:
    records = list(enumerate(frame.to_dict("tight")["data"], start=1))
    is_named = any(isinstance(column, str) for column in frame.columns)
    keys = list(map(str, frame.columns)) if is_named else []
    return Table(IN_MEMORY, records, keys, in_memory=True)


def _sheet(file: File, least_columns: int) -> Iterator[tuple[int, list]]:
    """The one sheet that is wide enough to hold the rows."""
    from openpyxl import load_workbook

    with file.opened() as content:
        sheets = load_workbook(content, data_only=True).worksheets
    filled = [sheet for sheet in sheets if any(map(any, sheet.values))]
    wide = [sheet for sheet in filled if sheet.max_column >= least_columns] or filled
    if len(wide) > 1:
        titles = ", ".join(sheet.title for sheet in wide)
        raise LCLRError(f"{file} has several sheets ({titles}); save the one to read on its own")
    for sheet in wide:
        if len(filled) > 1:
            log.info("%s: read the sheet %r, as the others have one column", file, sheet.title)
        for number, values in enumerate(sheet.values, start=1):
            # A spreadsheet makes a number of whatever is typed like one.
            yield number, [str(value) if isinstance(value, float) else value for value in values]
