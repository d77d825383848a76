"""A name as a sequence of letters, the same for every way of typing it."""

import unicodedata
from functools import cache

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


def visible(token: str) -> str:
    """A token as it is shown on its own."""
    return token.replace(" ", "␣")


@cache
def _plain(character: str) -> str:
    category, name = unicodedata.category(character), unicodedata.name(character, "")
    if character.isspace():
        return " "
    if category in ("Cf", "Cc") or (category == "Mn" and name.startswith(_POINTED_SCRIPTS)):
        return ""
    if category == "Pd":
        return "-"
    if name.startswith("HANGUL SYLLABLE"):
        return unicodedata.normalize("NFD", character)  # a syllable is two or three letters
    return character
