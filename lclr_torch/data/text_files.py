"""Opening a user's file, with errors that name it."""

import gzip
import io
import json
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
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


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error, BadZipFile) as error:
        cause = getattr(error, "strerror", None) or error
        raise LCLRError(f"{path}: cannot read the file: {cause}") from error


@dataclass(frozen=True)
class File:
    """A file or a pipe, perhaps compressed, that can be read as often as needed."""

    path: Path
    encoding: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.encoding, str | None):
            raise LCLRError(f"expected the name of an encoding, got {self.encoding!r:.60}")

    def __str__(self) -> str:
        return str(self.path)

    @property
    def suffix(self) -> str:
        return suffix_of(self.path)

    @contextmanager
    def opened(self) -> Iterator[Any]:
        """The file's bytes, after any decompression."""
        is_compressed = self.path.suffix.lower() in (".gz", ".gzip")
        with reading(self.path), self._stored() as file:
            yield gzip.open(file) if is_compressed else file  # noqa: SIM115

    def lines(self, longest: int = MAX_LINE) -> Stream[str]:
        def lines() -> Iterator[str]:
            with self._text() as text:
                for number, line in enumerate(iter(partial(text.readline, longest + 1), ""), 1):
                    if len(line) > longest:
                        raise LCLRError(
                            f"{self}, line {number}: longer than {longest:,} characters"
                        )
                    yield line

        return Stream(lines)

    def counted_lines(self) -> Stream[str]:
        """The lines as `wc -l` counts them. One that is too long is cut just past the limit."""

        def lines() -> Iterator[str]:
            with self._text(keep_returns=True) as text:
                pieces = iter(partial(text.readline, MAX_LINE + 1), "")
                for line in pieces:
                    yield (piece := line)
                    while not piece.endswith("\n"):
                        piece = next(pieces, "\n")

        return Stream(lines)

    def _stored(self) -> io.BufferedReader:
        if self._piped is None:
            return self.path.open("rb")
        return io.BufferedReader(io.BytesIO(self._piped))

    @cached_property
    def _piped(self) -> bytes | None:
        """A pipe can be read only once, so what came through it is kept."""
        with self.path.open("rb") as file:
            return None if file.seekable() else file.read()

    @contextmanager
    def _text(self, *, keep_returns: bool = False) -> Iterator[io.TextIOBase]:
        """With `keep_returns`, a lone carriage return ends a line only if all lines end so."""
        try:
            with self.opened() as file:
                opening = file.peek(MAX_LINE)
                # This names UTF-8, -16 or -32 from a byte-order mark or the first bytes' zeros.
                name = self.encoding or json.detect_encoding(opening[:4])
                at_newlines = keep_returns and (b"\n" in opening or b"\r" not in opening)
                with io.TextIOWrapper(file, name, newline="\n" if at_newlines else None) as text:
                    yield text
        except UnicodeError as error:
            raise LCLRError(
                f"{self} is not {self.encoding or 'UTF-8'} text. Save it as UTF-8, or name its "
                "encoding: data.encoding=cp1255 for train, --encoding cp1255 for the other commands"
            ) from error
        except LookupError as error:
            raise LCLRError(f"there is no encoding named {self.encoding!r}") from error
