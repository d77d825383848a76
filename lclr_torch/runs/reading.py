"""How a run turns what it is given into rows."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from lclr_torch.data.cells import is_missing
from lclr_torch.data.formats import IN_MEMORY, keeps_types, read_table
from lclr_torch.data.roles import Label, Roles, header_key
from lclr_torch.data.rows import Row, naming
from lclr_torch.data.sources import is_frame, is_path, items_of
from lclr_torch.data.tables import Line
from lclr_torch.data.text_files import File, path_of
from lclr_torch.errors import LCLRError
from lclr_torch.learning.labels.kind import BLANK, LabelCells, LabelKind, UnknownLabel, Withheld
from lclr_torch.learning.task import Task

_ROLES: Sequence[str] = "x", "label", "id", "group"


@dataclass(frozen=True, kw_only=True)
class Reader:
    """Reads rows for a task over any type. Its fields are what a file cannot say for itself.

    Attributes:
        encoding: needed only for a legacy code page.
        columns: the header names of the input's fields and, if there is one, of the label.
        positive_label: the label that means yes.
        usual_columns: as `columns`, but a file may lack them.
    """

    name: ClassVar[str] = "rows"

    encoding: str | None = None
    columns: Sequence[str] | None = None
    positive_label: str | None = None
    usual_columns: Sequence[str] | None = None

    def rows(self, task: Task, source: Any, *, labelled: bool = False) -> Iterable[Row]:
        """The rows of a list, a DataFrame or a file. They may be gone through more than once.

        Args:
            labelled: whether each item of a list is (x, label), and not x alone.
        """
        source = self.opened(source)
        if not (isinstance(source, File) or is_frame(source)):
            return _listed(source, task.label_kind if labelled else None)
        if roles := _with_field_x(source):
            return self._rows_with_x(roles, task.label_kind)
        return self.rows_without_x(task, source)

    def rows_without_x(self, task: Task, source: File | Any) -> Iterable[Row]:
        """The rows of a file or a DataFrame that has no field x, for a subclass to read."""
        name = source if isinstance(source, File) else IN_MEMORY
        raise LCLRError(f"{name}: expected JSON, Parquet or a DataFrame with the field x")

    def input_of(self, task: Task, *fields: Any) -> Any:
        """The x that is given as one argument, or as an argument for each of its fields."""
        return fields[0] if len(fields) == 1 else fields

    def opened(self, source: Any) -> File | Any:
        """A path becomes a `File` in this reader's encoding. Anything else stays as it is."""
        return File(path_of(source), self.encoding) if is_path(source) else source

    def labels(
        self,
        roles: Roles,
        kind: LabelKind,
        *,
        trust_numbers: bool = True,
        where: Callable[[Line], str] | None = None,
    ) -> Callable[[Line], Label]:
        """Read the whole column of labels, since what one cell means may depend on the others.

        Args:
            trust_numbers: whether 1 means yes when `positive_label` does not say.
            where: what goes before the message about a line's unknown label; by default its place.
        """
        first_lines: dict[str, Line] = {}
        for line in roles.body:
            first_lines.setdefault(roles.cell(line, "label"), line)
        cells = LabelCells(roles.table.name, list(first_lines), self.positive_label, trust_numbers)
        try:
            meanings = dict(zip(first_lines, map(_label, kind.read(cells)), strict=True))
        except UnknownLabel as error:
            line = first_lines[cells.texts[error.position]]
            raise LCLRError(f"{(where or roles.table.where)(line)}: {error}") from None
        return lambda line: meanings[roles.cell(line, "label")]

    def _rows_with_x(self, roles: Roles, kind: LabelKind) -> list[Row]:
        def x_of(line: Line) -> Any:
            if (x := roles.value(line, "x")) is None:
                raise LCLRError(f"{roles.table.where(line)}: expected a value for the field x")
            return x

        def answer_of(line: Line) -> Label:
            """An answer keeps its type."""
            answer = roles.value(line, "label") if "label" in roles.columns else None
            return _label(BLANK if is_missing(answer) else answer)

        return list(roles.rows(x_of, answer_of if kind.keeps_type else self.labels(roles, kind)))


def _with_field_x(source: File | Any) -> Roles | None:
    """The values stay as they are. As in any header, `Group` is `group`, unless there are both."""
    if not keeps_types(source) or "x" not in (table := read_table(source, typed=True)).keys:
        return None
    loosely = {header_key(key): column for column, key in enumerate(table.keys)}
    named = loosely | {key: column for column, key in enumerate(table.keys)}
    columns = {role: named[role] for role in _ROLES if role in named}
    if not (body := [Line(*record) for record in table.records]):
        raise LCLRError(f"{table.name} has a header but no rows")
    return Roles(table, columns, body, table.keys)


def _label(meaning: Any) -> Label:
    return (None, meaning) if isinstance(meaning, Withheld) else (meaning, "")


def _listed(source: Any, kind: LabelKind | None) -> list[Row]:
    """Each item is x or, if a kind of label is given, (x, label)."""
    rows = []
    for position, item in enumerate(items_of(source, "a list, a DataFrame or a path"), start=1):
        row = Row(item, None, str(position), f"row {position}")
        if kind is not None:
            with naming(row):
                if not isinstance(item, tuple | list) or len(item) < 2:
                    raise LCLRError(f"expected (x, label), got a {type(item).__name__}")
                x = item[0] if len(item) == 2 else tuple(item[:-1])
                row = replace(row, x=x, label=kind.label_of(item[-1]))
        rows.append(row)
    if not rows:
        raise LCLRError(f"{IN_MEMORY} is empty")
    return rows
