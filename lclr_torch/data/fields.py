"""Tables whose rows have fields of their own, with values of any type.

JSON, Parquet and DataFrames keep the types. In a table of text, a column holds numbers, lists or
dicts if most of its cells spell them.
"""

import json
import re
from ast import literal_eval
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from lclr_torch.data.cells import is_missing
from lclr_torch.data.roles import Columns, Roles, by_header, column_named, is_row_number
from lclr_torch.data.tables import Line, Table
from lclr_torch.errors import LCLRError

ROLES = "x", "label", "gold", "id", "group"

Names = Mapping[str, str]  # the field of each role that has another name; empty if it has none

_SCALAR = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?|(?i:true|false)")
_CODE = re.compile(r"0[0-9]+")


@dataclass(frozen=True)
class Fields:
    """A table's rows, with its fields' roles.

    Attributes:
        inputs: the column of each field that has no role.
        spelt: the columns of a table of text whose cells spell other values.
    """

    roles: Roles
    inputs: Mapping[str, int]
    spelt: set[int] = field(default_factory=set)

    def x(self, line: Line) -> Any:
        """The field x or, if there is none, a dict of the fields that have no role."""
        if "x" not in self.roles.columns:
            return {name: self._at(line, column) for name, column in self.inputs.items()}
        if (x := self._at(line, self.roles.columns["x"])) is None:
            raise LCLRError(f"{self.roles.table.where(line)}: expected a value for the field x")
        return x

    def value(self, line: Line, role: str) -> Any:
        """None if the row has none. Where types are kept, an empty text is a value."""
        value = self._at(line, self.roles.columns[role]) if role in self.roles.columns else None
        return None if is_missing(value) or (not self.roles.table.keys and value == "") else value

    def gold(self, line: Line) -> Any:
        """A dict is often kept as text even where types are, as in a DataFrame from a CSV file."""
        if isinstance(gold := self.value(line, "gold"), str):
            with suppress(ValueError):
                return _spelt_by(gold) if gold.startswith("{") else gold or None
        is_blank = isinstance(gold, Mapping) and all(part is None for part in gold.values())
        return None if is_blank else gold

    def _at(self, line: Line, column: int) -> Any:
        cell = line.at(column)
        if column not in self.spelt:
            return cell
        try:
            return _spelt_by(cell) if cell else None
        except ValueError:
            raise LCLRError(
                f"{self.roles.table.where(line)}: most cells of {self.roles.header[column]!r} are "
                f"numbers, lists or dicts, and {cell!r:.60} is none of them. Mend it or, if they "
                "are all texts, save the rows as JSON Lines"
            ) from None


def fields_of(table: Table, names: Names, wanted: Sequence[str] = ()) -> Fields:
    """Of a table that was read with its types, if its format has any.

    Args:
        wanted: the keys of x, in their order, if it is a dict. By default it has every free field.
    """
    if table.keys:
        lines = [Line(*record) for record in table.records]
        roles = Roles(table, role_columns(table.keys, names), lines, table.keys)
    elif found := by_header(table, partial(_header, names)):
        roles = replace(found, body=(lines := list(found.body)))
    else:
        raise LCLRError(f"{table.name}: expected a header, or rows that are objects with fields")
    if not lines:
        raise LCLRError(f"{table.name} has a header but no rows")
    inputs = {} if "x" in roles.columns else _inputs(roles, names, wanted)
    columns, gold = () if table.keys else range(len(roles.header)), roles.columns.get("gold")
    return Fields(roles, inputs, {k for k in columns if _is_spelt(lines, k, is_gold=k == gold)})


def role_columns(header: Sequence[str], names: Names) -> Columns:
    columns: Columns = {}
    for role, name in [*names.items(), *((role, role) for role in ROLES if role not in names)]:
        column = column_named(header, name) if name else None
        if column is not None and (role in names or column not in columns.values()):
            columns[role] = column
    return columns


def _header(names: Names, cells: Sequence[str], below: Sequence[str]) -> Columns | None:
    is_title = sum(map(bool, cells)) == 1 < len(below) and not role_columns(cells, names)
    return None if is_title else role_columns(cells, names)


def _inputs(roles: Roles, names: Names, wanted: Sequence[str]) -> dict[str, int]:
    header, taken = list(roles.header), roles.columns.values()
    free = [name for k, name in enumerate(header) if k not in taken and not is_row_number(name)]
    if len(set(free)) < len(free):
        [(name, _)] = Counter(free).most_common(1)
        raise LCLRError(f"{roles.table.name}: two columns are named {name!r}; rename one")
    inputs = {}
    for name in [names["x"]] if names.get("x") else wanted or free or ["x"]:
        if (column := column_named(header, name)) is None:
            raise LCLRError(f"{roles.table.name} has no field {name!r} for the input: {header}")
        inputs[name] = column
    return inputs


def _is_spelt(lines: Iterable[Line], column: int, *, is_gold: bool) -> bool:
    """Whether most of its cells spell values, so that any others are slips.

    Numbers stand beside texts in a column of codes such as `007`, and in gold such as `3` or `3,4`.
    """
    cells = [cell for line in lines for cell in line.cells[column : column + 1] if cell]
    values = []
    for cell in cells:
        with suppress(ValueError):
            values.append(_spelt_by(cell))
    if len(values) < len(cells) and (is_gold or any(map(_CODE.fullmatch, cells))):
        values = [value for value in values if isinstance(value, list | dict)]
    return 2 * len(values) > len(cells)


def _spelt_by(cell: str) -> Any:
    """As JSON spells it, or as Python does. A text such as `007` or `NaN` spells nothing."""
    if _SCALAR.fullmatch(cell):
        return json.loads(cell.lower())
    for parse in (json.loads, literal_eval) if cell.startswith(("[", "{")) else ():
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return parse(cell)
    raise ValueError(cell)
