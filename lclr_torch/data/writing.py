"""The one writer of tables. A text stays a text in every format, whatever it looks like."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from lclr_torch.data.cells import cell_text
from lclr_torch.errors import LCLRError
from lclr_torch.support.files import json_line, write_atomically

Records = Sequence[Mapping[str, Any]]

_FORMULA = re.compile(r"\s*[=@]|\s*[+-](?![0-9.,]*$)")  # a signed number is harmless
# What XML cannot hold, and what would read as Excel's way to spell that.
_NOT_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_SHEET_ROWS, _CELL_CHARACTERS, _WIDEST_COLUMN = 2**20, 2**15 - 1, 40


def write_table(
    path: Path, records: Iterable[Mapping[str, Any]], columns: Iterable[str] = ()
) -> int:
    """Write them all or nothing, in the format of the suffix, and return their number.

    Args:
        columns: those that come first, and that the table has even with no record.
    """
    if (encode := _FORMATS.get(path.suffix.lower())) is None:
        raise LCLRError(f"cannot write {path}: its name must end in one of {', '.join(_FORMATS)}")
    if not path.parent.is_dir():
        raise LCLRError(f"cannot write {path}: there is no folder {path.parent}")
    listed = list(records)
    header = dict.fromkeys([*columns, *(key for record in listed for key in record)])
    write_atomically(path, encode(list(header), listed))
    return len(listed)


def inert(value: Any) -> Any:
    """For a CSV file, in which a spreadsheet would run a text that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def _csv(header: Sequence[str], records: Records) -> bytes:
    writer = csv.writer(text := io.StringIO())
    writer.writerows(map(inert, row) for row in [header, *_rows(header, records)])
    return text.getvalue().encode("utf-8-sig")  # Excel needs the mark to know the encoding


def _xlsx(header: Sequence[str], records: Records) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.utils import get_column_letter

    rows = [header, *_rows(header, records)]
    longest = [max(len(str(row[k])) for row in rows) for k in range(len(header))]
    if len(rows) > _SHEET_ROWS or max(longest) > _CELL_CHARACTERS:
        raise LCLRError(
            f"a sheet holds {_SHEET_ROWS:,} rows, and a cell {_CELL_CHARACTERS:,} characters; "
            "write this table in another format"
        )
    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.freeze_panes = "A2"
    for number, length in enumerate(longest, start=1):
        sheet.column_dimensions[get_column_letter(number)].width = min(length, _WIDEST_COLUMN) + 2

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        text = WriteOnlyCell(sheet, _NOT_XML.sub(lambda bad: f"_x{ord(bad[0]):04X}_", value))
        text.data_type, text.number_format = "s", "@"  # so it stays a text when it is edited too
        return text

    for row in rows:
        sheet.append(list(map(cell, row)))
    book.save(content := io.BytesIO())
    return content.getvalue()


def _parquet(header: Sequence[str], records: Records) -> bytes:
    import pyarrow as pa
    from pyarrow import parquet

    def array(name: str) -> pa.Array:
        values = [_scalar(record.get(name)) for record in records]
        has_texts = any(isinstance(value, str) for value in values)  # answers may be of any types
        return pa.array([v if v is None else cell_text(v) for v in values] if has_texts else values)

    parquet.write_table(pa.table({name: array(name) for name in header}), content := io.BytesIO())
    return content.getvalue()


def _jsonl(header: Sequence[str], records: Records) -> bytes:
    return "".join(map(json_line, records)).encode(errors="backslashreplace")


def _rows(header: Sequence[str], records: Records) -> Iterator[list[Any]]:
    return ([_scalar(record.get(name)) for name in header] for record in records)


def _scalar(value: Any) -> Any:
    """A number that every format keeps exactly stays one, and all else becomes a text."""
    if isinstance(value, int | float) and abs(value) < 1e15:
        return value
    return None if value is None else cell_text(value).encode(errors="backslashreplace").decode()


_FORMATS: dict[str, Callable[[Sequence[str], Records], bytes]] = {
    ".csv": _csv,
    ".xlsx": _xlsx,
    ".parquet": _parquet,
    ".jsonl": _jsonl,
}
