"""Pairs and lists of texts, from a file or from memory."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any

from lclr_torch.data.cells import NotText, cell_of
from lclr_torch.data.records import Records
from lclr_torch.data.rows import Pair, Row, Stream
from lclr_torch.data.sources import is_frame, is_path, items_of
from lclr_torch.data.tables import Line, Table, read_table, table_of_records
from lclr_torch.errors import LCLRError
from lclr_torch.learning.labels.kind import LabelCells, LabelKind, UnknownLabel, Withheld
from lclr_torch.learning.labels.yes_no import YES_NO
from lclr_torch.learning.labels.yes_no_words import are_labels, is_label
from lclr_torch.pairs.files.columns import LINES_BEFORE_HEADER, Layout, find_layout
from lclr_torch.pairs.files.headers import (
    HOW_TO_NAME,
    ID,
    LABEL,
    ListHeader,
    PairHeader,
    header_key,
)
from lclr_torch.pairs.files.unknown_headers import looks_like_header, unknown_header

_LINKS_OR_SCORES = re.compile(r"(?:[-+]?[0-9][-+0-9.,:?pPeE]*+\s*+)*+")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """What a file cannot say for itself.

    Attributes:
        label_kind: what the labels are.
        encoding: needed only for a legacy code page.
        columns: the header names of a, b and, if there is one, the label.
        positive_label: the label that means yes.
        trust_numbers: whether 1 means yes when `positive_label` does not say.
        usual_columns: as `columns`, but a file may lack them.
        needs_b: False lets a row have no second text.
        reads_labels: False leaves every row unlabelled, whatever the file has.
    """

    label_kind: LabelKind = YES_NO
    encoding: str | None = None
    columns: Sequence[str] | None = None
    positive_label: str | None = None
    trust_numbers: bool = True
    usual_columns: Sequence[str] | None = None
    needs_b: bool = True
    reads_labels: bool = True

    def labels(self, source: str, texts: Sequence[str]) -> list[Any]:
        """What these distinct cells of a label column mean."""
        cells = LabelCells(source, texts, self.positive_label, self.trust_numbers)
        return self.label_kind.read(cells)


DEFAULTS = ReadOptions()


def read_pairs(source: Any, options: ReadOptions = DEFAULTS) -> list[Row]:
    """Rows from a path, a DataFrame, or an iterable of dicts or of (a, b) or (a, b, label)."""
    return list(stream_pairs(source, options))


def stream_pairs(
    source: Any, options: ReadOptions = DEFAULTS, *, lines: Iterable[str] | None = None
) -> Iterable[Row]:
    """As `read_pairs`, but a text file is read again for each pass over its rows."""
    table = _file_of_pairs(source, options, lines) if is_path(source) else _in_memory(source)
    header = pair_header(table, options) if table.keyed or is_path(source) else None
    layout = find_layout(table, header, unheaded=[["a", "b"], ["a", "b", "label"]])
    if not layout.columns:
        raise unknown_header(table.name, table.opening(1)[0].cells)
    meanings = _label_meanings(layout, options)

    def rows() -> Iterator[Row]:
        for position, line in enumerate(layout.body, start=1):
            pair, where = Pair(layout.text(line, "a"), layout.text(line, "b")), table.where(line)
            if not pair.a or (options.needs_b and not pair.b):
                raise LCLRError(
                    f"{where}: text {'b' if pair.a else 'a'} is empty or missing; "
                    "expected two texts separated by a tab, comma or semicolon"
                )
            name = layout.cell(line, "id") or str(position)
            label, group = meanings[layout.cell(line, "label")], layout.group(line)
            yield labelled_row(pair, label, name, where, group)

    if layout.may_start_with_header and looks_like_header(row.x for row in rows()):
        raise unknown_header(table.where(first := table.opening(1)[0]), first.cells)
    return Stream(rows)


def check_spare_cells(rows: Iterable[tuple[str, Sequence[str]]], options: ReadOptions) -> None:
    """With no header, a third text means that the first two may not be the pair.

    Args:
        rows: where each row is, and its cells after the pair.
    """
    places: dict[str, str] = {}
    for where, cells in rows:
        for cell in cells:
            is_text = not (isinstance(cell, NotText) or _LINKS_OR_SCORES.fullmatch(cell))
            if is_text and not is_label(cell):
                places.setdefault(cell, where)
    try:
        options.labels("the third column", list(places))
    except UnknownLabel as error:
        cell, where = list(places.items())[error.position]
        raise LCLRError(
            f"{where}: {cell!r:.60} follows the two texts, and is neither links nor a label. If "
            "the first column is an id, remove it, or head the columns id, a and b"
        ) from None


def labelled_row(x: Any, label: Any, name: str, origin: str, group: str) -> Row:
    if isinstance(label, Withheld):
        return Row(x, None, name, origin, withheld=label, group=group)
    return Row(x, label, name, origin, group=group)


def stream_texts(source: Any, options: ReadOptions = DEFAULTS) -> Iterable[Row]:
    """Rows from strings, or from a file with a text on each line or a table of ids and texts.

    A row's id is empty unless the table gives it.
    """
    if is_path(source):
        table = read_table(source, encoding=options.encoding, commas=False)
    elif is_frame(source):
        table = _in_memory(source)
    else:
        items = items_of(source, "a list of texts, a DataFrame or a path")
        return [_listed_text(item, f"text {k}") for k, item in enumerate(items, start=1)]
    header = ListHeader() if table.keyed or is_path(source) else None
    layout = find_layout(table, header, unheaded=[["text"], ["id", "text"]])
    rows = Stream(
        lambda: (
            Row(layout.text(line, "text"), None, layout.cell(line, "id"), table.where(line))
            for line in layout.body
        )
    )
    if "id" in layout.columns and not layout.header:
        for line in layout.body:
            if not re.search(r"\d", line.cells[0]):
                raise LCLRError(
                    f"{table.where(line)}: is {line.cells[0]!r} an id or a text? Head the columns "
                    "id and text, or give one text on each line of a .txt file"
                )
    suspect = layout.may_start_with_header and looks_like_header([row.x] for row in rows)
    if suspect or not layout.columns:
        raise LCLRError(
            f"{table.where(first := table.opening(1)[0])}: {first.cells} looks like a header, but "
            "does not say which column holds the texts. Head that column text"
        )
    return rows


def read_texts(source: Any, options: ReadOptions = DEFAULTS) -> list[Row]:
    return list(stream_texts(source, options))


def _listed_text(item: Any, origin: str) -> Row:
    text = cell_of(item)
    if not isinstance(item, str) and (isinstance(text, NotText) or not hasattr(item, "__len__")):
        raise LCLRError(f"expected a list of texts, got an item {item!r}")
    return Row(text, origin=origin)


def _file_of_pairs(path: Any, options: ReadOptions, lines: Iterable[str] | None) -> Table:
    table = read_table(path, encoding=options.encoding, lines=lines)
    opening = [line.cells for line in table.opening(4)]
    if table.unit == "item" and not table.keyed and sum(map(len, opening)) == len(opening) < 4:
        return Table(table.name, [(1, [cell for [cell] in opening])])  # JSON Lines, of one line
    return table


def _in_memory(source: Any) -> Table:
    header = []
    if is_frame(source):
        if any(isinstance(column, str) for column in source.columns):
            header = [(1, list(map(str, source.columns)))]
        source = source.astype(object).where(source.notna(), None).to_numpy()
    given = items_of(source, "a list of pairs, a DataFrame or a path")
    items = list(enumerate(map(_plain_item, given), start=1))
    table = table_of_records("the data", Records(items))
    if header:
        table = Table(table.name, [*header, *table.records], keyed=True)
    filled = {line.number for line in list(table.lines)[table.keyed :]}
    if blank := set(range(1, len(items) + 1)) - filled:
        raise LCLRError(f"the data, line {min(blank)}: the row is empty")
    return table


def _plain_item(item: Any) -> dict | list:
    if isinstance(item, Mapping):
        return dict(item)
    if isinstance(item, Set):
        raise LCLRError(f"a set has no order, so give each pair as (a, b); got {item!r:.60}")
    return list(items_of(item, "each item in a list of pairs such as [(a, b)] to be a pair"))


def pair_header(table: Table, options: ReadOptions) -> PairHeader:
    if names := options.columns:
        if len(names) not in (2, 3):
            raise LCLRError(f"columns names a, b and optionally the label, got {list(names)}")
        present = {
            header_key(cell) for line in table.opening(LINES_BEFORE_HEADER) for cell in line.cells
        }
        for name in names:
            if header_key(name) not in present:
                raise LCLRError(f"{table.name} has no column {name!r}")
    keys = list(map(header_key, names or options.usual_columns or ()))
    labels = keys[2:] if names and keys[2:] else [*keys[2:], *options.label_kind.columns, *LABEL]
    known = [(keys[0], keys[1])] if keys else []
    return PairHeader({"label": labels, "id": ID}, known, only_known=bool(names))


def _label_meanings(layout: Layout, options: ReadOptions) -> dict[str, Any]:
    """For each label as it is written, what it means, or else why it means nothing."""
    if not options.reads_labels:
        if not layout.header:
            check_spare_cells(((layout.table.where(n), n.cells[2:]) for n in layout.body), options)
        return defaultdict(lambda: None)
    if "label" not in layout.columns:
        named = options.columns or options.usual_columns
        return {"": Withheld("" if named else _unnamed_labels(layout))}
    first_lines: dict[str, Line] = {}
    counts = Counter[str]()
    for line in layout.body:
        first_lines.setdefault(cell := layout.cell(line, "label"), line)
        counts[cell] += 1
    try:
        if layout.may_start_with_header and options.label_kind.takes_any_text:
            _check_first_label_recurs(counts)
        labels = options.labels(layout.table.name, list(first_lines))
    except UnknownLabel as error:
        line = list(first_lines.values())[error.position]
        if layout.may_start_with_header and error.position == 0:
            as_header = unknown_header(layout.table.where(line), line.cells)
            raise LCLRError(f"{as_header}. If it is a row: {error}") from None
        raise LCLRError(f"{layout.table.where(line)}: {error}") from None
    return dict(zip(first_lines, labels, strict=True))


def _check_first_label_recurs(counts: Counter[str]) -> None:
    """Where classes recur, a word that stands only in the first row is the name of a column."""
    first = next(iter(counts))
    if first[:1].isalpha() and counts[first] == 1 and counts.total() > 2 * len(counts):
        raise UnknownLabel(0, f"no other row has the class {first!r}, so add a header")


def _unnamed_labels(layout: Layout) -> str:
    """Unlabelled pairs may be taken for true ones, so a column of yes and no is not ignored."""
    for column, name in enumerate(layout.header):
        cells = (line.cells[column] for line in layout.body if column < len(line.cells))
        if name and column not in layout.columns.values() and are_labels(cells):
            return f"is {name!r} the label? Name the columns, with it or without: {HOW_TO_NAME}"
    return ""
