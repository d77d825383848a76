"""Pairs with a gold alignment. A row's `gold` holds its `GoldLinks`."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from lclr_torch.data.rows import Row
from lclr_torch.data.tables import Line, Table
from lclr_torch.data.text_files import File, path_of
from lclr_torch.errors import LCLRError
from lclr_torch.learning.labels.yes_no import YES_NO
from lclr_torch.pairs.files.formats import BARS, roles_of, table_of, text_of
from lclr_torch.pairs.files.headers import ID, PairHeader
from lclr_torch.pairs.files.parallel import read_parallel
from lclr_torch.pairs.pair import Pair
from lclr_torch.pairs.text.parses import BETWEEN_WORDS, spaced_words
from lclr_torch.runs.reading import Reader

_HEADER = PairHeader(
    {
        "links": ("links", "alignment", "alignments", "surealign", "sure"),
        "possible": ("possiblealign", "possible"),
        "id": ID,
    },
    third="links",
)
_LINK = re.compile(r"([0-9]{1,9})([-?pP])([0-9]{1,9})")


class GoldLinks(NamedTuple):
    """Each is a list of (i, j) from 0 or, once a task has checked them, an (n, m) boolean array."""

    wanted: Any  # what is trained on, and what precision and recall count
    sure: Any
    possible: Any  # the sure ones too


Read = Callable[[str, str, str], GoldLinks]  # from links, possible links, and where they are


def read_alignments(
    path: str | Path,
    *,
    possible: bool = False,
    encoding: str | None = None,
    links: str | Path | None = None,
    first_index: int = 0,
) -> list[Row]:
    """Rows of a, b and links such as `0-0 1-2`. Spaces separate a text's words.

    Args:
        possible: also want the links that are only possible, such as `1?2` or `1p2`.
        links: a file with the links, a line for each pair of `path`.
        first_index: the number of a text's first word in the links.
    """
    if first_index not in (0, 1):
        raise LCLRError(f"links count from 0 or from 1, got a first index of {first_index}")
    read = partial(_gold, possible=possible, first_index=first_index)
    file = File(path_of(path), encoding)
    if links is None:
        rows = _with_their_links(file, read)
    else:
        rows = _with_links_from(File(path_of(links), encoding), file, read)
    if not any(row.gold.wanted for row in rows):
        raise LCLRError(
            f"{links or path} has no links; expected a third column such as 0-0 1-2, or a file of "
            "links beside the pairs (--links)"
        )
    return rows


def _with_links_from(links: File, file: File, read: Read) -> list[Row]:
    rows, lines = list(read_parallel(file, Reader(), YES_NO)), list(links.lines())
    while len(lines) > len(rows) and not lines[-1].strip():
        lines.pop()
    while len(rows) > len(lines) and not any(rows[-1].x):
        rows.pop()
    if len(lines) != len(rows):
        raise LCLRError(f"{links} has {len(lines)} lines, but {file} has {len(rows)} pairs")
    found = []
    for number, (row, line) in enumerate(zip(rows, lines, strict=True), start=1):
        gold = read(line, "", f"{links}, line {number}")
        if all(row.x):
            found.append(replace(row, origin=f"{row.origin} with {links}", gold=gold))
        elif gold.possible:
            raise LCLRError(f"{row.origin}: a text is empty, but {links} has links for it")
    return found


def _with_their_links(file: File, read: Read) -> list[Row]:
    table = _table(file)
    if (roles := roles_of(table, _HEADER.columns, [["a", "b", "links"]])) is None:
        raise LCLRError(
            f"{table.name}: expected a JSON list of objects, or a table, with a, b and links; "
            f"got {list(table.keys)}"
        )

    def pair_of(line: Line) -> Pair:
        if not all(texts := [spaced_words(text_of(roles, line, side)) for side in "ab"]):
            raise LCLRError(
                f"{table.where(line)}: expected two texts and their links, with tabs or ||| between"
            )
        return Pair(*texts)

    def gold_of(line: Line) -> GoldLinks:
        return read(roles.cell(line, "links"), roles.cell(line, "possible"), table.where(line))

    return list(roles.rows(pair_of, gold_of=gold_of))


def _table(file: File) -> Table:
    """In a file of text, tabs and ||| may both separate the columns of one line."""
    table = replace(table_of(file, commas=False), blanks=BETWEEN_WORDS)
    if table.keys or table.unit != "line":
        return replace(table, unit="pair") if table.unit == "item" else table
    lines = [
        (number, [p for cell in cells for p in _pieces(cell)]) for number, cells in table.lines
    ]
    return replace(table, records=lines)


def _pieces(cell: str) -> list[str]:
    if type(cell) is not str:
        return [cell]
    return [piece for part in cell.split(BARS) for piece in part.strip(BETWEEN_WORDS).split("\t")]


def _gold(links: str, more: str, where: str, *, possible: bool, first_index: int) -> GoldLinks:
    """All links in `more` are only possible."""
    sure, allowed = set(), set()
    for cell, may_be_sure in (links, True), (more, False):
        for written in cell.split():
            if not (found := _LINK.fullmatch(written)):
                raise LCLRError(f"{where}: expected links such as 0-0 1-2, got {written[:40]!r}")
            if min(link := (int(found[1]) - first_index, int(found[3]) - first_index)) < 0:
                raise LCLRError(f"{where}: the link {written} counts from 0, not from 1")
            allowed.add(link)
            if may_be_sure and found[2] == "-":
                sure.add(link)
    return GoldLinks(sorted(allowed if possible else sure), sorted(sure), sorted(allowed))
