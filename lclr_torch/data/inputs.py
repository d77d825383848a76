"""Rows for a task over any type."""

from collections.abc import Iterable
from dataclasses import replace
from math import isnan
from typing import Any

from lclr_torch.data.cells import cell_of, group_of
from lclr_torch.data.records import Records, read_records
from lclr_torch.data.rows import Row, naming
from lclr_torch.data.sources import is_frame, items_of
from lclr_torch.data.text_files import path_of
from lclr_torch.errors import LCLRError
from lclr_torch.learning.labels.kind import BLANK, LabelKind, UnknownLabel
from lclr_torch.pairs.files.headers import header_key
from lclr_torch.pairs.files.readers import ReadOptions, labelled_row


def read_inputs(source: Iterable, label_kind: LabelKind | None = None) -> list[Row]:
    """Each item is x or, if a kind of label is given, (x, label)."""
    rows = []
    for position, item in enumerate(items_of(source, "a list, a DataFrame or a path"), start=1):
        row = Row(item, None, str(position), f"row {position}")
        if label_kind is not None:
            with naming(row):
                if not isinstance(item, tuple | list) or len(item) < 2:
                    raise LCLRError(f"expected (x, label), got a {type(item).__name__}")
                x = item[0] if len(item) == 2 else tuple(item[:-1])
                row = replace(row, x=x, label=label_kind.label_of(item[-1]))
        rows.append(row)
    if not rows:
        raise LCLRError("the data is empty")
    return rows


def named_inputs(
    source: Any, options: Any, encoding: str | None = None, positive_label: str | None = None
) -> list[Row]:
    """From a DataFrame, JSON or Parquet with `x`, and perhaps `label`, `id` and `group`."""
    if not isinstance(options, ReadOptions):
        options = ReadOptions(label_kind=options, encoding=encoding, positive_label=positive_label)
    if is_frame(source):
        name, records = "the data", Records(enumerate(source.to_dict("records"), start=1))
    else:
        found = read_records(path_of(source), options.encoding, numbers=None)
        name, records = str(source), found or Records(())
    items = [(number, _with_plain_keys(item)) for number, item in records.items]
    where = f"{name}, {records.unit}"
    if not any(isinstance(item, dict) and "x" in item for _, item in items):
        return []
    for number, item in items:
        if not isinstance(item, dict) or "x" not in item:
            raise LCLRError(f"{where} {number}: expected an object with the key x")
    try:
        labels = _labels([item.get("label") for _, item in items], name, options)
    except UnknownLabel as error:
        raise LCLRError(f"{where} {items[error.position][0]}: {error}") from None
    rows = []
    for place, ((number, item), label) in enumerate(zip(items, labels, strict=True), start=1):
        name, group = str(cell_of(item.get("id"))), group_of(cell_of(item.get("group")))
        rows.append(labelled_row(item["x"], label, name or str(place), f"{where} {number}", group))
    return rows


def _with_plain_keys(item: Any) -> Any:
    """As in a header of pairs, `Group` is `group`. A key that is written plainly goes first."""
    if not isinstance(item, dict):
        return item
    plain = {header_key(str(key)): value for key, value in item.items()}
    return {key: plain[key] for key in ("label", "id", "group") if key in plain} | item


def _labels(values: list[Any], source: str, options: ReadOptions) -> list[Any]:
    if options.label_kind.is_answer:  # it keeps its type
        missing = (own is None or (isinstance(own, float) and isnan(own)) for own in values)
        return [BLANK if lacks else own for lacks, own in zip(missing, values, strict=True)]
    cells = [str(cell_of(value)) for value in values]
    distinct = list(dict.fromkeys(cells))
    try:
        meanings = dict(zip(distinct, options.labels(source, distinct), strict=True))
    except UnknownLabel as error:
        raise UnknownLabel(cells.index(distinct[error.position]), str(error)) from None
    return [meanings[cell] for cell in cells]
