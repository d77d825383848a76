"""A value from JSON, Parquet, a spreadsheet or memory, as a cell of a table.

Every cell is a string. A value that is no string is marked rather than refused, because a spare
column may hold anything.
"""

from collections.abc import Mapping, Sequence
from datetime import date, time
from numbers import Number
from typing import Any, Self
from uuid import UUID

from lclr_torch.support.files import json_line

_SHOWN = 40  # characters


class WordList(str):
    """A list of strings. It reads as them with spaces between."""

    words: tuple[str, ...]

    def __new__(cls, words: Sequence[str]) -> Self:
        cell = super().__new__(cls, " ".join(words))
        cell.words = tuple(words)
        return cell


class NotText(str):
    """A value that is refused where a string is expected.

    Attributes:
        kind: what messages call it.
        value: the value itself.
        scalar: whether it can serve as a label or an id.
    """

    kind: str
    value: Any
    scalar: bool

    def __new__(cls, value: Any, kind: str, *, scalar: bool = False) -> Self:
        cell = super().__new__(cls, value if scalar else kind)
        cell.kind = f"{kind} ({cell[:_SHOWN]})" if scalar else kind
        cell.value, cell.scalar = value, scalar
        return cell


def cell_of(value: Any) -> str:
    """A missing value is empty, a whole number is its digits, and a list of strings is words."""
    if type(value) is str or isinstance(value, WordList | NotText):
        return value
    if hasattr(value, "tolist"):  # NumPy's and PyTorch's arrays and scalars
        value = value.tolist()
    if isinstance(value, str):
        return value[:]
    if isinstance(value, list | tuple):
        return _words(value)
    if is_missing(value):
        return ""
    if type(value) is int:
        return str(value)
    if isinstance(value, Number | date | time | UUID):
        return NotText(value, f"a {type(value).__name__}", scalar=True)
    kind = "an object" if isinstance(value, Mapping) else f"of type {type(value).__name__}"
    return NotText(value, kind)


def value_of(cell: Any) -> Any:
    """What a cell was made from."""
    if isinstance(cell, WordList):
        return list(cell.words)
    return cell.value if isinstance(cell, NotText) else cell


def cell_text(value: Any) -> str:
    """As a spreadsheet would show it. A list or a dict is spelt in JSON."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple | Mapping):
        return json_line(value).strip()
    if is_missing(value):
        return ""
    return str(value).removesuffix(" 00:00:00") if isinstance(value, date) else str(value)


def is_missing(value: Any) -> bool:
    """Whether this is None, NaN, or pandas' NA or NaT."""
    return value is None or type(value).__name__ == "NAType" or (value != value) is True


def _words(items: list | tuple) -> str:
    if not all(isinstance(item, str) for item in items):
        return NotText(items, "a list of something other than words")
    if not all(items):
        return NotText(items, "a list with an empty word")
    return WordList(items) if "".join(items).strip() else ""
