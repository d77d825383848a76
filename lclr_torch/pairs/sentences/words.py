"""The words of a batch as flat arrays."""

from collections.abc import Hashable, Iterable, Sequence
from typing import TypeVar

import numpy as np

from lclr_torch.pairs.sentences.columns import Category
from lclr_torch.pairs.sentences.vocabulary import Vocabulary
from lclr_torch.pairs.text.parses import Parse
from lclr_torch.pairs.text.words import FUNCTION_TAGS, MODALS, NEGATIONS, amounts, number_value
from lclr_torch.spaces.batch import offsets_of

Key = TypeVar("Key", bound=Hashable)


class Words:
    """Each array has an entry for each word of `parses`, end to end.

    `form`, `lemma` and `kind` are numbers into `forms`, `lemmas` and `kinds`, the distinct words
    in lower case, lemmas, and (lemma, tag) pairs. With `by_amount`, a number may have several
    words.
    """

    def __init__(self, parses: Sequence[Parse], vocabulary: Vocabulary, *, by_amount: bool) -> None:
        def joined(column: str) -> np.ndarray:
            return np.concatenate([getattr(parse, column) for parse in parses])

        written, lemmas, tags, entities = map(joined, ("words", "lemmas", "tags", "entities"))
        self.counts = np.array([len(parse) for parse in parses])
        self.starts = offsets_of(self.counts)
        first, count = (np.repeat(each, self.counts) for each in (self.starts[:-1], self.counts))
        self.place = np.arange(len(written)) - first
        self.remaining = count - self.place
        self.position = ((self.place + 0.5) / count).astype(np.float32)
        heads = joined("heads")
        self.head = np.where(heads >= 0, heads + first, -1)

        self.forms, self.form = numbered(word.casefold() for word in written)
        self.lemmas, self.lemma = numbered(lemmas)
        self.kinds, self.kind = numbered(zip(lemmas, tags, strict=True))
        self.tags, self.labels = tags, joined("labels")
        self.tag = Category.of(tags, vocabulary.tags)
        self.label = Category.of(self.labels, vocabulary.labels)
        self.entity = Category.of(entities, vocabulary.entities)
        self.common = Category.of(self.lemmas, vocabulary.common).at(self.lemma)

        self.rarity = vocabulary.rarity(self.lemmas).astype(np.float32)[self.lemma]
        self.value = np.array([number_value(form) for form in self.forms])[self.form]
        if by_amount:
            texts = (tuple(map(str.casefold, parse.words)) for parse in parses)
            self.value = np.concatenate(list(map(amounts, texts)))
        self.number = ~np.isnan(self.value)
        self.entities, self.named = entities, entities != ""
        self.capitalised = np.array([word[:1].isupper() for word in written]) & (self.place > 0)
        self.mark = np.array([not any(map(str.isalnum, form)) for form in self.forms])[self.form]
        self.content = np.array([tag not in FUNCTION_TAGS for tag in tags]) & ~self.mark
        self.negation, self.modal = self.among(NEGATIONS), self.among(MODALS)

    def __len__(self) -> int:
        return len(self.form)

    def among(self, lemmas: Iterable[str]) -> np.ndarray:
        wanted = frozenset(lemmas)
        return np.array([lemma in wanted for lemma in self.lemmas])[self.lemma]

    def governs(self, flags: np.ndarray) -> np.ndarray:
        """Whether each word has a dependent that is flagged."""
        return np.bincount(self.head[flags & (self.head >= 0)], minlength=len(self)) > 0

    def total(self, values: np.ndarray) -> np.ndarray:
        """(2, pairs): the sum over each a text, and over each b text."""
        return np.add.reduceat(values.astype(float), self.starts[:-1]).reshape(2, -1)


def numbered(keys: Iterable[Key]) -> tuple[list[Key], np.ndarray]:
    """The distinct keys, and the number of each key among them."""
    numbers: dict[Key, int] = {}
    index = np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)
    return list(numbers), index
