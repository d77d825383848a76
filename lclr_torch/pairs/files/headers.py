"""What the names in a header mean.

A name means a text only together with its partner, so a spare column may have any name. The rules
are tried in order, and the first that finds a pair decides. If it finds two, the file is refused.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import combinations, product

from babel import Locale

from lclr_torch.data.roles import Columns, column_named, header_key, is_row_number
from lclr_torch.errors import LCLRError
from lclr_torch.learning.labels.yes_no_words import is_label

HOW_TO_NAME = "data.columns=[A,B,LABEL] for train, --columns A B LABEL for the other commands"

Names = Mapping[int, str]  # by column
Rule = Callable[[Names], list[tuple[int, int]]]

# All names are keys: in lower case, and without spaces or punctuation.
ID = ("id", "idx", "index", "key", "pairid", "uid", "sentenceid")
LABEL = (
    *("label", "labels", "gold", "goldlabel", "class", "quality", "match", "ismatch"),
    *("isduplicate", "isparaphrase", "entailment", "entailmentlabel"),
    *("entailmentjudgment", "entailmentjudgement"),
)
_NOUNS = ("text", "name", "word", "string", "question", "sentence")
_LIST_ROLES = {"text": (*_NOUNS, "names", "query", "queries", "candidate", "candidates"), "id": ID}
_STEMS = (*_NOUNS, "sent", "tokens", "words", "phrase", "title", "s", "q", "t")
_SIDES = (("source", "target"), ("src", "tgt"), ("src", "trg"), ("left", "right"))
_NUMBERED = (
    ("premise", "hypothesis"),
    *((stem + a, stem + b) for stem in _STEMS for a, b in ("12", "ab")),
    *((a + stem, b + stem) for stem in _STEMS[:-3] for a, b in ("12", "ab", ("first", "second"))),
)
_SIDED = tuple(
    pair
    for (a, b), stem in product(_SIDES, _STEMS[:-3])
    for pair in ((a + stem, b + stem), (stem + a, stem + b))
)
_CUSTOMARY = (
    *_SIDES,
    ("t", "h"),
    *product(("text", "sentence"), ["hypothesis"]),
    *product(("question", "query"), ("answer", "sentence", "candidate")),
    *product(("english", "latin", "name", "word"), ["transliteration"]),
)
# These are often spare columns beside one of the pairs above, so they are tried last.
_ALSO_CUSTOMARY = (
    *product(("anchor", "query"), ("positive", "pos")),
    *product(("query", "question"), ("passage", "document", "context")),
    *product(("original", "text", "sentence"), ("paraphrase", "translation")),
    *product(("name", "original"), ("alias", "variant")),
    ("input", "output"),
)
# Where only two columns are left, these say which is which.
_FIRST = {*(a for a, _ in (*_NUMBERED, *_CUSTOMARY)), "a", "string"} - {"sentence"}
_SECOND = {*(b for _, b in (*_NUMBERED, *_CUSTOMARY)), "b"} - {"sentence"}
_SIDE = dict.fromkeys(_FIRST - _SECOND, -1) | dict.fromkeys(_SECOND - _FIRST, 1)
_HALVES = {noun + number for noun in (*_NOUNS, "sent") for number in "12"}
_POSITION = re.compile(r"(|v|x|c|f|col|column|field|var)(\d\d?)")


@dataclass(frozen=True)
class PairHeader:
    """The header of a table with two texts in each row.

    Attributes:
        others: for each further role, the names that mean it, best first.
        known: names of a and b that go before all others.
        only_known: no other names will do.
    """

    others: Mapping[str, Sequence[str]] = field(default_factory=dict)
    known: Sequence[tuple[str, str]] = ()
    only_known: bool = False
    third: str = "label"  # the role of a third column that has only a number

    def columns(self, cells: Sequence[str], below: Sequence[str]) -> Columns | None:
        """None if these cells are no header. `below` is the next line."""
        keys = list(map(header_key, cells))
        found = _first_pair(cells, dict(enumerate(keys)), [_among(self.known)])
        others = _by_name(cells, self.others, taken=found or ())
        rest = {k: key for k, key in _named(keys).items() if k not in others.values()}
        groups = [k for k, key in enumerate(keys) if key == "group"]
        if len(rest) > 2:
            rest = {k: key for k, key in rest.items() if k not in groups}
        if not found and not self.only_known:
            if numbered := _by_position(rest, below, most=2 if self.third in others else 3):
                columns = dict(zip(("a", "b", self.third), numbered, strict=False))
                return _with_group(columns | others, groups)
            found = _guessed(cells, below, rest) or _left_over(cells, rest, others)
        if not found:
            return None
        columns = dict(zip("ab", found, strict=True)) | others
        _check_unique(cells, columns)
        return _with_group(columns, groups)


def list_columns(cells: Sequence[str], below: Sequence[str]) -> Columns | None:
    """As `PairHeader.columns`, for a table with one text in each row."""
    keys, columns = list(map(header_key, cells)), _by_name(cells, _LIST_ROLES)
    rest = {k: key for k, key in _named(keys).items() if k not in columns.values()}
    if "text" in columns:
        _check_unique(cells, columns)
        return columns
    if numbered := _by_position(rest, below, most=2 - len(columns), least=1):
        return columns | dict(zip(("text", "id"), numbered[::-1], strict=False))
    if list(cells) in (["id"], ["ID"]):
        raise LCLRError("there is a column of ids, but none of texts")
    if "id" in keys and len(rest) == 1:
        return columns | {"text": min(rest)}
    return None


def named_list_columns(name: str, cells: Sequence[str], below: Sequence[str]) -> Columns | None:
    """As `list_columns`, where the user has named the column of the texts."""
    if (column := column_named(cells, name)) is None:
        return None
    if cells.count(cells[column]) > 1:
        raise LCLRError(f"two columns are named {name!r}; rename one")
    return {"text": column} | _by_name(cells, {"id": ID}, taken=[column])


def _with_group(columns: Columns, groups: Sequence[int]) -> Columns:
    """A column named group counts only if it has no other role."""
    free = [column for column in groups if column not in columns.values()]
    return columns | {"group": free[0]} if free else columns


def _named(keys: Sequence[str]) -> dict[int, str]:
    return {column: key for column, key in enumerate(keys) if not is_row_number(key)}


def _by_name(
    cells: Sequence[str], roles: Mapping[str, Sequence[str]], taken: Iterable[int] = ()
) -> Columns:
    free = {header_key(cell): k for k, cell in enumerate(cells) if k not in taken}
    found = {role: [free[name] for name in names if name in free] for role, names in roles.items()}
    return {role: columns[0] for role, columns in found.items() if columns}


def _check_unique(cells: Sequence[str], columns: Columns) -> None:
    keys = list(map(header_key, cells))
    for role, column in columns.items():
        if role != "id" and keys.count(keys[column]) > 1:
            raise LCLRError(f"two columns are named {cells[column]!r}; rename one")


def _by_position(rest: Names, below: Sequence[str], *, most: int, least: int = 2) -> list[int]:
    """The columns, if they are headed 0, 1, … or V1, V2, …, as tools head those with no name."""
    if not rest or not (first := _POSITION.fullmatch(rest[min(rest)])) or int(first[2]) > 1:
        return []
    stem, start = first[1], int(first[2])
    if list(rest.values()) != [f"{stem}{start + k}" for k in range(len(rest))] or len(rest) < least:
        return []
    under = [header_key(below[k]) for k in list(rest)[:2] if k < len(below)]
    if not below or all(re.fullmatch(r"[a-z]?\d+", key) for key in under):
        if stem or start or not below:
            return []
        raise LCLRError(
            "is this line a header that numbers the columns, or a row? Name the columns"
        )
    if len(rest) > most:
        raise LCLRError(
            f"the header only numbers its {len(rest)} columns; name them: {HOW_TO_NAME}"
        )
    return list(rest)


def _guessed(cells: Sequence[str], below: Sequence[str], rest: Names) -> tuple[int, int] | None:
    rules: list[Rule] = [_among([("a", "b")]), _among(_NUMBERED), _among(_SIDED)]
    last = _among(_ALSO_CUSTOMARY)
    if any(map(is_label, cells)):  # a row may well have two languages' names, or codes
        return _first_pair(cells, rest, [*rules, _among(_CUSTOMARY), last])
    rules.append(lambda names: _among(_CUSTOMARY)(names) + _languages_in(cells, names))
    if not _same_stem(below, dict(enumerate(map(header_key, below)))):
        rules.append(lambda names: _same_stem(cells, names))
    return _first_pair(cells, rest, [*rules, last])


def _first_pair(
    cells: Sequence[str], names: Names, rules: Iterable[Rule]
) -> tuple[int, int] | None:
    for rule in rules:
        if len(pairs := list(dict.fromkeys(rule(names)))) > 1:
            one, other = (" and ".join(cells[column] for column in pair) for pair in pairs[:2])
            raise LCLRError(f"are the texts {one}, or {other}? Name the columns: {HOW_TO_NAME}")
        if pairs:
            return pairs[0]
    return None


def _among(pairs: Iterable[tuple[str, str]]) -> Rule:
    def rule(names: Names) -> list[tuple[int, int]]:
        column = {name: k for k, name in names.items()}
        return [(column[a], column[b]) for a, b in pairs if a in column and b in column]

    return rule


def _languages_in(cells: Sequence[str], names: Names) -> list[tuple[int, int]]:
    """English goes first. Many short words are codes of languages, so full names go before them."""
    found = {name: k for k, name in names.items() if _is_language(cells[k])}
    spelt_out = [name for name in found if len(name) > 2]
    chosen = sorted(spelt_out if spelt_out[1:] else found, key=lambda name: name not in _FIRST)
    return list(combinations([found[name] for name in chosen], 2))


def _same_stem(cells: Sequence[str], names: Names) -> list[tuple[int, int]]:
    """Such as `frase1` and `frase2`, but not ids or labels."""
    stems = [
        name[:-1]
        for k, name in names.items()
        if re.fullmatch(r"[^\W\d]+(1|_[aA])", cells[k]) and not name[:-1].endswith(("id", "label"))
    ]
    return _among((stem + a, stem + b) for stem in stems for a, b in ("12", "ab"))(names)


def _left_over(cells: Sequence[str], rest: Names, others: Columns) -> tuple[int, int] | None:
    """The only two columns that have no other role, if something shows that this is a header."""
    if len(rest) != 2 or any(name.isdigit() for name in rest.values()):
        return None
    sides = {k: _SIDE.get(name, 0) for k, name in rest.items()}
    known = all(sides[k] or rest[k] == "sentence" or _is_language(cells[k]) for k in rest)
    anchored = any(header_key(cells[k]) in ("id", "label") for k in others.values())
    if abs(sum(sides.values())) == 2 or not (anchored or (known and any(sides.values()))):
        return None
    if len(halves := [k for k in rest if rest[k] in _HALVES]) == 1:
        raise LCLRError(f"{cells[halves[0]]!r} has no partner. Name the columns: {HOW_TO_NAME}")
    a, b = sorted(rest, key=sides.__getitem__)
    return a, b


def _is_language(cell: str) -> bool:
    """Whether this reads like "he", "Hebrew" or "name_he"."""
    words = set(re.findall(r"[^\W_]+", cell.casefold())) - set(_NOUNS)
    return len(words) == 1 and words <= _languages()


@cache
def _languages() -> set[str]:
    names = {str(code): name for code, name in Locale("en").languages.items()}
    return {code for code in names if len(code) == 2} | set(map(str.casefold, names.values()))
