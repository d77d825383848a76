"""Pairs with a gold alignment. A row's `gold` holds its links, (i, j) from 0."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from lclr_torch.data.columns import find_layout
from lclr_torch.data.downloads import corpus_file
from lclr_torch.data.headers import ID, PairHeader
from lclr_torch.data.rows import Corpus, Pair, Row
from lclr_torch.data.tables import Table, read_table
from lclr_torch.errors import LCLRError
from lclr_torch.text.parses import Tokenised

_HEADER = PairHeader(
    {
        "links": ("links", "alignment", "alignments", "surealign", "sure"),
        "possible": ("possiblealign", "possible"),
        "id": ID,
    },
    third="links",
)
_BETWEEN_WORDS = " \t\r\n"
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


def read_alignments(
    path: str | Path, *, possible: bool = False, encoding: str | None = None
) -> list[Row]:
    """Rows of a, b and links such as `0-0 1-2`. Spaces separate a text's words.

    Args:
        possible: also take the links that are only possible, such as `1?2` or `1p2`.
    """
    table = _table(Path(path).expanduser(), encoding)
    layout = find_layout(table, _HEADER, unheaded=[["a", "b", "links"]])
    if not layout.columns:
        raise LCLRError(
            f"{table.name}: expected a JSON list of objects, or a table, with a, b and links; "
            f"got {list(layout.header)}"
        )
    rows = []
    for position, line in enumerate(layout.body, start=1):
        where, texts = table.where(line), [_words(layout.text(line, side)) for side in "ab"]
        if not all(texts):
            raise LCLRError(
                f"{where}: expected two texts and their links, with tabs or ||| between"
            )
        links = _links(layout.cell(line, "links"), where, possible=possible)
        if possible:
            links |= _links(layout.cell(line, "possible"), where, possible=True)
        name = layout.cell(line, "id") or str(position)
        rows.append(Row(Pair(*texts), id=name, origin=where, gold=sorted(links)))
    if not any(row.gold for row in rows):
        raise LCLRError(f"{table.name} has no links; expected a third column such as 0-0 1-2")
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
        return [_NOT_A_WORD.sub("", text.casefold()) for text in row.x]

    taken = {key for row in held_out for key in keys(row)}
    return [row for row in rows if taken.isdisjoint(keys(row))]


def _table(path: Path, encoding: str | None) -> Table:
    table = replace(read_table(path, encoding=encoding, commas=False), blanks=_BETWEEN_WORDS)
    if table.keyed or table.unit != "line":
        return replace(table, unit="pair") if table.unit == "item" else table
    lines = [
        (number, [p for cell in cells for p in _pieces(cell)]) for number, cells in table.lines
    ]
    return replace(table, records=lines)


def _pieces(cell: str) -> list[str]:
    return cell.split("|||") if type(cell) is str else [cell]


def _words(text: str) -> Tokenised:
    """Aligners split at ASCII white space alone, so a no-break space is part of a word."""
    if isinstance(text, Tokenised):
        return text
    return Tokenised(re.findall(f"[^{_BETWEEN_WORDS}]+", text))


def _links(cell: str, where: str, *, possible: bool) -> set[tuple[int, int]]:
    links = set()
    for written in cell.split():
        if not (link := _LINK.fullmatch(written)):
            raise LCLRError(f"{where}: expected links such as 0-0 1-2, got {written[:40]!r}")
        if possible or link[2] == "-":
            links.add((int(link[1]), int(link[3])))
    return links
