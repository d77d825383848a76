"""Words without a model: splitting a text, and what a word's spelling shows."""

import re
from functools import lru_cache
from math import isnan

import regex

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_WORD = rf"[\w--{_UNSPACED}]+"
_TOKEN = regex.compile(rf"\d+(?:[.,]\d+)+|{_WORD}(?:'{_WORD})*|(?=\S)\X", regex.VERSION1)
_UNITS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBER_WORDS = {word: k for k, word in enumerate(_UNITS.split())} | {
    word: 10 * k for k, word in enumerate(_TENS.split(), start=2)
}
_SCALES = {"hundred": 1e2, "thousand": 1e3, "million": 1e6, "billion": 1e9, "trillion": 1e12}
_DIGITS = re.compile(r"(\d[\d,]*(?:\.\d+)?|\.\d+)(?:st|nd|rd|th|s)?")
FUNCTION_TAGS = {"ADP", "AUX", "CCONJ", "DET", "PART", "PRON", "PUNCT", "SCONJ", "SYM"}
NEGATIONS = frozenset(
    {"no", "not", "n't", "never", "none", "nobody", "nothing", "neither", "nor", "without"}
    | {"cannot", "deny", "refuse", "fail"}
)
MODALS = frozenset(
    {"can", "could", "may", "might", "must", "shall", "should", "will", "would", "if", "whether"}
    | {"perhaps", "maybe", "possibly", "probably", "likely", "allegedly", "reportedly"}
)


def split_words(text: str) -> list[str]:
    """Words, numbers and single marks. In scripts written without spaces, each character."""
    return _TOKEN.findall(text)


@lru_cache(maxsize=2**16)
def number_value(word: str) -> float:
    """7 for "7", "7.0", "7th" and "seven"; NaN for a word that is no number."""
    if digits := _DIGITS.fullmatch(word):
        return float(digits[1].replace(",", ""))
    return _NUMBER_WORDS.get(word, float("nan"))


@lru_cache(maxsize=2**14)
def amounts(words: tuple[str, ...]) -> list[float]:
    """As `number_value`, but each word of "2 million" or "twenty-five" has that of the whole."""
    values, number = list(map(number_value, words)), list[int]()
    for k, word in enumerate(words):
        if number and word in _SCALES:
            values[k] = round(values[number[-1]] * _SCALES[word], 3)
        elif number and words[number[-1]] in _TENS.split() and 0 < _NUMBER_WORDS.get(word, 0) < 10:
            values[k] += values[number[-1]]
        elif word == "-":
            continue
        else:
            number = []
        if not isnan(values[k]):
            number.append(k)
        for each in number:
            values[each] = values[k]
    return values


@lru_cache(maxsize=2**16)
def trigrams(word: str) -> frozenset[str]:
    padded = f" {word} "
    return frozenset(padded[k : k + 3] for k in range(len(word)))
