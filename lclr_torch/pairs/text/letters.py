"""A name or a text, the same for every way of typing it."""

import unicodedata
from functools import cache, lru_cache

# Scripts in which the marks are optional reading aids. Elsewhere they are part of the spelling.
_POINTED_SCRIPTS = ("HEBREW", "ARABIC", "SYRIAC", "COMBINING", "VARIATION")
_LOOKALIKES = str.maketrans(
    dict.fromkeys("’‘`´ʼʻʹ′׳", "'") | dict.fromkeys("“”„″״", '"') | {"ـ": None}
)


def spelling(name: str) -> str:
    """`name` in lower case, composed, without vowel points, invisible marks or stray spaces."""
    folded = unicodedata.normalize("NFKD", name.translate(_LOOKALIKES)).casefold()
    composed = unicodedata.normalize("NFKC", folded)
    return " ".join("".join(map(_plain, composed)).split())


def tidy(text: str) -> str:
    """As `spelling`, but with its case and dashes, by which a parser goes."""
    composed = unicodedata.normalize("NFKC", text.translate(_LOOKALIKES))
    return " ".join("".join(map(_kept, composed)).split())


tidy_word = lru_cache(maxsize=2**16)(tidy)  # words recur, as whole texts seldom do


def is_blank(text: str) -> bool:
    """Whether it has no letter or digit, as "-" or "?" in a cell that was left open."""
    return not any(map(str.isalnum, text))


def visible(token: str) -> str:
    """A token as it is shown on its own."""
    return token.replace(" ", "␣")


@cache
def _kept(character: str) -> str:
    category, name = unicodedata.category(character), unicodedata.name(character, "")
    if character.isspace():
        return " "
    if category in ("Cf", "Cc") or (category == "Mn" and name.startswith(_POINTED_SCRIPTS)):
        return ""
    return character


@cache
def _plain(character: str) -> str:
    if unicodedata.category(character) == "Pd":
        return "-"
    if unicodedata.name(character, "").startswith("HANGUL SYLLABLE"):
        return unicodedata.normalize("NFD", character)  # a syllable is two or three letters
    return _kept(character)
