"""The rows of a Parquet file, or of a folder of them as Spark, Hive and pandas write it."""

import logging
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from lclr_torch.data.rows import Stream
from lclr_torch.data.tables import Table, table_of_items
from lclr_torch.data.text_files import reading, suffix_of
from lclr_torch.errors import LCLRError

log = logging.getLogger(__name__)

PARQUET_SUFFIXES = (".parquet", ".pq", ".parq")
_MAGIC = b"PAR1"  # at both ends of a file
_ROWS_AT_ONCE = 4096
_NULL = "__HIVE_DEFAULT_PARTITION__"
_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,17}")  # one that prints as it is written
_HIDDEN = re.compile(r"\..*|_[^=]*")  # checksums, _SUCCESS and the like
_TABLE_LOGS = ("_delta_log", ".hoodie")
_OTHER_TABLES = (".csv", ".tsv", ".jsonl", ".ndjson", ".xlsx")

Values = dict[str, Any]  # by column


def is_parquet(path: Path) -> bool:
    """No other format is a folder, and Hive gives its files no extension."""
    with reading(path):
        if path.is_dir() or suffix_of(path) in PARQUET_SUFFIXES:
            return True
        if not path.is_file():
            return False
        with path.open("rb") as file:
            if file.read(len(_MAGIC)) != _MAGIC:
                return False
            file.seek(-len(_MAGIC), os.SEEK_END)
            return file.read() == _MAGIC


def read_parquet(path: Path, *, whole: bool) -> Table:
    files = _files(path)
    items = Stream(lambda: enumerate(_rows(files), start=1))
    return table_of_items(str(path), list(items) if whole else items, "row")


def _files(path: Path) -> dict[Path, Values]:
    """Each file, with the columns that the names of its folders give."""
    if not path.is_dir():
        return {path: {}}
    if any((path / name).is_dir() for name in _TABLE_LOGS):
        raise LCLRError(
            f"{path} is a Delta or Hudi table, whose files also hold the rows that were deleted; "
            "export it as plain Parquet"
        )
    with reading(path):
        found = {file: is_parquet(file) for file in sorted(_visible_files(path), key=str)}
    if not (files := [file for file in found if found[file]]):
        raise LCLRError(f"{path} is a folder with no Parquet files; name a file in it")
    for file in found.keys() - set(files):
        if suffix_of(file) in _OTHER_TABLES:
            raise LCLRError(f"{file} is not Parquet, as the others in {path} are; move it out")
        log.info("%s is not Parquet, and is left out", file)
    return dict(zip(files, _partitions([f.parent.relative_to(path) for f in files]), strict=True))


def _rows(files: dict[Path, Values]) -> Iterator[Values]:
    """Each file is read with its own schema, since a later one may have more columns."""
    from pyarrow import ArrowException
    from pyarrow.parquet import ParquetFile

    for path, partition in files.items():
        try:
            with reading(path), path.open("rb") as file:
                for batch in ParquetFile(file).iter_batches(_ROWS_AT_ONCE, use_threads=False):
                    for row in batch.to_pylist():
                        yield row | {k: v for k, v in partition.items() if row.get(k) is None}
        except ArrowException as error:
            raise LCLRError(f"{path}: cannot read the file as Parquet: {error}") from error


def _visible_files(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        if not _HIDDEN.fullmatch(path.name):
            yield from _visible_files(path) if path.is_dir() else [path]


def _partitions(folders: Sequence[Path]) -> list[Values]:
    """Arrow would guess the types, and make the number 7 of the name 007."""
    partitions = list(map(_named_values, folders))
    for column in {column for values in partitions for column in values}:
        given = [values for values in partitions if values.get(column) is not None]
        if all(_WHOLE_NUMBER.fullmatch(values[column]) for values in given):
            for values in given:
                values[column] = int(values[column])
    # Arrow may name a folder by its value alone. That may be the label, so it is not lost.
    unnamed = [[part for part in folder.parts if "=" not in part] for folder in folders]
    if any(parts != unnamed[0] for parts in unnamed):
        for values, parts in zip(partitions, unnamed, strict=True):
            values |= {"sub" * depth + "folder": part for depth, part in enumerate(parts)}
    return partitions


def _named_values(folder: Path) -> Values:
    pairs = (part.split("=", 1) for part in folder.parts if "=" in part)
    return {unquote(name): None if value == _NULL else unquote(value) for name, value in pairs}
