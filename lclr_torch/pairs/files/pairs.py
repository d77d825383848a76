"""Pairs of texts, with their labels."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from lclr_torch.data.roles import LINES_BEFORE_HEADER, Label, Roles, header_key
from lclr_torch.data.rows import Row
from lclr_torch.data.tables import Line, Table
from lclr_torch.errors import LCLRError
from lclr_torch.learning.labels.kind import LabelKind
from lclr_torch.learning.labels.yes_no_words import are_labels
from lclr_torch.pairs.files.formats import roles_of, table_of, text_of
from lclr_torch.pairs.files.headers import HOW_TO_NAME, ID, LABEL, PairHeader
from lclr_torch.pairs.files.unknown_headers import looks_like_header, unknown_header
from lclr_torch.pairs.pair import Pair
from lclr_torch.runs.reading import Reader

_ORDERS = (["a", "b"], ["a", "b", "label"])  # of the columns, where there is no header


def read_pairs(
    source: Any,
    reader: Reader,
    kind: LabelKind,
    *,
    trust_numbers: bool = True,
    needs_b: bool = True,
) -> Iterable[Row]:
    """Rows from a path, a DataFrame, or an iterable of dicts or of (a, b) or (a, b, label).

    Args:
        trust_numbers: whether 1 means yes when the reader's `positive_label` does not say.
        needs_b: False lets a row have no second text.
    """
    roles = pair_roles(source, reader, kind)
    return pair_rows(roles, _labels(roles, reader, kind, trust_numbers), needs_b=needs_b)


def pair_roles(source: Any, reader: Reader, kind: LabelKind) -> Roles:
    table = table_of(reader.opened(source))
    if table.unit == "item" and not table.keys:
        opening = [line.cells for line in table.opening(4)]
        if sum(map(len, opening)) == len(opening) < 4:  # JSON Lines, of one line
            table = Table(table.name, [(1, [cell for [cell] in opening])])
    if roles := roles_of(table, pair_header(table, reader, kind).columns, _ORDERS):
        return roles
    raise LCLRError(unknown_header(table.name, table.keys))


def pair_rows(
    roles: Roles,
    label_of: Callable[[Line], Label] = lambda _: (None, ""),
    *,
    needs_b: bool = True,
) -> Iterable[Row]:
    def pair_of(line: Line) -> Pair:
        a, b = text_of(roles, line, "a"), text_of(roles, line, "b")
        if not a or (needs_b and not b):
            side = "b" if a else "a"
            advice = "expected two texts separated by a tab, comma or semicolon"
            if roles.header:
                advice = f"fill in {roles.header[roles.columns[side]]!r}, or delete the row"
            raise LCLRError(f"{roles.table.where(line)}: text {side} is empty or missing; {advice}")
        return Pair(a, b)

    if roles.may_start_with_header and looks_like_header(map(pair_of, roles.body)):
        [first] = roles.table.opening(1)
        raise LCLRError(unknown_header(roles.table.where(first), first.cells))
    return roles.rows(pair_of, label_of)


def pair_header(table: Table, reader: Reader, kind: LabelKind) -> PairHeader:
    names = reader.columns or ()
    if names and (table.keys or not table.in_memory):
        if len(names) not in (2, 3):
            raise LCLRError(f"columns names a, b and optionally the label, got {list(names)}")
        opening = [cell for line in table.opening(LINES_BEFORE_HEADER) for cell in line.cells]
        present = set(map(header_key, table.keys or opening))
        for name in names:
            if header_key(name) not in present:
                raise LCLRError(f"{table.name} has no column {name!r}")
    keys = list(map(header_key, names or reader.usual_columns or ()))
    labels = keys[2:] if len(names) == 3 else [*keys[2:], *kind.columns, *LABEL]
    known = [(keys[0], keys[1])] if keys else []
    return PairHeader({"label": labels, "id": ID}, known, only_known=bool(names))


def _labels(
    roles: Roles, reader: Reader, kind: LabelKind, trust_numbers: bool
) -> Callable[[Line], Label]:
    if "label" not in roles.columns:
        why = "" if reader.columns or reader.usual_columns else _unnamed_labels(roles)
        return lambda _: (None, why)
    [first] = roles.table.opening(1)

    def where(line: Line) -> str:
        if roles.may_start_with_header and line.number == first.number:
            return f"{unknown_header(roles.table.where(line), line.cells)}. If it is a row"
        return roles.table.where(line)

    if roles.may_start_with_header and kind.takes_any_text and _first_label_is_a_name(roles):
        label = roles.cell(first, "label")
        raise LCLRError(f"{where(first)}: no other row has the class {label!r}, so add a header")
    return reader.labels(roles, kind, trust_numbers=trust_numbers, where=where)


def _first_label_is_a_name(roles: Roles) -> bool:
    """Where classes recur, a word that stands only in the first row is the name of a column."""
    labels = (roles.cell(line, "label") for line in roles.body)
    first = next(labels)
    if not first[:1].isalpha() or first in labels:
        return False
    counts = Counter(roles.cell(line, "label") for line in roles.body)
    return counts.total() > 2 * len(counts)


def _unnamed_labels(roles: Roles) -> str:
    """Unlabelled pairs may be taken for true ones, so a column of yes and no is not ignored."""
    for column, name in enumerate(roles.header):
        cells = (line.cells[column] for line in roles.body if column < len(line.cells))
        if name and column not in roles.columns.values() and are_labels(cells):
            return f"is {name!r} the label? Name the columns, with it or without: {HOW_TO_NAME}"
    return ""
