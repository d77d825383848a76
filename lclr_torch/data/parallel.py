"""Parallel text, as an aligner takes it: a row for every line, and words between spaces."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from lclr_torch.data.bars import BARS, has_bars
from lclr_torch.data.readers import ReadOptions, is_path, stream_pairs
from lclr_torch.data.rows import Pair, Row, Stream
from lclr_torch.data.tables import is_plain_text
from lclr_torch.data.text_files import MAX_LINE, counted_lines
from lclr_torch.text.parses import spaced_words

_NO_PAIR = Pair("", "")


class Parallel(Stream[Row]):
    """The lines of a `|||` file. One that is no pair has empty texts, and `withheld` says why."""


def stream_parallel(source: Any, options: ReadOptions) -> Iterable[Row]:
    """From a file of `a ||| b` lines, or whatever else holds pairs. Labels are not read."""
    lines = None
    if is_path(source) and is_plain_text(path := Path(source).expanduser()):
        lines = counted_lines(path, options.encoding)
        if has_bars(lines):
            return Parallel(lambda: _rows(lines, path))
    already_read = lines if isinstance(lines, list) else None
    rows = stream_pairs(source, replace(options, reads_labels=False), lines=already_read)
    return Stream(lambda: (replace(row, x=Pair(*map(spaced_words, row.x))) for row in rows))


def _rows(lines: Iterable[str], path: Path) -> Iterator[Row]:
    for number, line in enumerate(lines, start=1):
        texts, why = list(map(spaced_words, line.lstrip("\ufeff").split(BARS)[:2])), ""
        if len(line) > MAX_LINE:
            why = f"the line is longer than {MAX_LINE:,} characters"
        elif not line.strip():
            why = "the line is blank"
        elif len(texts) < 2 or not all(texts):
            why = f"expected a text on each side of {BARS}"
        x, origin = _NO_PAIR if why else Pair(*texts), f"{path}, line {number}"
        yield Row(x, None, str(number), origin, withheld=why and f"{origin}: {why}")
