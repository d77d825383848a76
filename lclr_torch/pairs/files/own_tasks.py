"""Whether a table for a task of one's own holds pairs of texts, or fields of its own."""

from collections.abc import Callable
from itertools import islice
from typing import Any

from lclr_torch.data.fields import fields_of, role_columns
from lclr_torch.data.roles import Roles
from lclr_torch.data.tables import Table
from lclr_torch.errors import LCLRError
from lclr_torch.learning.task import Task, overrides
from lclr_torch.pairs.files.pairs import pair_roles
from lclr_torch.runs.reading import Reader

_SNIFFED_LINES = 200


def roles_if_pairs(
    task: Task, source: Any, reader: Reader, typed: Callable[[], Table]
) -> Roles | None:
    """Those of a table that a built-in task would read, unless its rows have more than texts.

    Args:
        typed: gives the source as `Reader.table` reads it.
    """
    if reader.columns:
        return pair_roles(source, reader, task.label_kind)
    if reader.fields:
        return None
    try:
        roles = pair_roles(source, reader, task.label_kind)
    except LCLRError:  # reading it as fields says what is wrong with it, if anything is
        return None
    named = role_columns(roles.header or roles.table.opening(1)[0].cells, {})
    if not roles.header:
        return None if named.keys() & {"x", "label", "gold"} else roles
    wants_gold = overrides(task, "gold_parts") or task.label_kind.role == "gold"
    is_gold_the_label = named.get("gold") == roles.columns.get("label") and not wants_gold
    if "x" in named or ("gold" in named and not is_gold_the_label):
        return None
    return roles if reader.usual_columns or _holds_texts(roles, typed) else None


def _holds_texts(roles: Roles, typed: Callable[[], Table]) -> bool:
    """Under the names a and b, even digits are texts in a table that has no types."""
    try:
        fields = fields_of(table := typed(), {})
    except LCLRError:  # a format that only pairs have
        return True
    names = [roles.header[roles.columns[side]] for side in "ab"]
    lines = list(islice(fields.roles.body, _SNIFFED_LINES))
    values = [fields.x(line).get(name) for line in lines for name in names]
    texts = (str, int, float) if names == ["a", "b"] and not table.keys else str
    return all(value is None or isinstance(value, texts) for value in values) and not any(
        isinstance(fields.gold(line), dict) for line in lines
    )
