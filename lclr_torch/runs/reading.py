"""How a run turns what it is given into rows."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

from lclr_torch.data.fields import Names, fields_of, role_columns
from lclr_torch.data.formats import IN_MEMORY, read_table
from lclr_torch.data.roles import Label, Roles
from lclr_torch.data.rows import Row, naming
from lclr_torch.data.sources import is_frame, is_path, items_of
from lclr_torch.data.tables import Line, Table, table_of_items
from lclr_torch.data.text_files import File, path_of
from lclr_torch.errors import LCLRError
from lclr_torch.learning.labels.kind import BLANK, LabelCells, LabelKind, UnknownLabel, Withheld
from lclr_torch.learning.task import Task


@dataclass(frozen=True, kw_only=True)
class Reader:
    """Reads rows for a task over any type. Its fields are what a file cannot say for itself.

    Attributes:
        encoding: needed only for a legacy code page.
        columns: the header names of a pair's texts and, if there is one, of the label.
        positive_label: the label that means yes.
        usual_columns: as `columns`, but a file may lack them.
        fields: the value of `data.fields`.
        input_fields: the keys of x, if all training inputs are dicts with the same keys.
        input_roles: the roles whose names the task's inputs have as keys of their own. Such a key
            does not make a row of a dict that is given to be predicted.
    """

    name: ClassVar[str] = "rows"

    encoding: str | None = None
    columns: Sequence[str] | None = None
    positive_label: str | None = None
    usual_columns: Sequence[str] | None = None
    fields: Names = field(default_factory=dict)
    input_fields: Sequence[str] = ()
    input_roles: Sequence[str] = ()

    def rows(self, task: Task, source: Any, *, labelled: bool = False) -> Iterable[Row]:
        """The rows of a list, a DataFrame or a file. They may be gone through more than once.

        Args:
            labelled: whether an item of a list that is no dict is (x, label), and not x alone.
        """
        source, kind = self.opened(source), task.label_kind
        if isinstance(source, File) or is_frame(source):
            return self.rows_of_table(task, source)
        if not (items := list(items_of(source, "a list, a DataFrame or a path"))):
            raise LCLRError(f"{IN_MEMORY} is empty")
        if not self._are_rows(items, labelled=labelled):
            return [_listed(k, item, kind if labelled else None) for k, item in enumerate(items, 1)]
        numbered = list(enumerate(map(dict, items), start=1))
        return self.rows_with_fields(table_of_items(IN_MEMORY, numbered, "row"), kind)

    def rows_of_table(self, task: Task, source: File | Any) -> Iterable[Row]:
        """Of a file or a DataFrame."""
        return self.rows_with_fields(self.table(source), task.label_kind)

    def row_of(self, task: Task, *given: Any) -> Row:
        """The row that is given as one argument, or as an argument for each item of its x."""
        [row] = self.rows(task, [given[0] if len(given) == 1 else given])
        return replace(row, origin="the input")

    def opened(self, source: Any) -> File | Any:
        """A path becomes a `File` in this reader's encoding. Anything else stays as it is."""
        return File(path_of(source), self.encoding) if is_path(source) else source

    def table(self, source: File | Any) -> Table:
        """Of a file or a DataFrame, with the types that it keeps."""
        is_tabbed = isinstance(source, File) and source.suffix == ".tsv"
        return read_table(source, typed=True, commas=not is_tabbed)

    def check_fields(self, task: Task, rows: Sequence[Row]) -> None:
        """After a slip in a name, the field that was meant would be a part of x."""
        filled = {
            "label": task.label_kind.role != "label" or any(row.label is not None for row in rows),
            "gold": any(row.gold is not None for row in rows),
            "group": any(row.group for row in rows),
        }
        for role, name in self.fields.items():
            if name and not filled.get(role, True):
                others = (
                    f"; the others are {list(x)}" if isinstance(x := rows[0].x, Mapping) else ""
                )
                raise LCLRError(f"data.fields names {name!r}, and no row has that field{others}")

    def for_inputs_like(self, rows: Sequence[Row]) -> "Reader":
        """The reader whose inputs have the form of these rows', whatever else a table holds."""
        forms = {tuple(map(str, row.x)) if isinstance(row.x, Mapping) else () for row in rows}
        roles = list(role_columns(sorted(set().union(*forms)), self.fields))
        return replace(
            self, input_fields=[*forms.pop()] if len(forms) == 1 else [], input_roles=roles
        )

    def trained_on(self, rows: Sequence[Row]) -> "Reader":
        """The reader that a run keeps, if these are its training rows."""
        reader = self.for_inputs_like(rows)
        return replace(reader, encoding=None, columns=None, usual_columns=self.columns)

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

    def _are_rows(self, items: Sequence[Any], *, labelled: bool) -> bool:
        """Dicts in which no field has a role are inputs as they stand."""
        if not all(isinstance(item, Mapping) for item in items):
            return False
        keys = sorted({str(key) for item in items for key in item})
        return labelled or bool(role_columns(keys, self.fields).keys() - set(self.input_roles))

    def rows_with_fields(self, table: Table, kind: LabelKind) -> list[Row]:
        fields = fields_of(table, self.fields, self.input_fields)
        roles = fields.roles

        def as_it_is(line: Line) -> Label:
            label = fields.value(line, "label")
            return _label(BLANK if label is None else kind.label_of(label))

        label_of = as_it_is if kind.keeps_type else self.labels(roles, kind)
        if "label" not in roles.columns:
            why = (
                f"it needs a label or gold, and its fields are {list(roles.header)}. "
                "Give them their roles, as in data.fields={label:FIELD,gold:FIELD}"
            )
            return list(roles.rows(fields.x, lambda _: (None, why), fields.gold))
        return list(roles.rows(fields.x, label_of, fields.gold))


def _label(meaning: Any) -> Label:
    return (None, meaning) if isinstance(meaning, Withheld) else (meaning, "")


def _listed(position: int, item: Any, kind: LabelKind | None) -> Row:
    """The item is x or, if a kind of label is given, (x, label); under `labels=none`, (x, gold)."""
    row = Row(item, None, str(position), f"row {position}")
    if kind is None:
        return row
    with naming(row):
        if not isinstance(item, tuple | list) or len(item) < 2:
            raise LCLRError(
                f"expected (x, {kind.role}), got a {type(item).__name__}; or make each row a dict"
            )
        x = item[0] if len(item) == 2 else tuple(item[:-1])
        gold = item[-1] if kind.role == "gold" else None
        return replace(row, x=x, label=kind.label_of(item[-1]), gold=gold)
