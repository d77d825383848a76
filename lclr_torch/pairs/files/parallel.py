"""Parallel text, as an aligner takes it: a row for every line, and words between spaces."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from lclr_torch.data.rows import Pair, Row, Stream
from lclr_torch.data.sources import is_path
from lclr_torch.data.tables import Table, is_plain_text
from lclr_torch.data.text_files import MAX_LINE, counted_lines, path_of
from lclr_torch.errors import LCLRError
from lclr_torch.pairs.files.bars import BARS, has_bars
from lclr_torch.pairs.files.readers import ReadOptions, check_spare_cells, pair_header, stream_pairs
from lclr_torch.pairs.text.parses import spaced_words

_NO_PAIR = Pair("", "")


class Parallel(Stream[Row]):
    """The lines of a `|||` file. One that is no pair has empty texts, and `withheld` says why."""


def stream_parallel(source: Any, options: ReadOptions) -> Iterable[Row]:
    """From a file of `a ||| b` lines, or whatever else holds pairs. Labels are not read."""
    lines = None
    if is_path(source) and is_plain_text(path := path_of(source)):
        lines = counted_lines(path, options.encoding)
        if has_bars(lines):
            return _parallel(lines, path, options)
    already_read = lines if isinstance(lines, list) else None
    rows = stream_pairs(source, replace(options, reads_labels=False), lines=already_read)
    return Stream(lambda: (replace(row, x=Pair(*map(spaced_words, row.x))) for row in rows))


def _parallel(lines: Iterable[str], path: Path, options: ReadOptions) -> Parallel:
    table = Table(str(path), Stream(lambda: enumerate(map(_cells, lines), start=1)))
    first, *below = table.opening(2)
    try:
        named = below and pair_header(table, options).columns(first.cells, below[0].cells)
    except LCLRError as error:
        raise LCLRError(f"{table.where(first)}: {error}") from None
    width = len(first.cells) if named else 2
    check_spare_cells(((table.where(line), line.cells[width:]) for line in table.lines), options)
    columns = [named[side] for side in "ab"] if named else [0, 1]
    return Parallel(lambda: _rows(lines, path, columns, first.number if named else None))


def _cells(line: str) -> list[str]:
    return line.lstrip("\ufeff").split(BARS)


def _rows(
    lines: Iterable[str], path: Path, columns: Sequence[int], header: int | None
) -> Iterator[Row]:
    for number, line in enumerate(lines, start=1):
        cells, why = _cells(line), ""
        texts = [spaced_words(cells[column]) for column in columns if column < len(cells)]
        if number == header:
            why = "the line is a header"
        elif len(line) > MAX_LINE:
            why = f"the line is longer than {MAX_LINE:,} characters"
        elif not line.strip():
            why = "the line is blank"
        elif len(texts) < 2 or not all(texts):
            why = f"expected a text on each side of {BARS}"
        x, origin = _NO_PAIR if why else Pair(*texts), f"{path}, line {number}"
        yield Row(x, None, str(number), origin, withheld=why and f"{origin}: {why}")
