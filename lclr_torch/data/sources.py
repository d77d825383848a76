"""What a caller may pass for rows: a path, a DataFrame or an iterable."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from lclr_torch.data.parquet import is_parquet
from lclr_torch.data.tables import KNOWN_SUFFIXES
from lclr_torch.data.text_files import suffix_of
from lclr_torch.errors import LCLRError

_FILE_SUFFIXES = (*KNOWN_SUFFIXES, ".tsv", ".tab", ".txt", ".xls")


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def is_frame(source: Any) -> bool:
    return hasattr(source, "columns") and hasattr(source, "to_dict")


def items_of(source: Any, expected: str) -> Iterator[Any]:
    """Of a list, an array or the like. A dict would give only its keys."""
    if not isinstance(source, str | bytes | Mapping):
        with suppress(TypeError):  # only `iter` can tell that an array of no dimensions has none
            return iter(source)
    raise LCLRError(f"expected {expected}, got {source!r:.60}")


def text_or_source(given: Any) -> Any:
    """Where a string may be one text or a path: a list of that text, or else what was given."""
    if not isinstance(given, str):
        return given
    path = Path(os.path.expanduser(given))  # noqa: PTH111
    if suffix_of(path) in _FILE_SUFFIXES or (path.name and _is_parquet_folder(path)):
        return path
    if not os.path.isfile(path):  # noqa: PTH113 - Path's own raises for a long text
        return [given]
    if not path.suffix and given == path.name:
        raise LCLRError(f"is {given!r} a text, or the file of that name? Give a list or a Path")
    return path


def _is_parquet_folder(path: Path) -> bool:
    """By its top level alone, since a text may happen to be the name of any folder."""
    entries = path.glob("*") if os.path.isdir(path) else ()  # noqa: PTH112
    return any("=" in each.name if each.is_dir() else is_parquet(each) for each in entries)
