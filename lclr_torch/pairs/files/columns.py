"""Which cells of a table hold the texts, the label and the id."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

from lclr_torch.data.cells import NotText, group_of
from lclr_torch.data.rows import Stream
from lclr_torch.data.tables import Line, Table
from lclr_torch.errors import LCLRError
from lclr_torch.pairs.files.bars import BARS, cells_have_bars
from lclr_torch.pairs.files.headers import Columns, ListHeader, PairHeader

log = logging.getLogger(__name__)

LINES_BEFORE_HEADER = 10


@dataclass(frozen=True)
class Layout:
    table: Table
    columns: Columns
    body: Iterable[Line]
    header: Sequence[str] = ()
    may_start_with_header: bool = False  # one whose names we do not know

    def cell(self, line: Line, role: str) -> str:
        """A label or an id, which may also be a number or a truth value."""
        cell = self._at(line, role)
        if isinstance(cell, NotText) and not cell.scalar:
            raise LCLRError(f"{self.table.where(line)}: the {role} is {cell.kind}")
        return str(cell)

    def text(self, line: Line, role: str) -> str:
        cell = self._at(line, role)
        if isinstance(cell, NotText):
            raise LCLRError(
                f"{self.table.where(line)}: {'the text' if role == 'text' else f'text {role}'} is "
                f"{cell.kind}; expected a string, or a list of words"
            )
        return cell

    def group(self, line: Line) -> str:
        return group_of(self._at(line, "group"))

    def _at(self, line: Line, role: str) -> str:
        column = self.columns.get(role, len(line.cells))
        return line.cells[column] if column < len(line.cells) else ""


def find_layout(
    table: Table, header: PairHeader | ListHeader | None, *, unheaded: Sequence[Sequence[str]]
) -> Layout:
    """Place each role by the header if there is one, and else by the number of columns.

    A table that is certain to have a header, but not one that we know, gets no columns.

    Args:
        header: None if no line can be one.
        unheaded: the roles of a file with no header, for each number of columns allowed.
    """
    if header and (layout := _headed(table, header)):
        if not _width(table, layout.body, len(layout.header), "the header has"):
            raise LCLRError(f"{table.name} has a header but no rows")
        return layout
    if table.keyed:
        [names] = table.opening(1)
        only = {unheaded[0][0]: 0} if len(names.cells) == len(unheaded[0]) == 1 else {}
        return Layout(table, only, Stream(partial(_below, table, 0, names)), names.cells)
    if header and cells_have_bars(line.cells for line in table.lines):
        raise LCLRError(
            f"{table.name}: does {BARS} separate the columns, or is it part of the texts? Use it "
            "alone, in a .txt file with no tabs, or give the table a header"
        )
    width = _width(table, table.lines, max(map(len, unheaded)), "a file with no known header has")
    order = next(order for order in unheaded if len(order) >= width)
    columns = {role: column for column, role in enumerate(order)}
    return Layout(table, columns, table.lines, may_start_with_header=header is not None)


def _headed(table: Table, header: PairHeader | ListHeader) -> Layout | None:
    opening = table.opening(LINES_BEFORE_HEADER + 1)
    for position, line in enumerate(opening[: 1 if table.keyed else LINES_BEFORE_HEADER]):
        below = opening[position + 1].cells if opening[position + 1 :] else []
        try:
            columns = header.columns(line.cells, ["?"] * len(line.cells) if table.keyed else below)
        except LCLRError as error:
            raise LCLRError(f"{table.where(line)}: {error}") from None
        if columns is not None:
            if (
                position
                and len(line.cells) == 1
                and line.number == opening[position - 1].number + 1
            ):
                raise LCLRError(
                    f"{table.where(line)}: is {line.cells[0]!r} a header under a title, or a text? "
                    "Make the first line text"
                )
            _announce(table, opening[:position], line, columns)
            return Layout(
                table, columns, Stream(partial(_below, table, position, line)), line.cells
            )
        if sum(map(bool, line.cells)) > 1:  # no title, so the header cannot come later
            break
    return None


def _announce(table: Table, titles: Sequence[Line], header: Line, columns: Columns) -> None:
    for title in titles:
        log.info("%s: read as a title above the header", table.where(title))
    roles = ", ".join(f"{role} = {header.cells[column]!r}" for role, column in columns.items())
    if not table.keyed:
        log.info("%s: read as the header (%s)", table.where(header), roles)
    elif len(columns) < len(header.cells):
        log.info("%s: read with %s", table.name, roles)


def _below(table: Table, position: int, header: Line) -> Iterator[Line]:
    """Files that were joined end to end have their header again."""
    lines = islice(table.lines, position + 1, None)
    if table.keyed or len(header.cells) == 1:
        return lines
    return (line for line in lines if line.cells != header.cells)


def _width(table: Table, lines: Iterable[Line], most: int, rule: str) -> int:
    width = 0
    for line in lines:
        width = max(width, len(line.cells))
        if width > most:
            raise LCLRError(
                f"{table.where(line)}: {len(line.cells)} columns, but {rule} at most {most}. "
                "Quote a text that holds the delimiter, or head the columns with known names "
                "(a, b, label and id for pairs; id and text for lists)"
            )
    return width
