"""Signs that a first row is a header in words that we do not know, and so is not to be scored."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import islice

from lclr_torch.pairs.files.headers import HOW_TO_NAME

_ROWS_TO_COMPARE = 10_000
_NUMBERED = re.compile(r"(\D+?)[ _-]?(1|\b[aA]|_[aA])\t\1[ _-]?[2bB]")
_TITLE = re.compile(r"[A-Za-z0-9 _()-]{1,30}")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")  # also of fullName
_MOST_TITLE_WORDS = 3
_NOUNS = {"name", "names", "text", "sentence", "spelling"}  # a title may have any word beside these
# What people call a column of texts, and seldom a person or a place.
_COLUMN_WORDS = re.compile(
    r"""(name|surname|fullname|firstname|lastname|text|sentence|word|phrase|string|title|term|query
    |question|answer|response|reply|prompt|completion|context|passage|document|doc|paragraph|summary
    |claim|evidence|statement|premise|hypothesis|anchor|positive|negative|pos|neg|candidate|reference
    |source|target|src|tgt|dst|input|output|original|variant|alias|spelling|translation|paraphrase
    |transliteration|romani[sz]ed|native|foreign|canonical|normali[sz]ed|raw|clean|correct|wrong
    |simple|complex|before|after|old|new|from|to|first|second|key|value|entity|mention|match|item
    |description|definition|column|col|field|customer|person|company|author|product)s?""",
    re.VERBOSE,
)


def looks_like_header(rows: Iterable[Sequence[str]]) -> bool:
    """Whether the first row's texts are of another kind than all those below them."""
    first, *below = islice(rows, _ROWS_TO_COMPARE)
    if not below:
        return False
    if any(sign(first) and not sign(below[0]) for sign in (_is_numbered, _are_titles)):
        return True
    columns = list(zip(first, zip(*below, strict=True), strict=False))
    if len(columns) == 1:
        return _heads_list(*columns[0])
    # Above a single row, two texts in two scripts are more likely a pair than a header.
    may_be_header = len(below) > 1 or len(set(map(_is_latin, first))) == 1
    if may_be_header and any(_is_in_another_script(*column) for column in columns):
        return True
    return all(_heads_sentences(*column) or _heads_names(*column) for column in columns)


def unknown_header(where: str, cells: Sequence[str]) -> str:
    return (
        f"{where}: {list(cells)} looks like a header, but does not say which columns are a, b and "
        f"label. Head them so, or name them: {HOW_TO_NAME}"
    )


def _is_numbered(texts: Sequence[str]) -> bool:
    """Such as "Frase 1" and "Frase 2"."""
    return bool(_NUMBERED.fullmatch("\t".join(texts)))


def _are_titles(texts: Sequence[str]) -> bool:
    """Such as "Original" and "Variant", or "Legal name" and "Trading name"."""
    return all(map(_is_title, texts))


def _is_title(text: str) -> bool:
    words = [word.lower() for word in _WORD.findall(text)] if _TITLE.fullmatch(text) else []
    is_usual = all(map(_COLUMN_WORDS.fullmatch, words)) or not _NOUNS.isdisjoint(words)
    return 0 < len(words) <= _MOST_TITLE_WORDS and is_usual


def _is_in_another_script(cell: str, column: Sequence[str]) -> bool:
    """Latin letters above none, or other letters above Latin ones."""
    return any(map(str.isalpha, cell)) and _is_latin(cell) not in map(_is_latin, column)


def _is_latin(text: str) -> bool:
    return any(unicodedata.name(character, "").startswith("LATIN") for character in text[:20])


def _is_snake_case(text: str) -> bool:
    return text.isidentifier() and text.islower() and "_" in text


def _heads_list(cell: str, column: Sequence[str]) -> bool:
    """A list may mix scripts, so a single text in another script is no sign."""
    if len(column) > 1 and _is_in_another_script(cell, column):
        return True
    return _is_snake_case(cell) and not any(map(_is_snake_case, column))


def _heads_sentences(cell: str, column: Sequence[str]) -> bool:
    """One long name below a short one is no sign."""
    is_one_name = len(column) == 1 and column[0].istitle()
    return cell.isidentifier() and all(len(text.split()) > 2 for text in column) and not is_one_name


def _heads_names(cell: str, column: Sequence[str]) -> bool:
    """A word in small letters, above texts that all have a capital."""
    is_word = cell.isidentifier() and cell.islower() and _is_latin(cell)
    return is_word and not any(text == text.lower() for text in column)
