"""Rows for a task over any type."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from lclr_torch.data.cells import cell_of
from lclr_torch.data.labels import UnknownLabel, read_labels, warn_of_folding
from lclr_torch.data.readers import ReadOptions, is_frame
from lclr_torch.data.records import Records, read_records
from lclr_torch.data.rows import Row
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
    """From a DataFrame, JSON or Parquet with `x`, and perhaps `label` and `id`; else none."""
    if is_frame(source):
        name, records = "the data", Records(enumerate(source.to_dict("records"), start=1))
    else:
        found = read_records(Path(source).expanduser(), options.encoding, numbers=None)
        name, records = str(source), found or Records(())
    items, where = list(records.items), f"{name}, {records.unit}"
    if not any(isinstance(item, dict) and "x" in item for _, item in items):
        return []
    for number, item in items:
        if not isinstance(item, dict) or "x" not in item:
            raise LCLRError(f"{where} {number}: expected an object with the key x")
    cells = [str(cell_of(item.get("label"))) for _, item in items]
    try:
        labels = read_labels(cells, positive=options.positive_label, trust_numbers=True)
    except UnknownLabel as error:
        raise LCLRError(f"{where} {items[error.position][0]}: {error}") from None
    warn_of_folding(name, dict(zip(cells, labels, strict=True)))
    rows: list[Row] = []
    for (number, item), label in zip(items, labels, strict=True):
        row = Row(
            item["x"], None, str(cell_of(item.get("id")) or len(rows) + 1), f"{where} {number}"
        )
        known = isinstance(label, bool)
        rows.append(replace(row, label=bool(label)) if known else replace(row, withheld=str(label)))
    return rows
