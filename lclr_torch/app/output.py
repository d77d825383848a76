"""Printing records as JSON Lines, so that part of the output never passes for the whole."""

import sys
from collections.abc import Iterable, Iterator
from tempfile import TemporaryFile
from typing import Any

from lclr_torch.errors import LCLRError
from lclr_torch.files import json_line


def print_records(records: Iterable[Any], *, as_they_come: bool) -> None:
    """Unless `as_they_come`, nothing is printed until the last record has been made."""
    lines, written = map(json_line, records), 0
    try:
        for line in lines if as_they_come else _held_back(lines):
            sys.stdout.write(line)
            written += 1
    except LCLRError as error:
        if not written:
            raise
        raise LCLRError(f"{error}. Only the first {written:,} rows were written") from error


def _held_back(lines: Iterable[str]) -> Iterator[str]:
    with TemporaryFile("w+", encoding="utf-8", errors="backslashreplace") as file:
        file.writelines(lines)
        file.seek(0)
        yield from file
