"""A text as a forest of words, and texts that bring their own words or parse."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise
from math import ceil
from textwrap import shorten
from typing import Any, NamedTuple

import numpy as np

from lclr_torch.data.cells import WordList
from lclr_torch.pairs.text.letters import tidy_word
from lclr_torch.spaces.batch import starts_of

BETWEEN_WORDS = " \t\r\n"
_SPACED_WORD = re.compile(f"[^{BETWEEN_WORDS}]+")
_COLUMNS = "words", "lemmas", "tags", "heads", "labels", "entities"
_STOPS, _CLOSERS = set(".!?。؟।"), set("')]»」")
_LONGEST_SENTENCE = 120  # tokens


# Not a dataclass: Lightning would take one apart, field by field, wherever a batch holds it.
class Parse:
    """One side of a pair, as a rule sees it. Each attribute is an array with an entry per word.

    Attributes:
        words: the tokens, as they are written.
        lemmas: their lemmas, in lower case.
        tags: universal parts of speech, such as "NOUN"; "" if unknown.
        heads: the number of each word's head; −1 for the root of each sentence.
        labels: the label of the edge from the head, such as "nsubj".
        entities: the type of the entity that the word is part of, such as "PERSON"; or "".
    """

    words: np.ndarray
    lemmas: np.ndarray
    tags: np.ndarray
    heads: np.ndarray
    labels: np.ndarray
    entities: np.ndarray

    def __init__(self, **columns: Sequence[Any] | np.ndarray) -> None:
        for name in _COLUMNS:
            setattr(self, name, np.array(columns[name], np.int64 if name == "heads" else object))

    def __repr__(self) -> str:
        return f"Parse({self.to_json()})"

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def edges(self) -> np.ndarray:
        """(edges, 2): the head and the dependent, in the order of the edge blocks of h."""
        dependents = np.flatnonzero(self.heads >= 0)
        return np.column_stack([self.heads[dependents], dependents])

    @cached_property
    def sentences(self) -> Sequence["Parse"]:
        """The parse of each sentence. A sentence of over 120 tokens is cut into equal pieces."""
        bounds = [0]
        for end in [*self._sentence_ends(), len(self)]:
            pieces = ceil((end - bounds[-1]) / _LONGEST_SENTENCE)
            bounds += np.linspace(bounds[-1], end, pieces + 1)[1:].astype(int).tolist()
        return [self] if len(bounds) == 2 else [self._cut(*span) for span in pairwise(bounds)]

    def to_json(self) -> str:
        return json.dumps({name: getattr(self, name).tolist() for name in _COLUMNS})

    def _sentence_ends(self) -> Iterator[int]:
        """After a full stop and any closing marks, where a sentence may begin."""
        worded = np.flatnonzero([any(map(str.isalnum, word)) for word in self.words])
        may_begin, has_stop, in_quotes = self._may_begin(), False, False
        for k, word in enumerate(self.words[: worded.max(initial=0) + 1]):
            closes = word in _CLOSERS or (word == '"' and in_quotes)
            if has_stop and may_begin[k] and not (closes or word[0] in _STOPS) and k > worded[0]:
                yield k
            has_stop = word[-1] in _STOPS or (has_stop and closes)
            in_quotes ^= word == '"'

    def _may_begin(self) -> np.ndarray:
        """Where a new tree does or, in a chain, where a word is not in lower case."""
        if not any(self.labels):
            return np.array([not word[0].islower() for word in self.words])
        may_begin = np.ones(len(self), bool)
        for left, right in np.sort(self.edges, axis=1):
            may_begin[left + 1 : right + 1] = False
        return may_begin

    def _cut(self, start: int, stop: int) -> "Parse":
        columns = {name: getattr(self, name)[start:stop] for name in _COLUMNS}
        heads = columns.pop("heads")
        piece = Parse(
            heads=np.where((start <= heads) & (heads < stop), heads - start, -1), **columns
        )
        piece.sentences = [piece]
        return piece


@lru_cache(maxsize=2**13)
def joined(*sentences: Parse) -> Parse:
    """The text of these sentences, whatever marks they hold."""
    columns = {name: np.concatenate([getattr(s, name) for s in sentences]) for name in _COLUMNS}
    shifts = np.repeat(starts_of(sentences), list(map(len, sentences)))
    heads = columns.pop("heads")
    text = Parse(heads=np.where(heads < 0, -1, heads + shifts), **columns)
    text.sentences = [text] if len(sentences) == 1 else list(map(joined, sentences))
    return text


class ParsedPair(NamedTuple):
    """The two texts of an example, as a rule gets them.

    Attributes:
        a: the first text's parse.
        b: the second text's parse.
    """

    a: Parse
    b: Parse

    def __repr__(self) -> str:
        return repr(tuple(shorten(" ".join(text.words), 50, placeholder="…") for text in self))


def chain(words: Sequence[str]) -> Parse:
    """Each word hangs on the one before it."""
    blank = [""] * len(words)
    return Parse(
        words=words,
        lemmas=[word.casefold() for word in words],
        tags=blank,
        heads=range(-1, len(words) - 1),
        labels=blank,
        entities=blank,
    )


class Tokenised(WordList):
    """A text whose words are kept as they are given. It reads as the words with spaces between."""

    parse: Parse | None

    def __new__(cls, words: Sequence[str], parse: Parse | None = None) -> "Tokenised":
        text = super().__new__(cls, words)
        text.parse = parse
        return text

    def __getnewargs__(self) -> tuple:
        return self.words, self.parse


class Document(str):
    """A text whose sentences are kept as they are given. It reads as them with spaces between."""

    sentences: Sequence[str]

    def __new__(cls, sentences: Sequence[str]) -> "Document":
        text = super().__new__(cls, " ".join(sentences))
        text.sentences = sentences
        return text

    def __getnewargs__(self) -> tuple:
        return (self.sentences,)


def parsed_pairs(
    xs: Iterable[Iterable[str]], parses: Callable[[Sequence[str]], list[Parse]]
) -> list[ParsedPair]:
    """All their texts are parsed in one call."""
    found = parses([text for x in xs for text in x])
    return list(map(ParsedPair, found[::2], found[1::2]))


def tidied_words(words: Sequence[str]) -> Tokenised:
    """A word that is all invisible marks is kept as it is."""
    return Tokenised([tidy_word(word) or word for word in words])


def spaced_words(text: str) -> Tokenised:
    """Aligners split at ASCII white space alone, so a no-break space is part of a word."""
    if isinstance(text, Tokenised):
        return text
    return Tokenised(_SPACED_WORD.findall(text))
