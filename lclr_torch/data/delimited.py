"""Lines of text, as cells between tabs, semicolons or commas."""

import csv
import logging
import re
from collections.abc import Iterator
from itertools import islice

from lclr_torch.data.quoting import quotes_are_plain
from lclr_torch.data.rows import Stream
from lclr_torch.data.tables import Table
from lclr_torch.data.text_files import File
from lclr_torch.errors import LCLRError

log = logging.getLogger(__name__)

DELIMITERS = "\t;,"
_SNIFFED_LINES = 200
_QUOTED_CELL = re.compile(r'(?<![^\t;,\n])"(?:[^"\t]|"")*+(?:"|\Z)')  # the last may be cut short
_JOINED = (
    "a quoted cell runs over lines that each look like a row, and is read as one text. "
    'If the " is part of a text, double it and quote the cell'
)


def read_delimited(file: File, delimiters: str) -> Table:
    """A record has the number of its first line."""
    lines = file.lines()
    opening = list(islice(lines, _SNIFFED_LINES))
    hint = re.fullmatch(r"sep=(.)\n", "".join(opening[:1]))  # Excel's way to name the delimiter
    delimiter, skipped = (hint[1], 1) if hint else (_delimiter(opening, delimiters), 0)
    literal = delimiter == "\t" and quotes_are_plain(file)
    warned = False

    def records() -> Iterator[tuple[int, list[str]]]:
        nonlocal warned
        reader = csv.reader(
            islice(lines, skipped, None),
            delimiter=delimiter,
            quoting=csv.QUOTE_NONE if literal else csv.QUOTE_MINIMAL,
            skipinitialspace=delimiter != "\t",
            strict=True,
        )
        number = skipped + 1
        try:
            for cells in reader:
                spans_lines = skipped + reader.line_num > number
                if spans_lines and not warned and _joins_rows(cells, delimiter):
                    warned = True
                    log.warning("%s, line %d: %s", file, number, _JOINED)
                yield number, cells
                number = skipped + reader.line_num + 1
        except csv.Error as error:
            raise LCLRError(f"{file}, line {number}: broken quoting ({error})") from error

    return Table(str(file), Stream(records))


def _delimiter(opening: list[str], delimiters: str) -> str:
    """The first delimiter that at least half of the opening lines have; else the commonest."""
    lines = [line for line in _QUOTED_CELL.sub("_", "".join(opening)).split("\n") if line.strip()]
    return max(delimiters, key=lambda d: min(sum(d in line for line in lines), len(lines) / 2))


def _joins_rows(cells: list[str], delimiter: str) -> bool:
    """Whether each of a record's lines has as many cells as the first, if quotes are ignored."""
    first, *others = (line.count(delimiter) for line in delimiter.join(cells).split("\n"))
    return first >= max(len(cells) - 1, 1) and set(others) == {first}
