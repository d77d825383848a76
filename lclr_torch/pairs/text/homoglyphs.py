"""Characters that look alike, by Unicode's table of confusables (UTS #39).

The table is made to catch spoofing, and is too coarse to apply as it is: it has `rn` for `m`. So it
is used only where the context shows what was meant.
"""

import unicodedata
from collections import Counter
from contextlib import suppress
from functools import cache

import regex
from confusable_homoglyphs.confusables import confusables_data

# The scripts that a word may be repaired to, with the letters that may be put in.
_ALPHABETS = {
    "latin": regex.compile("[A-Za-z]"),
    "cyrillic": regex.compile("[\u0400-\u04ff]"),
    "greek": regex.compile("[\u0391-\u03c9]"),
    "armenian": regex.compile("[\u0531-\u0586]"),
    "katakana": regex.compile("[\u30a1-\u30fc]"),
}
_SCRIPT = regex.compile("|".join(rf"(?P<{name}>\p{{scx={name}}})" for name in _ALPHABETS))
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*")
_VOWEL_IN_PIECES = regex.compile(
    r"[\p{InSC=Vowel_Independent}\p{InSC=Vowel_Dependent}ੲੳ]\p{InSC=Vowel_Dependent}+"
)
_INDIC = "DEVANAGARI", "BENGALI", "GURMUKHI", "GUJARATI", "ORIYA"


def lookalikes(character: str) -> set[str]:
    """The table links each character to a prototype, and the prototype to all of its own."""
    near = _linked(character)
    return {character, *near, *(other for each in near for other in _linked(each))}


def in_one_script(name: str) -> str:
    """Repairs words, such as "Aнна", that have a letter from another script's keyboard."""
    if len(set(map(_script, set(name))) - {None}) < 2:
        return name
    words = (word for word in _WORD.findall(name) if sum(map(str.isalpha, word)) > 1)
    counts = Counter(_script(letter) for word in words for letter in _repaired(word))
    main = max(_ALPHABETS, key=counts.__getitem__)

    def repaired(word: str) -> str:
        if sum(map(str.isalpha, word)) > 1 or not counts[main]:
            return _repaired(word)
        return (_twin(word[0].upper(), main) or word[0]) + word[1:]  # an initial

    return _WORD.sub(lambda word: repaired(word[0]), name)


def other_encodings() -> dict[str, str]:
    """Radicals that are typed for ideographs, and vowels that are typed in pieces, as अ + ा."""
    table = {}
    for radical in map(chr, range(0x2E80, 0x2F00)):
        if ideographs := [c for c in _linked(radical) if regex.fullmatch(r"\p{UIdeo}", c)]:
            table[radical] = min(ideographs)
    for whole in map(chr, range(0xEFF, 0x8FF, -1)):
        if whole.isalpha() or unicodedata.category(whole).startswith("M"):
            table |= dict.fromkeys(filter(_VOWEL_IN_PIECES.fullmatch, _linked(whole)), whole)
        script, _, vowel = unicodedata.name(whole, "").partition(" LETTER ")
        with suppress(KeyError):
            if script in _INDIC and vowel in ("AA", "O", "AU"):
                names = f"{script} LETTER A", f"{script} VOWEL SIGN {vowel}"
                table["".join(map(unicodedata.lookup, names))] = whole
    halves = {table[k[:2]] + k[2:]: whole for k, whole in table.items() if k[2:] and k[:2] in table}
    return table | halves


def _linked(character: str) -> list[str]:
    return [entry["c"] for entry in confusables_data.get(character, ())]


@cache
def _script(character: str) -> str | None:
    if not character.isalpha():
        return None
    return found.lastgroup if (found := _SCRIPT.match(character)) else "other"


def _repaired(word: str) -> str:
    """In whichever of its scripts needs the fewest doubtful changes, and then the fewest."""
    scripts, readings = set(map(_script, word)) - {None}, []
    for script in _ALPHABETS:
        if len(scripts) > 1 and script in scripts:
            strays = [letter for letter in word if _script(letter) not in (script, None)]
            twins = {c: _twin(c, script) or _twin(c.swapcase(), script) for c in strays}
            if all(twins.values()):
                doubtful = sum(not (_twin(c, script) and _twin(c.upper(), script)) for c in strays)
                readings.append(((doubtful, len(strays)), word.translate(str.maketrans(twins))))
    return min(readings, key=lambda reading: reading[0])[1] if readings else word


@cache
def _twin(letter: str, script: str) -> str:
    """The letter of `script` that looks like this one and has its case, or else ""."""
    if _script(letter[0]) == script:
        return letter
    case = unicodedata.category(letter[0]).replace("Lm", "Lo")
    twins = filter(_ALPHABETS[script].fullmatch, lookalikes(letter))
    return min(
        (c for c in twins if unicodedata.category(c).replace("Lm", "Lo") == case), default=""
    )
