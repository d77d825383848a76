"""Opening a user's file, with errors that name it."""

import gzip
import io
import json
import os
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from lclr_torch.data.rows import Stream
from lclr_torch.errors import LCLRError

MAX_LINE = 100_000


def path_of(given: Any) -> Path:
    """The empty string would name the working folder."""
    if not isinstance(given, str | os.PathLike) or not given or "\0" in str(given):
        raise LCLRError(f"expected the path of a file, got {given!r:.60}")
    return Path(os.path.expanduser(given))  # noqa: PTH111 - Path's own raises for an unknown user


def suffix_of(path: Path) -> str:
    """In lower case, and without that of compression."""
    return Path(path.name.lower().removesuffix(".gz").removesuffix(".gzip")).suffix


def opened(path: Path) -> Any:
    return gzip.open(path) if path.suffix.lower() in (".gz", ".gzip") else path.open("rb")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error, BadZipFile) as error:
        cause = getattr(error, "strerror", None) or error
        raise LCLRError(f"{path}: cannot read the file: {cause}") from error


def lines_of(path: Path, encoding: str | None, longest: int = MAX_LINE) -> Iterable[str]:
    """A file is read again for each pass. A pipe can be read only once, so its lines are kept."""
    return _passes(path, partial(_lines, path, encoding, longest))


def counted_lines(path: Path, encoding: str | None) -> Iterable[str]:
    """The lines as `wc -l` counts them. One that is too long is cut just past the limit."""

    def lines() -> Iterator[str]:
        with _text(path, encoding, keep_returns=True) as text:
            pieces = iter(partial(text.readline, MAX_LINE + 1), "")
            for line in pieces:
                yield (piece := line)
                while not piece.endswith("\n"):
                    piece = next(pieces, "\n")

    return _passes(path, lines)


def _passes(path: Path, start: Callable[[], Iterator[str]]) -> Iterable[str]:
    with reading(path):
        return Stream(start) if path.is_file() else list(start())


def _lines(path: Path, encoding: str | None, longest: int) -> Iterator[str]:
    with _text(path, encoding) as text:
        for number, line in enumerate(iter(partial(text.readline, longest + 1), ""), start=1):
            if len(line) > longest:
                raise LCLRError(f"{path}, line {number}: longer than {longest:,} characters")
            yield line


@contextmanager
def _text(
    path: Path, encoding: str | None, *, keep_returns: bool = False
) -> Iterator[io.TextIOBase]:
    """With `keep_returns`, a lone carriage return ends a line only if the file's lines end so."""
    if not isinstance(encoding, str | None):
        raise LCLRError(f"expected the name of an encoding, got {encoding!r:.60}")
    try:
        with reading(path), opened(path) as file:
            # This names UTF-8, -16 or -32 from a byte-order mark or the first bytes' zeros.
            name = encoding or json.detect_encoding(file.peek(4)[:4])
            opening = file.peek(MAX_LINE)
            at_newlines = keep_returns and (b"\n" in opening or b"\r" not in opening)
            yield io.TextIOWrapper(file, name, newline="\n" if at_newlines else None)
    except UnicodeError as error:
        raise LCLRError(
            f"{path} is not {encoding or 'UTF-8'} text. Save it as UTF-8, or name its encoding: "
            "data.encoding=cp1255 for train, --encoding cp1255 for the other commands"
        ) from error
    except LookupError as error:
        raise LCLRError(f"there is no encoding named {encoding!r}") from error
