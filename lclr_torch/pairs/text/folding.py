"""One spelling of a name, whatever its case, its keyboard or the separator between its parts.

Saved runs depend on the result, so it must not change: add a value of `task.folding` instead.
"""

import unicodedata
from collections.abc import Callable, Mapping
from functools import cache, lru_cache

import regex

from lclr_torch.pairs.text.homoglyphs import in_one_script, lookalikes, other_encodings
from lclr_torch.pairs.text.letters import spelling

Folding = Callable[[str], str]

# The letters that one keyboard or encoding has where another has a twin, in lower case and
# decomposed. The Unicode Standard describes them in its chapter on each script, but has no table.
_TWINS = {
    **dict.fromkeys("یى", "ي"),
    **dict.fromkeys("کڪ", "ك"),
    **dict.fromkeys("ہھە", "ه"),
    **{"ۃ": "ة", "ٱ": "ا"},
    **{"װ": "וו", "ױ": "וי", "ײ": "יי"},
    **{"ı": "i", "ð": "đ", "ɖ": "đ", "ǝ": "ə", "ɡ": "g", "ɑ": "a"},
    **{"\u0326": "\u0327"},  # ș for ş
    **{"ӏ": "і", "եւ": "եվ"},
    **{"ৎ": "ত্", "ൺ": "ണ്", "ൻ": "ന്", "ർ": "ര്", "ൽ": "ല്", "ൾ": "ള്", "ൿ": "ക്"},
    **{"ເເ": "ແ"},
}
# Marks that a capital loses or gains: Greek accents, and the dot of a Turkish or Lithuanian i.
_MARKS_OF_CASE = regex.compile(r"(?<=\p{Greek})\p{Mn}+|(?<=[ij]\u0328?)\u0307")
# A tone mark may be typed before or after the ring of a Thai or Lao "am".
_RING_THEN_TONE = regex.compile("([\u0e4d\u0ecd])([\u0e48-\u0e4b\u0ec8-\u0ecb])")
# In Katakana a long dash is the mark of a long vowel, and so is any dash that ends a word.
_LONG_VOWEL = regex.compile(r"(?<=\p{Katakana}\p{Mn}?)(?:[—―─━]|[\p{Pd}−](?=$|·))")
_SEPARATORS = regex.compile(r"[\p{Pd}\p{Pc}\p{Terminal_Punctuation}·=/|−●]")
_DIGIT = regex.compile(r"[^\P{Nd}0-9]")


@lru_cache(maxsize=2**14)
def folded(name: str) -> str:
    """As `spelling`, but with twins unified and one space between parts. It is idempotent."""
    for _ in range(3):  # one repair can make way for another
        name, before = _folded_once(name), name
        if name == before or name.isascii():
            break
    return name


def _folded_once(name: str) -> str:
    if not name.isascii():
        name = _unified(unicodedata.normalize("NFKD", name.translate(_punctuation())))
    letters = spelling(name)
    return " ".join(_SEPARATORS.sub(" ", letters).split()) or letters


def _unified(name: str) -> str:
    """`name` is decomposed."""
    name = in_one_script(regex.sub(r"\p{Cf}", "", name))
    name = _twins()(unicodedata.normalize("NFKD", name.casefold()))
    name = _RING_THEN_TONE.sub(r"\2\1", _LONG_VOWEL.sub("ー", _MARKS_OF_CASE.sub("", name)))
    return _DIGIT.sub(lambda digit: str(unicodedata.decimal(digit[0], digit[0])), name)


@cache
def _punctuation() -> dict[int, str]:
    """What must change before decomposition, which would make a space and a mark of some."""
    table = {"゛": "\u3099", "゜": "\u309a", "ㆍ": "·", "ʿ": "'"}
    for mark in "'·":
        alike = (c for c in lookalikes(mark) if len(c) == 1)
        table |= {c: mark for c in alike if unicodedata.category(c) not in ("Lo", "Mc", "Mn")}
    return str.maketrans(table)


@cache
def _twins() -> Folding:
    table: Mapping[str, str] = other_encodings() | _TWINS
    pattern = regex.compile("|".join(sorted(table, key=len, reverse=True)))
    return lambda name: pattern.sub(lambda twin: table[twin[0]], name)
