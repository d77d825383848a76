"""Which cells of a table hold the texts, the label and the id."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice

from babel import Locale

from lclr_torch.data.rows import Stream
from lclr_torch.data.tables import Line, Table
from lclr_torch.errors import LCLRError

log = logging.getLogger(__name__)

# Header names, in lower case and without spaces or punctuation.
_ID = ("id", "idx", "index", "key", "pairid", "uid", "sentenceid")
_LABEL = ("label", "labels", "gold", "goldlabel", "class", "quality", "match", "ismatch")
_VERDICTS = ("isduplicate", "isparaphrase", "entailment")
_A = ("a", "source", "src", "left", "query", "english", "latin", "premise", "1string")
_B = ("b", "target", "tgt", "right", "candidate", "transliteration", "hypothesis", "2string")
_NOUNS = ("text", "name", "word", "string", "question", "sentence")

PAIR_ROLES = {
    "a": (*_A, *(noun + side for noun in _NOUNS for side in "1a"), *_NOUNS, "t"),
    "b": (*_B, *(noun + side for noun in _NOUNS for side in "2b"), "answer", "sentence", "h"),
    "label": (*_LABEL, *_VERDICTS),
    "id": _ID,
}
LIST_ROLES = {"text": (*_NOUNS, "names", "query", "queries", "candidate", "candidates"), "id": _ID}
LINES_BEFORE_HEADER = 10


@dataclass(frozen=True)
class Layout:
    columns: dict[str, int]  # by role
    body: Iterable[Line]
    headed: bool

    def cell(self, line: Line, role: str) -> str:
        column = self.columns.get(role, len(line.cells))
        return line.cells[column] if column < len(line.cells) else ""


def find_layout(
    table: Table,
    roles: Mapping[str, Sequence[str]],
    *,
    required: Sequence[str],
    unheaded: Sequence[Sequence[str]],
) -> Layout:
    """Place each role by the header if there is one, and else by the number of columns.

    Args:
        roles: for each role, the header names that mean it, best first.
        unheaded: the roles of a file with no header, for each number of columns allowed.
    """
    opening = table.opening(LINES_BEFORE_HEADER)
    for position, line in enumerate(opening):
        columns = _named_columns(line, roles, required)
        if columns is None or any(_filled(above) > 1 for above in opening[:position]):
            continue
        for title in opening[:position]:
            log.info("%s: read as a title above the header", table.where(title))
        if not table.keyed:
            log.info("%s: read as the header", table.where(line))
        body = Stream(partial(_below, table, position, line))
        if not _width(table, body, len(line.cells), "the header has"):
            raise LCLRError(f"{table.name} has a header but no rows")
        return Layout(columns, body, headed=True)

    width = _width(table, table.lines, max(map(len, unheaded)), "a file with no known header has")
    order = next(order for order in unheaded if len(order) >= width)
    return Layout({role: column for column, role in enumerate(order)}, table.lines, headed=False)


def header_key(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _named_columns(
    line: Line, roles: Mapping[str, Sequence[str]], required: Sequence[str]
) -> dict[str, int] | None:
    """The roles' columns if this line is a header."""
    keys = [header_key(cell) for cell in line.cells]
    columns: dict[str, int] = {}
    for role, names in roles.items():
        found = [keys.index(name) for name in names if name in keys]
        if free := [column for column in found if column not in columns.values()]:
            columns[role] = free[0]
    missing = [role for role in required if role not in columns]
    if not missing:
        return columns
    # The texts may be the columns that are left over, as in "en, he" or "id, foo, bar, label".
    rest = [column for column, key in enumerate(keys) if key and column not in columns.values()]
    if len(rest) != len(missing) or any(keys[column].isdigit() for column in rest):
        return None
    languages = len(required) > 1 and all(_is_language(line.cells[column]) for column in rest)
    if languages or any(keys[column] in ("id", "label") for column in columns.values()):
        return columns | dict(zip(missing, rest, strict=True))
    return None


def _is_language(cell: str) -> bool:
    """Whether this reads like "he", "Hebrew" or "name_he"."""
    words = set(re.findall(r"[^\W_]+", cell.casefold())) - set(_NOUNS)
    return len(words) == 1 and words <= _languages()


@cache
def _languages() -> set[str]:
    names = {str(code): name for code, name in Locale("en").languages.items()}
    return {code for code in names if len(code) == 2} | set(map(str.casefold, names.values()))


def _filled(line: Line) -> int:
    return sum(map(bool, line.cells))


def _below(table: Table, position: int, header: Line) -> Iterator[Line]:
    """Files that were joined end to end have their header again."""
    lines = islice(table.lines, position + 1, None)
    return (line for line in lines if len(header.cells) == 1 or line.cells != header.cells)


def _width(table: Table, lines: Iterable[Line], most: int, rule: str) -> int:
    width = 0
    for line in lines:
        width = max(width, len(line.cells))
        if width > most:
            raise LCLRError(
                f"{table.where(line)}: {len(line.cells)} columns, but {rule} at most {most}. "
                "Quote a text that holds the delimiter, or head the columns with known names "
                "(a, b, label and id for pairs; id and text for lists)"
            )
    return width
