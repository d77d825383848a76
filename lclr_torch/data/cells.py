"""A value from JSON, Parquet, a spreadsheet or memory, as a cell of a table.

A value that is no text is marked rather than refused, because a spare column may hold anything.
"""

from collections.abc import Mapping
from datetime import date, time
from numbers import Number
from typing import Any, Self
from uuid import UUID

from lclr_torch.pairs.text.letters import tidy
from lclr_torch.pairs.text.parses import Tokenised

_SHOWN = 40  # characters


class NotText(str):
    """A value that is refused where a text is expected.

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
        cell.kind, cell.scalar = f"{kind} ({cell[:_SHOWN]})" if scalar else kind, scalar
        cell.value = value
        return cell


def cell_of(value: Any) -> str:
    """A missing value is empty, a whole number is its digits, and a list of texts is words."""
    if type(value) is str or isinstance(value, Tokenised | NotText):
        return value
    if hasattr(value, "tolist"):  # NumPy's and PyTorch's arrays and scalars
        value = value.tolist()
    if isinstance(value, str):
        return value[:]
    if isinstance(value, list | tuple):
        return _words(value)
    if value is None or type(value).__name__ == "NAType" or (value != value) is True:
        return ""
    if type(value) is int:
        return str(value)
    if isinstance(value, Number | date | time | UUID):
        return NotText(value, f"a {type(value).__name__}", scalar=True)
    kind = "an object" if isinstance(value, Mapping) else f"of type {type(value).__name__}"
    return NotText(value, kind)


def group_of(cell: str) -> str:
    """A group may be any value, such as a list of a document's number and a page's."""
    return str(cell.value if isinstance(cell, NotText) else cell)


def _words(items: list | tuple) -> str:
    if not all(isinstance(item, str) for item in items):
        return NotText(items, "a list of something other than words")
    if not all(items):
        return NotText(items, "a list with an empty word")
    return Tokenised([tidy(word) or word for word in items]) if "".join(items).strip() else ""
