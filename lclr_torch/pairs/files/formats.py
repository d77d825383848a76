"""Tables of texts: the formats that only they have, and their cells as texts."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import replace
from itertools import islice
from typing import Any

from lclr_torch.data.cells import NotText, WordList
from lclr_torch.data.formats import IN_MEMORY, SUFFIXES, read_table
from lclr_torch.data.json_files import looks_like_json
from lclr_torch.data.roles import Header, Roles, by_header, by_width
from lclr_torch.data.rows import Stream
from lclr_torch.data.sources import is_frame, items_of
from lclr_torch.data.tables import Line, Table, table_of_items
from lclr_torch.data.text_files import File
from lclr_torch.errors import LCLRError
from lclr_torch.pairs.files.conllu import CONLLU_SUFFIXES, read_conllu
from lclr_torch.pairs.files.headers import HOW_TO_NAME
from lclr_torch.pairs.files.rte_xml import XML_SUFFIX, read_rte
from lclr_torch.pairs.text.parses import tidied_words

BARS = "|||"  # between the texts, in the files of word aligners
KNOWN_SUFFIXES = (*SUFFIXES, *CONLLU_SUFFIXES, XML_SUFFIX)
_SNIFFED_LINES = 200
_IF_TOO_WIDE = f"Quote a text that holds the delimiter, or name the columns: {HOW_TO_NAME}"


def table_of(source: File | Any, *, commas: bool = True) -> Table:
    """From a file, a DataFrame, or an iterable of dicts or tuples."""
    if isinstance(source, File):
        return read_table(source, formats=(read_rte, read_conllu, _read_bars), commas=commas)
    if is_frame(source):
        table = read_table(source)
    else:
        items = map(_plain_item, items_of(source, "a list of pairs, a DataFrame or a path"))
        table = replace(table_of_items(IN_MEMORY, list(enumerate(items, 1))), in_memory=True)
    lines = list(table.lines)
    if blank := {number for number, _ in table.records} - {line.number for line in lines}:
        raise LCLRError(f"{IN_MEMORY}, line {min(blank)}: the row is empty")
    return replace(table, records=lines)  # so that no later pass converts the values again


def roles_of(
    table: Table, header: Header, orders: Sequence[Sequence[str]], *, advice: str = _IF_TOO_WIDE
) -> Roles | None:
    """Place each role by the header if there is one, and else by the number of columns.

    Args:
        orders: the roles of a table with no header, for each number of columns allowed.

    Returns:
        None if the table has keys, but none that we know.
    """
    if roles := by_header(table, header, advice=advice):
        return roles
    if table.keys:
        return None
    opening = table.opening(_SNIFFED_LINES)
    with_bars = sum(any(BARS in cell for cell in line.cells) for line in opening)
    if 2 * with_bars >= len(opening) and not table.in_memory:
        raise LCLRError(
            f"{table.name}: does {BARS} separate the columns, or is it part of the texts? Use it "
            "alone, in a .txt file with no tabs, or give the table a header"
        )
    return by_width(table, orders, advice=advice)


def text_of(roles: Roles, line: Line, role: str) -> str:
    cell = roles.value(line, role)
    if isinstance(cell, NotText):
        raise LCLRError(
            f"{roles.table.where(line)}: {'the text' if role == 'text' else f'text {role}'} is "
            f"{cell.kind}; expected a string, or a list of words"
        )
    return text_in(cell)


def text_in(cell: str) -> str:
    """A list of strings holds words that are already split."""
    return tidied_words(cell.words) if type(cell) is WordList else cell


def has_bars(lines: Iterable[str]) -> bool:
    """Whether half of the opening lines do, and fewer have tabs. A table may hold such texts."""
    opening = list(islice(filter(str.strip, lines), _SNIFFED_LINES))
    bars = sum(BARS in line for line in opening)
    tabs = sum(any("\t" in text.strip() for text in line.split(BARS)) for line in opening)
    return bars > tabs and 2 * bars >= len(opening) >= 2 * tabs


def table_of_bars(name: str, lines: Iterable[str]) -> Table:
    return Table(name, Stream(lambda: enumerate((line.split(BARS) for line in lines), start=1)))


def _read_bars(file: File) -> Table | None:
    if looks_like_json(file) or not has_bars(file.lines()):
        return None
    return table_of_bars(str(file), file.lines())


def _plain_item(item: Any) -> dict | list:
    if isinstance(item, Mapping):
        return dict(item)
    if isinstance(item, Set):
        raise LCLRError(f"a set has no order, so give each pair as (a, b); got {item!r:.60}")
    return list(items_of(item, "each item in a list of pairs such as [(a, b)] to be a pair"))
