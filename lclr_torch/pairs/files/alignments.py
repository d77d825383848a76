"""Pairs with a gold alignment. A row's `gold` holds its `GoldLinks`."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from lclr_torch.data.downloads import corpus_file
from lclr_torch.data.rows import Corpus, Pair, Row
from lclr_torch.data.tables import Table, read_table
from lclr_torch.data.text_files import lines_of, path_of
from lclr_torch.errors import LCLRError
from lclr_torch.pairs.files.bars import BARS
from lclr_torch.pairs.files.columns import find_layout
from lclr_torch.pairs.files.headers import ID, PairHeader
from lclr_torch.pairs.files.parallel import stream_parallel
from lclr_torch.pairs.files.readers import ReadOptions
from lclr_torch.pairs.text.letters import tidy
from lclr_torch.pairs.text.parses import BETWEEN_WORDS, spaced_words

_HEADER = PairHeader(
    {
        "links": ("links", "alignment", "alignments", "surealign", "sure"),
        "possible": ("possiblealign", "possible"),
        "id": ID,
    },
    third="links",
)
_LINK = re.compile(r"([0-9]{1,9})([-?pP])([0-9]{1,9})")
_NOT_A_WORD = re.compile(r"-[lr][rsc]b-|[\W_]")  # the Penn Treebank spells a bracket -LRB-

_URL = (
    "https://raw.githubusercontent.com/xuchen/jacana/"
    "5e9464acebc7bf423d352477c55ff5fa063b0f03/alignment-data/"
)
_FOLDERS = {"edinburgh": "edinburgh", "msr_rte2": "msr/converted"}
_SHA256 = {
    "gold.test.sure+poss.json": "7d3685249014ca02a2409e0f53161c42cb1c845af64ba724288c90b23c98075e",
    "gold.test.sure.json": "0f42247e56728c9353a9273f7d9d19711b65a4c062a1cef9f5fe86c7bc70fa47",
    "gold.train.sure+poss.json": "ab6dcbcf9d5bd9607e1f13b3212ab6f47798fd91069bfda24ee096b41a345199",
    "gold.train.sure.json": "b4fd7e1f3f39dcf935037994901f3e127b16b08c1fda4934617b1ba74bfdcffe",
    "RTE2_dev_M.align.json": "54f8beb21101d1f65f490599532dd11f2b42b8bd19e72733a8618b15348a09ad",
    "RTE2_test_M.align.json": "99836cbbc1b819dab4b8faf919230dd1760d33350ae3fe1c40a3a8a19190f335",
}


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
    if links is None:
        rows = _with_their_links(path, encoding, read)
    else:
        rows = _with_links_from(path_of(links), path, encoding, read)
    if not any(row.gold.wanted for row in rows):
        raise LCLRError(
            f"{links or path} has no links; expected a third column such as 0-0 1-2, or a file of "
            "links beside the pairs (--links)"
        )
    return rows


def _with_links_from(links: Path, path: str | Path, encoding: str | None, read: Read) -> list[Row]:
    rows, lines = (
        list(stream_parallel(path, ReadOptions(encoding=encoding))),
        list(lines_of(links, encoding)),
    )
    while len(lines) > len(rows) and not lines[-1].strip():
        lines.pop()
    while len(rows) > len(lines) and not any(rows[-1].x):
        rows.pop()
    if len(lines) != len(rows):
        raise LCLRError(f"{links} has {len(lines)} lines, but {path} has {len(rows)} pairs")
    found = []
    for number, (row, line) in enumerate(zip(rows, lines, strict=True), start=1):
        gold = read(line, "", f"{links}, line {number}")
        if all(row.x):
            found.append(replace(row, origin=f"{row.origin} with {links}", gold=gold))
        elif gold.possible:
            raise LCLRError(f"{row.origin}: a text is empty, but {links} has links for it")
    return found


def _with_their_links(path: str | Path, encoding: str | None, read: Read) -> list[Row]:
    table = _table(path_of(path), encoding)
    layout = find_layout(table, _HEADER, unheaded=[["a", "b", "links"]])
    if not layout.columns:
        raise LCLRError(
            f"{table.name}: expected a JSON list of objects, or a table, with a, b and links; "
            f"got {list(layout.header)}"
        )
    rows = []
    for position, line in enumerate(layout.body, start=1):
        where, texts = table.where(line), [spaced_words(layout.text(line, side)) for side in "ab"]
        if not all(texts):
            raise LCLRError(
                f"{where}: expected two texts and their links, with tabs or ||| between"
            )
        gold = read(layout.cell(line, "links"), layout.cell(line, "possible"), where)
        name = layout.cell(line, "id") or str(position)
        rows.append(Row(Pair(*texts), id=name, origin=where, gold=gold, group=layout.group(line)))
    return rows


def alignment_corpus(name: str, *, possible: bool) -> Corpus:
    if name not in _FOLDERS:
        raise LCLRError(f"there are no alignments named {name!r}; choose with alignments=NAME")
    files = ["RTE2_dev_M.align.json", "RTE2_test_M.align.json"]
    if name == "edinburgh":
        files = [f"gold.{split}.sure{'+poss' * possible}.json" for split in ("train", "test")]
    train, test = (
        corpus_file(
            f"align/{name}/{file}", url=f"{_URL}{_FOLDERS[name]}/{file}", sha256=_SHA256[file]
        )
        for file in files
    )
    return Corpus(read_alignments(train), test=read_alignments(test))


def unseen(rows: Sequence[Row], held_out: Iterable[Row]) -> list[Row]:
    """The rows that share no text with `held_out`, however it is cased, spaced or punctuated."""

    def keys(row: Row) -> list[str]:
        return [_NOT_A_WORD.sub("", tidy(text).casefold()) for text in row.x]

    taken = {key for row in held_out for key in keys(row)}
    return [row for row in rows if taken.isdisjoint(keys(row))]


def _table(path: Path, encoding: str | None) -> Table:
    table = replace(read_table(path, encoding=encoding, commas=False), blanks=BETWEEN_WORDS)
    if table.keyed or table.unit != "line":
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
