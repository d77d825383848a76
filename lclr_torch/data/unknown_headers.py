"""Signs that a first row is a header in words that we do not know, and so is not to be scored."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import islice

from lclr_torch.data.headers import HOW_TO_NAME
from lclr_torch.errors import LCLRError

_ROWS_TO_COMPARE = 10_000
_NUMBERED = re.compile(r"(\D+?)[ _-]?(1|\b[aA]|_[aA])\t\1[ _-]?[2bB]")


def looks_like_header(rows: Iterable[Sequence[str]]) -> bool:
    """Whether the first row's texts are of another kind than all those below them."""
    first, *below = islice(rows, _ROWS_TO_COMPARE)
    columns = list(zip(first, zip(*below, strict=True), strict=False))
    if below and _is_numbered(first) and not any(map(_is_numbered, below)):
        return True
    if len(below) < 2:
        return False
    if any(_is_latin(cell) and not any(map(_is_latin, column)) for cell, column in columns):
        return True
    return len(columns) > 1 and all(_heads_sentences(*column) for column in columns)


def unknown_header(where: str, cells: Sequence[str]) -> LCLRError:
    return LCLRError(
        f"{where}: {list(cells)} looks like a header, but does not say which columns are a, b and "
        f"label. Head them so, or name them: {HOW_TO_NAME}"
    )


def _is_numbered(texts: Sequence[str]) -> bool:
    """Such as "Frase 1" and "Frase 2"."""
    return bool(_NUMBERED.fullmatch("\t".join(texts)))


def _is_latin(text: str) -> bool:
    return any(unicodedata.name(character, "").startswith("LATIN") for character in text[:20])


def _heads_sentences(cell: str, column: Sequence[str]) -> bool:
    return cell.isidentifier() and all(len(text.split()) > 2 for text in column)
