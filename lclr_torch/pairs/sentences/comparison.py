"""How each word of a relates to each word of b. All the features start from here."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

import numpy as np
from scipy import sparse

from lclr_torch.pairs.sentences.columns import Feature
from lclr_torch.pairs.sentences.grid import Grid
from lclr_torch.pairs.sentences.vocabulary import Vocabulary
from lclr_torch.pairs.sentences.words import Words, numbered
from lclr_torch.pairs.text.annotator import Annotator
from lclr_torch.pairs.text.parses import Parse
from lclr_torch.pairs.text.wordnet import Senses
from lclr_torch.pairs.text.words import trigrams
from lclr_torch.spaces.batch import offsets_of

_ALIKE_SPELLING = 0.55
_ALIKE_VECTORS = 0.65


class Comparison:
    """A batch of pairs. An array has an entry for each cell of `grid`, unless it says otherwise.

    Args:
        parses: all the a texts, then all the b texts.
        units: the same words, in the stretches that the encoder reads at once.
        symmetric: whether features must not tell a from b.
        by_amount: as for `Words`.
    """

    def __init__(
        self,
        parses: Sequence[Parse],
        vocabulary: Vocabulary,
        annotator: Annotator,
        units: Sequence[Parse],
        *,
        symmetric: bool,
        by_amount: bool,
    ) -> None:
        self.parses, self._units = parses, units
        self._annotator, self._symmetric = annotator, symmetric
        self.words = words = Words(parses, vocabulary, by_amount=by_amount)
        self.grid = grid = Grid(words.counts)
        self.same = grid.same(words.lemma) | grid.same(words.form) | grid.same(words.value)
        self.twinned = grid.best(self.same)  # for each word: whether the other text has it too

    @cached_property
    def spelling(self) -> np.ndarray:
        """The Dice coefficient of the words' letter trigrams."""
        grams, form = _incidence([trigrams(form) for form in self.words.forms]), self.words.form
        sizes = np.diff(grams.indptr).astype(np.float32)[form]
        return self._shared(grams, grams, form) / self.grid.mean(sizes)

    @cached_property
    def wordnet(self) -> dict[str, np.ndarray]:
        """Relations between different words, read as "b is a hypernym of a"."""
        if self._annotator.wordnet is None:
            return {}
        senses = self._annotator.wordnet.senses(*zip(*self.words.kinds, strict=True))
        stacked = _incidence([names for column in zip(*senses, strict=True) for names in column])
        n = len(senses)
        lists = {name: stacked[k * n : (k + 1) * n] for k, name in enumerate(Senses._fields)}

        def meet(of_a: str, of_b: str) -> np.ndarray:
            return (self._shared(lists[of_a], lists[of_b], self.words.kind) > 0) & ~self.same

        return {
            "synonym": meet("synsets", "synsets"),
            "derived": meet("derived", "synsets") | meet("synsets", "derived"),
            "antonym": meet("antonyms", "synsets") | meet("synsets", "antonyms"),
            "sibling": meet("parents", "parents"),
            "hypernym": meet("ancestors", "synsets"),
            "hyponym": meet("synsets", "ancestors"),
            "whole": meet("wholes", "synsets"),
            "part": meet("synsets", "wholes"),
        }

    @cached_property
    def cosines(self) -> dict[str, np.ndarray]:
        """Of the words' vectors, each encoded "alone" and "in context"."""
        if (encoder := self._annotator.encoder) is None:
            return {}
        alone = _unit(np.concatenate(encoder.vectors([form] for form in self.words.forms)))
        return {
            "alone": _products(np.split(alone[self.words.form], self.words.starts[1:-1])),
            "in context": _products([_unit(vectors) for vectors in self._vectors]),
        }

    @cached_property
    def text_cosine(self) -> np.ndarray:
        """For each pair. It needs an encoder."""
        sums = np.stack([vectors.sum(axis=0, dtype=np.float32) for vectors in self._vectors])
        return np.einsum("pd,pd->p", *np.split(_unit(sums), 2))

    @cached_property
    def related(self) -> np.ndarray:
        """Whether the words are close by their spelling or in WordNet."""
        close = self.spelling > _ALIKE_SPELLING
        return close | self.wordnet["synonym"] | self.wordnet["derived"] if self.wordnet else close

    @cached_property
    def alike(self) -> np.ndarray:
        """Whether the words are the same, or close by any of the measures."""
        close = self.related
        if self.cosines:
            close = close | (self.cosines["alone"] > _ALIKE_VECTORS)
        return self.same | (close & ~self.grid.both(self.words.number))

    @cached_property
    def echoed(self) -> np.ndarray:
        """For each word: whether the other text has one that is alike."""
        return self.grid.best(self.alike)

    def sided(self, names: tuple[str, str], a: np.ndarray, b: np.ndarray) -> Iterator[Feature]:
        """Two features that trade places when the texts do; if symmetric, what stays of them.

        The second name has only the last words, in which it differs from the first.
        """
        if self._symmetric:
            yield Feature(" or ".join(names), np.maximum(a, b))
            yield Feature(" and ".join(names), np.minimum(a, b))
        else:
            shared = names[0].split()[: -len(names[1].split())]
            yield Feature(names[0], a)
            yield Feature(" ".join([*shared, names[1]]), b)

    @cached_property
    def _vectors(self) -> list[np.ndarray]:
        assert self._annotator.encoder is not None
        vectors = self._annotator.encoder.vectors(unit.words.tolist() for unit in self._units)
        return np.split(np.concatenate(vectors), self.words.starts[1:-1])

    def _shared(self, a: sparse.csr_array, b: sparse.csr_array, row: np.ndarray) -> np.ndarray:
        """How many columns a cell's words have in common, given each word's row of a and of b."""
        counts = a @ b.T
        counts.sort_indices()
        return counts[row[self.grid.i], row[self.grid.j]]


def _incidence(sets: Sequence[Collection[str]]) -> sparse.csr_array:
    members, columns = numbered(member for each in sets for member in each)
    starts = offsets_of(np.array([len(each) for each in sets]))
    ones = np.ones(len(columns), np.float32)
    return sparse.csr_array((ones, columns, starts), shape=(len(sets), len(members)))


def _unit(vectors: np.ndarray) -> np.ndarray:
    wide = vectors.astype(np.float32)
    return wide / np.sqrt(np.einsum("wd,wd->w", wide, wide)).clip(1e-6)[:, None]


def _products(vectors: list[np.ndarray]) -> np.ndarray:
    half = len(vectors) // 2
    pairs = zip(vectors[:half], vectors[half:], strict=True)
    return np.concatenate([(a @ b.T).ravel() for a, b in pairs])
