"""What a caller may pass for rows: a path, a DataFrame or an iterable."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from lclr_torch.errors import LCLRError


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
