"""Which column of a table has which role, and the one way from a table to rows."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from lclr_torch.data.cells import NotText, cell_of, value_of
from lclr_torch.data.rows import Row, Stream
from lclr_torch.data.tables import Line, Table
from lclr_torch.errors import LCLRError

log = logging.getLogger(__name__)

LINES_BEFORE_HEADER = 10
HOW_TO_QUOTE = "Quote a cell that holds the delimiter"
_IN_RECORDS = "a", "b", "text", "id", "label"  # the roles that a result repeats

Columns = dict[str, int]  # by role
Header = Callable[[Sequence[str], Sequence[str]], Columns | None]  # of a line and the one below it
Label = tuple[Any, str]  # a row's label, and if that is None, why


@dataclass(frozen=True)
class Roles:
    """A table whose columns have roles. Those of "id" and "group" are the same for every task.

    Attributes:
        body: the lines that hold rows.
        header: the names of the columns, if they have any.
    """

    table: Table
    columns: Columns
    body: Iterable[Line]
    header: Sequence[str] = ()

    @property
    def may_start_with_header(self) -> bool:
        """Whether the first line of the body could be a header whose names we do not know."""
        return not (self.header or self.table.in_memory)

    def value(self, line: Line, role: str) -> Any:
        return line.at(self.columns[role]) if role in self.columns else ""

    def cell(self, line: Line, role: str) -> str:
        """A label or an id, which may also be a number or a truth value."""
        cell = cell_of(self.value(line, role))
        if isinstance(cell, NotText) and not cell.scalar:
            raise LCLRError(f"{self.table.where(line)}: the {role} is {cell.kind}")
        return str(cell)

    def rows(
        self,
        input_of: Callable[[Line], Any],
        label_of: Callable[[Line], Label] = lambda _: (None, ""),
        gold_of: Callable[[Line], Any] = lambda _: None,
        *,
        numbered: bool = True,
    ) -> Stream[Row]:
        """A row for each line of the body. With `numbered`, its position stands in for an id."""

        has_ids, has_groups = "id" in self.columns, "group" in self.columns
        shown = [self.columns.get(role) for role in _IN_RECORDS]
        spare = {k: name or str(k + 1) for k, name in enumerate(self.header) if k not in shown}

        def rows() -> Iterator[Row]:
            for position, line in enumerate(self.body, start=1):
                x, (label, withheld) = input_of(line), label_of(line)
                name = self.cell(line, "id") if has_ids else ""
                if numbered and not name:
                    name = str(position)
                group = self._group(line) if has_groups else ""
                origin, gold = self.table.where(line), gold_of(line)
                others = tuple((heading, value_of(line.at(k))) for k, heading in spare.items())
                yield Row(x, label, name, origin, withheld, gold, group=group, spare=others)

        return Stream(rows)

    def _group(self, line: Line) -> str:
        """A group may be any value, such as a list of a document's number and a page's."""
        cell = cell_of(self.value(line, "group"))
        return str(cell.value if isinstance(cell, NotText) else cell)


def header_key(name: str) -> str:
    """Names are compared in lower case, and without spaces or punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


def column_named(header: Sequence[str], name: str) -> int | None:
    """As in any header, `Group` is `group`, unless there are both."""
    if name in header:
        return header.index(name)
    keys = list(map(header_key, header))
    return keys.index(key) if (key := header_key(name)) and key in keys else None


def is_row_number(name: str) -> bool:
    """Whether this is how pandas or R heads the column of its rows' numbers."""
    return bool(re.fullmatch(r"|unnamed0\d?|indexlevel0", header_key(name)))


def by_header(table: Table, header: Header, *, advice: str = HOW_TO_QUOTE) -> Roles | None:
    """None unless the table's keys, or a line under at most a title, are a known header.

    Args:
        advice: what to do about a line that has too many columns.
    """
    roles = _by_keys(table, header) if table.keys else _by_first_lines(table, header)
    if roles and not _width(table, roles.body, len(roles.header), "the header has", advice):
        raise LCLRError(f"{table.name} has a header but no rows")
    return roles


def by_width(table: Table, orders: Sequence[Sequence[str]], *, advice: str) -> Roles:
    """For a table with no header: the first of these orders of roles that is wide enough."""
    most = max(map(len, orders))
    width = _width(table, table.lines, most, "a file with no known header has", advice)
    order = next(order for order in orders if len(order) >= width)
    return Roles(table, {role: column for column, role in enumerate(order)}, table.lines)


def _by_keys(table: Table, header: Header) -> Roles | None:
    keys = [key.strip() for key in table.keys]
    # Keys are certain to be a header, so what stands below them is no evidence.
    if (columns := columns_in(header, keys, ["?"] * len(keys), table.name)) is None:
        return None
    if len(columns) < len(keys):
        log.info("%s: read with %s", table.name, _described(columns, keys))
    return Roles(table, columns, table.lines, keys)


def _by_first_lines(table: Table, header: Header) -> Roles | None:
    opening = [] if table.in_memory else table.opening(LINES_BEFORE_HEADER + 1)
    for position, line in enumerate(opening[:LINES_BEFORE_HEADER]):
        below = opening[position + 1].cells if position + 1 < len(opening) else []
        if (columns := columns_in(header, line.cells, below, table.where(line))) is not None:
            return _under(table, opening[:position], line, columns)
        if sum(map(bool, line.cells)) > 1:  # no title, so the header cannot come later
            break
    return None


def _under(table: Table, titles: Sequence[Line], header: Line, columns: Columns) -> Roles:
    is_single = len(header.cells) == 1
    if titles and is_single and header.number == titles[-1].number + 1:
        raise LCLRError(
            f"{table.where(header)}: is {header.cells[0]!r} a header under a title, or a text? "
            "Make the first line text"
        )
    for title in titles:
        log.info("%s: read as a title above the header", table.where(title))
    log.info("%s: read as the header (%s)", table.where(header), _described(columns, header.cells))

    def body() -> Iterator[Line]:
        """Files that were joined end to end have their header again."""
        lines = islice(table.lines, len(titles) + 1, None)
        return lines if is_single else (line for line in lines if line.cells != header.cells)

    return Roles(table, columns, Stream(body), header.cells)


def columns_in(
    header: Header, names: Sequence[str], below: Sequence[str], where: str
) -> Columns | None:
    """Ask `header`, and put `where` before any error."""
    try:
        return header(names, below)
    except LCLRError as error:
        raise LCLRError(f"{where}: {error}") from None


def _described(columns: Columns, names: Sequence[str]) -> str:
    return ", ".join(f"{role} = {names[column]!r}" for role, column in columns.items())


def _width(table: Table, lines: Iterable[Line], most: int, rule: str, advice: str) -> int:
    width = 0
    for line in lines:
        width = max(width, len(line.cells))
        if width > most:
            raise LCLRError(
                f"{table.where(line)}: {width} columns, but {rule} at most {most}. {advice}"
            )
    return width
