"""Printing results, so that part of the output never passes for the whole."""

import logging
from collections.abc import Iterable, Iterator
from tempfile import TemporaryFile
from time import monotonic
from typing import Any

from lclr_torch.errors import LCLRError
from lclr_torch.support.files import json_line

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_LOGS = 5


def print_records(records: Iterable[Any], *, as_they_come: bool) -> None:
    """Unless `as_they_come`, nothing is printed until the last record has been made."""
    lines = map(json_line, records)
    print_lines(lines if as_they_come else _held_back(lines), end="")


def with_progress(items: Iterable[str], total: int) -> Iterator[str]:
    """Says on stderr how far it is, every few seconds. The output may be on the same terminal."""
    began = told = monotonic()
    for done, item in enumerate(items, start=1):
        yield item
        if (now := monotonic()) > told + _SECONDS_BETWEEN_LOGS or (done == total and told > began):
            log.info("aligned %d of %d pairs in %.0f s", done, total, now - began)
            told = now


def print_lines(lines: Iterable[str], end: str = "\n") -> None:
    written = 0
    try:
        for line in lines:
            print(line, end=end, flush=bool(end))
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
