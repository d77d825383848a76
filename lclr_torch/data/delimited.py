"""Lines of text, as cells between tabs, semicolons or commas."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from lclr_torch.data.rows import Stream
from lclr_torch.errors import LCLRError

DELIMITERS = "\t;,"
_SNIFFED_LINES = 200
# Fields as a spreadsheet writes them: wholly quoted, with inner quotes doubled, or free of quotes.
_TIDY_FIELD = r'(?:"(?:[^"]|"")*+"|[^"\t\n]*+)'
_TIDY_RECORD = re.compile(rf"{_TIDY_FIELD}(?:[\t\n]{_TIDY_FIELD})*+")


def split_lines(lines: Iterable[str], delimiters: str, path: Path) -> Stream[tuple[int, list[str]]]:
    """Each record's first line number, and its cells."""
    opening = list(islice(lines, _SNIFFED_LINES))
    hint = re.fullmatch(r"sep=(.)\n", "".join(opening[:1]))  # Excel's way to name the delimiter
    delimiter, skipped = (hint[1], 1) if hint else (_delimiter(opening, delimiters), 0)
    # In tab-separated corpora a quote is often just a character, and would merge rows.
    literal = delimiter == "\t" and not _is_tidy(lines)

    def records() -> Iterator[tuple[int, list[str]]]:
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
                yield number, cells
                number = skipped + reader.line_num + 1
        except csv.Error as error:
            raise LCLRError(f"{path}, line {number}: broken quoting ({error})") from error

    return Stream(records)


def _delimiter(opening: list[str], delimiters: str) -> str:
    """The first delimiter that at least half of the opening lines have; else the commonest."""
    lines = [re.sub(r'(?<![^\t;,])"[^"\t]*"', "", line) for line in opening if line.strip()]
    return max(delimiters, key=lambda d: min(sum(d in line for line in lines), len(lines) / 2))


def _is_tidy(lines: Iterable[str]) -> bool:
    record = ""
    for line in lines:
        record += line
        if record.count('"') % 2 == 0:
            if '"' in record and not _TIDY_RECORD.fullmatch(record):
                return False
            record = ""
        elif len(record) > csv.field_size_limit():
            return False
    return not record
