"""Pairs and lists of texts, from a file or from memory."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from os import PathLike
from typing import Any

from lclr_torch.data.columns import (
    LINES_BEFORE_HEADER,
    LIST_ROLES,
    PAIR_ROLES,
    Layout,
    find_layout,
    header_key,
)
from lclr_torch.data.labels import UnknownLabel, read_labels
from lclr_torch.data.rows import Pair, Row, Stream
from lclr_torch.data.tables import Line, Table, read_table, table_of_objects
from lclr_torch.errors import LCLRError

_ROWS_TO_TELL_A_HEADER = 10_000


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """What a file cannot say for itself.

    Attributes:
        encoding: needed only for a legacy code page.
        columns: the header names of a, b and, if there is one, the label.
        positive_label: the label that means yes.
        trust_numbers: whether 1 means yes when `positive_label` does not say.
        usual_columns: as `columns`, but a file may lack them.
        needs_b: False lets a row have no second text.
    """

    encoding: str | None = None
    columns: Sequence[str] | None = None
    positive_label: str | None = None
    trust_numbers: bool = True
    usual_columns: Sequence[str] | None = None
    needs_b: bool = True


DEFAULTS = ReadOptions()


def read_pairs(source: Any, options: ReadOptions = DEFAULTS) -> list[Row]:
    """Rows from a path, a DataFrame, or an iterable of dicts or of (a, b) or (a, b, label)."""
    return list(stream_pairs(source, options))


def stream_pairs(source: Any, options: ReadOptions = DEFAULTS) -> Iterable[Row]:
    """As `read_pairs`, but a text file is read again for each pass over its rows."""
    table = read_table(source, encoding=options.encoding) if is_path(source) else _in_memory(source)
    layout = _pair_layout(table, options, by_position=not (is_path(source) or table.keyed))
    meanings = _label_meanings(table, layout, options)

    def rows() -> Iterator[Row]:
        for position, line in enumerate(layout.body, start=1):
            pair = Pair(layout.cell(line, "a"), layout.cell(line, "b"))
            if not pair.a or (options.needs_b and not pair.b):
                raise LCLRError(
                    f"{table.where(line)}: text {'b' if pair.a else 'a'} is empty or missing; "
                    "expected two texts separated by a tab, comma or semicolon"
                )
            name = layout.cell(line, "id") or str(position)
            if isinstance(label := meanings[layout.cell(line, "label")], bool):
                yield Row(pair, label, name, table.where(line))
            else:
                why = label if "label" in layout.columns else ""
                yield Row(pair, None, name, table.where(line), why)

    if is_path(source) and not layout.headed:
        _refuse_unknown_header(Stream(rows))
    return Stream(rows)


def stream_texts(source: Any, options: ReadOptions = DEFAULTS) -> Iterable[Row]:
    """Rows from strings, or from a file with a text on each line or a table of ids and texts.

    A row's id is empty unless the table gives it.
    """
    if not is_path(source):
        texts = list(source)
        for text in texts:
            if not isinstance(text, str):
                raise LCLRError(f"expected a list of texts, got an item {text!r}")
        return [Row(text, origin=f"text {k}") for k, text in enumerate(texts, start=1)]
    table = read_table(source, encoding=options.encoding, commas=False)
    layout = find_layout(table, LIST_ROLES, required=["text"], unheaded=[["text"], ["id", "text"]])
    if "id" in layout.columns and not layout.headed:
        for line in layout.body:
            if not re.search(r"\d", line.cells[0]):
                raise LCLRError(
                    f"{table.where(line)}: is {line.cells[0]!r} an id or a text? Head the columns "
                    "id and text, or give one text on each line of a .txt file"
                )
    return Stream(
        lambda: (
            Row(layout.cell(line, "text"), None, layout.cell(line, "id"), table.where(line))
            for line in layout.body
        )
    )


def read_texts(source: Any, options: ReadOptions = DEFAULTS) -> list[Row]:
    return list(stream_texts(source, options))


def is_path(source: Any) -> bool:
    return isinstance(source, str | PathLike)


def is_frame(source: Any) -> bool:
    return hasattr(source, "columns") and hasattr(source, "to_dict")


def _in_memory(source: Any) -> Table:
    if is_frame(source):
        frame = source.astype(object).where(source.notna(), None)
        named = any(isinstance(column, str) for column in frame.columns)
        source = frame.to_dict("records") if named else frame.to_numpy()
    items = [_plain_item(item) for item in source]
    table = table_of_objects("the data", list(enumerate(items, start=1)))
    filled = {line.number for line in list(table.lines)[table.keyed :]}
    if blank := set(range(1, len(items) + 1)) - filled:
        raise LCLRError(f"the data, line {min(blank)}: both texts are empty")
    return table


def _plain_item(item: Any) -> dict | list:
    if isinstance(item, str) or not isinstance(item, Iterable):
        raise LCLRError(f"expected a list of pairs such as [(a, b)], got an item {item!r}")
    return dict(item) if isinstance(item, Mapping) else list(item)


def _pair_layout(table: Table, options: ReadOptions, *, by_position: bool) -> Layout:
    roles: dict[str, Sequence[str]] = {} if by_position else dict(PAIR_ROLES)
    if not by_position:
        for role, name in zip(("a", "b", "label"), options.usual_columns or (), strict=False):
            roles[role] = [header_key(name), *roles[role]]
    if names := options.columns:
        if len(names) not in (2, 3):
            raise LCLRError(f"columns names a, b and optionally the label, got {list(names)}")
        present = {
            header_key(cell) for line in table.opening(LINES_BEFORE_HEADER) for cell in line.cells
        }
        for role, name in zip(("a", "b", "label"), names, strict=False):
            if header_key(name) not in present:
                raise LCLRError(f"{table.name} has no column {name!r}")
            roles[role] = [header_key(name)]
    layout = find_layout(table, roles, required="ab", unheaded=[["a", "b"], ["a", "b", "label"]])
    if table.keyed and not layout.headed:
        raise _unknown_header(table.name, table.opening(1)[0].cells)
    return layout


def _label_meanings(table: Table, layout: Layout, options: ReadOptions) -> dict[str, bool | str]:
    first_lines: dict[str, Line] = {}
    for line in layout.body:
        first_lines.setdefault(layout.cell(line, "label"), line)
    try:
        meanings = read_labels(
            list(first_lines), positive=options.positive_label, trust_numbers=options.trust_numbers
        )
    except UnknownLabel as error:
        line = list(first_lines.values())[error.position]
        if not layout.headed and error.position == 0:
            raise _unknown_header(table.where(line), line.cells) from None
        raise LCLRError(f"{table.where(line)}: {error}") from None
    return dict(zip(first_lines, meanings, strict=True))


def _refuse_unknown_header(rows: Iterable[Row]) -> None:
    """A first cell in Latin letters, over a column that has none, is an unknown header."""
    first, *below = islice(rows, _ROWS_TO_TELL_A_HEADER)
    for side, cell in enumerate(first.x):
        if len(below) > 1 and _is_latin(cell) and not any(_is_latin(r.x[side]) for r in below):
            raise _unknown_header(first.origin, first.x)


def _is_latin(text: str) -> bool:
    return any(unicodedata.name(character, "").startswith("LATIN") for character in text[:20])


def _unknown_header(where: str, cells: Sequence[str]) -> LCLRError:
    return LCLRError(
        f"{where}: {list(cells)} looks like a header, but does not say which columns are a, b and "
        "label. Head them so, or name them: data.columns=[A,B] for train, --columns A B for the "
        "other commands"
    )
