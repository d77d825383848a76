"""Rows for a task over any type."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from lclr_torch.data.labels import UnknownLabel, read_labels
from lclr_torch.data.readers import ReadOptions, is_frame
from lclr_torch.data.rows import Row
from lclr_torch.data.tables import read_objects
from lclr_torch.errors import LCLRError


def read_inputs(source: Iterable, *, labelled: bool) -> list[Row]:
    """Each item is x, or (x, label) if `labelled`."""
    rows = []
    for position, item in enumerate(source, start=1):
        row = Row(item, None, str(position), f"row {position}")
        if labelled:
            if not isinstance(item, tuple | list) or len(item) < 2 or item[-1] not in (0, 1, -1):
                raise LCLRError(f"{row.origin}: expected (x, label) with a bool, 0/1 or ±1 label")
            x = item[0] if len(item) == 2 else tuple(item[:-1])
            row = replace(row, x=x, label=bool(item[-1] == 1))
        rows.append(row)
    if not rows:
        raise LCLRError("the data is empty")
    return rows


def named_inputs(source: Any, options: ReadOptions) -> list[Row]:
    """From a DataFrame or JSON Lines with `x`, and perhaps `label` and `id`. Others give none."""
    if is_frame(source):
        name, items = "the data", list(enumerate(source.to_dict("records"), start=1))
    else:
        name, items = source, read_objects(source, encoding=options.encoding)
    if not any(isinstance(item, dict) and "x" in item for _, item in items):
        return []
    for number, item in items:
        if not isinstance(item, dict) or "x" not in item:
            raise LCLRError(f"{name}, line {number}: expected an object with the key x")
    cells = ["" if item.get("label") is None else str(item["label"]) for _, item in items]
    try:
        labels = read_labels(cells, positive=options.positive_label, trust_numbers=True)
    except UnknownLabel as error:
        raise LCLRError(f"{name}, line {items[error.position][0]}: {error}") from None
    rows: list[Row] = []
    for (number, item), label in zip(items, labels, strict=True):
        row = Row(item["x"], None, str(item.get("id", len(rows) + 1)), f"{name}, line {number}")
        known = isinstance(label, bool)
        rows.append(replace(row, label=bool(label)) if known else replace(row, withheld=str(label)))
    return rows
