"""Parallel text, as an aligner takes it: a row for every line, and words between spaces."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from lclr_torch.data.cells import NotText
from lclr_torch.data.parquet import is_parquet
from lclr_torch.data.roles import columns_in
from lclr_torch.data.rows import Row, Stream
from lclr_torch.data.tables import Table
from lclr_torch.data.text_files import MAX_LINE, File
from lclr_torch.errors import LCLRError
from lclr_torch.learning.labels.kind import LabelCells, LabelKind, UnknownLabel
from lclr_torch.learning.labels.yes_no_words import is_label
from lclr_torch.pairs.files.formats import BARS, KNOWN_SUFFIXES, has_bars, table_of_bars
from lclr_torch.pairs.files.pairs import pair_header, pair_roles, pair_rows
from lclr_torch.pairs.pair import Pair
from lclr_torch.pairs.text.parses import spaced_words
from lclr_torch.runs.reading import Reader

_LINKS_OR_SCORES = re.compile(r"(?:[-+]?[0-9][-+0-9.,:?pPeE]*+\s*+)*+")
_NO_PAIR = Pair("", "")


class Parallel(Stream[Row]):
    """The lines of a `|||` file. One that is no pair has empty texts, and `withheld` says why."""


def read_parallel(source: Any, reader: Reader, kind: LabelKind) -> Iterable[Row]:
    """From a file of `a ||| b` lines, or whatever else holds pairs. Labels are not read."""
    source = reader.opened(source)
    may_be_text = isinstance(source, File) and source.suffix not in KNOWN_SUFFIXES
    if may_be_text and not is_parquet(source.path) and has_bars(source.counted_lines()):
        return _from_bars(source, reader, kind)
    roles = pair_roles(source, reader, kind)
    if not roles.header:
        _check_spare_cells(roles.table, 2, reader, kind)
    rows = pair_rows(roles)
    return Stream(lambda: (replace(row, x=Pair(*map(spaced_words, row.x))) for row in rows))


def _from_bars(file: File, reader: Reader, kind: LabelKind) -> Parallel:
    table = table_of_bars(str(file), file.counted_lines())
    first, *below = table.opening(2)
    named = None
    if below:
        header = pair_header(table, reader, kind).columns
        named = columns_in(header, first.cells, below[0].cells, table.where(first))
    _check_spare_cells(table, len(first.cells) if named else 2, reader, kind)
    columns = [named[side] for side in "ab"] if named else [0, 1]
    return Parallel(lambda: _rows(file, columns, first.number if named else None))


def _rows(file: File, columns: Sequence[int], header: int | None) -> Iterator[Row]:
    for number, line in enumerate(file.counted_lines(), start=1):
        cells, origin = line.lstrip("\ufeff").split(BARS), f"{file}, line {number}"
        texts = [spaced_words(cells[column]) for column in columns if column < len(cells)]
        if number == header:
            why = "the line is a header"
        elif len(line) > MAX_LINE:
            why = f"the line is longer than {MAX_LINE:,} characters"
        elif not line.strip():
            why = "the line is blank"
        elif len(texts) < 2 or not all(texts):
            why = f"expected a text on each side of {BARS}"
        else:
            yield Row(Pair(*texts), None, str(number), origin)
            continue
        yield Row(_NO_PAIR, None, str(number), origin, withheld=f"{origin}: {why}")


def _check_spare_cells(table: Table, width: int, reader: Reader, kind: LabelKind) -> None:
    """A further text, beyond the columns that have roles, means that a and b may be others."""
    places: dict[str, str] = {}
    for line in table.lines:
        for cell in line.cells[width:]:
            is_text = not (isinstance(cell, NotText) or _LINKS_OR_SCORES.fullmatch(cell))
            if is_text and not is_label(cell):
                places.setdefault(cell, table.where(line))
    try:
        kind.read(LabelCells("the third column", list(places), reader.positive_label))
    except UnknownLabel as error:
        cell, where = list(places.items())[error.position]
        raise LCLRError(
            f"{where}: {cell!r:.60} follows the two texts, and is neither links nor a label. If "
            "the first column is an id, remove it, or head the columns id, a and b"
        ) from None
