"""Whether the quotes in a tab-separated file are a spreadsheet's, or plain characters.

Corpora leave quotes as they are in the text. They are taken as a spreadsheet's only if all of them
fit its rules. Two plain quotes can fit by chance, and would then join cells or rows; the widths of
the other rows tell.
"""

import csv
import re
from typing import NamedTuple

from lclr_torch.data.text_files import File
from lclr_torch.errors import LCLRError

_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
# Fields as a spreadsheet writes them: wholly quoted, with inner quotes doubled, or free of quotes.
_FIELD = rf'(?:{_QUOTED.pattern}|[^"\t\n]*+)'
_RECORD = re.compile(rf"{_FIELD}(?:[\t\n]{_FIELD})*+")
_AS_WORDS = re.compile(r'" [^"]*\S "')  # as in a tokenised text


class _Span(NamedTuple):
    """A record with a tab or a line break between two quotes."""

    width: int  # if the quotes are a spreadsheet's
    plain_widths: frozenset[int]  # of its lines, if they are not
    joins_rows: bool  # there is both a tab and a line break between them


def quotes_are_plain(file: File) -> bool:
    widths: set[int] = set()
    spans: dict[_Span, int] = {}  # with the line where each first starts
    record, doubled, as_words = "", False, True
    for number, line in enumerate(file.lines(), start=1):
        record += line
        if record.count('"') % 2:
            if len(record) > csv.field_size_limit():
                return True
            continue
        quoted = _QUOTED.findall(record)
        if quoted and not _RECORD.fullmatch(record):
            return True
        if any("\t" in field or "\n" in field for field in quoted):
            spans.setdefault(_span(record, quoted), number - record.rstrip("\n").count("\n"))
        elif record.strip():
            widths.add(record.count("\t") + 1)
        doubled = doubled or any('""' in field[1:-1] for field in quoted)
        as_words = as_words and all(map(_AS_WORDS.fullmatch, quoted))
        record = ""
    if record or (as_words and not spans):
        return True
    verdicts = {number: _is_plain(span, widths) for span, number in spans.items()}
    evidence = set(verdicts.values()) - {None}
    if doubled:
        evidence.add(False)
    if len(evidence) > 1 or (verdicts and not evidence):
        number = next(number for number, plain in verdicts.items() if plain is not False)
        raise LCLRError(
            f'{file}, line {number}: does the " here quote a cell that runs over a tab or a line '
            "break, or is it part of the text? Save the file as .csv or as JSON Lines"
        )
    return evidence == {True}


def _span(record: str, quoted: list[str]) -> _Span:
    return _Span(
        _QUOTED.sub("", record).count("\t") + 1,
        frozenset(line.count("\t") + 1 for line in record.split("\n") if line.strip()),
        any("\t" in field and "\n" in field for field in quoted),
    )


def _is_plain(span: _Span, widths: set[int]) -> bool | None:
    """None if both readings fit the widths of the other records."""
    if not widths and len(span.plain_widths) == 1:
        widths = {span.width, *span.plain_widths} - {1} or {1}
    if not span.plain_widths <= widths:
        return False
    return True if span.joins_rows or span.width not in widths else None
