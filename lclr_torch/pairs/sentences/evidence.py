"""A claim, and the candidates for its evidence: sentences, alone or in twos, that share its words.

Two sentences go together only if the text links them. They are neighbours, or the earlier one
opens the text, or it is the last that has a subject for the later one's pronoun.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from heapq import nlargest
from itertools import pairwise
from math import fsum, isnan, log1p
from typing import NamedTuple

import numpy as np

from lclr_torch.pairs.pair import Pair
from lclr_torch.pairs.sentences.columns import Feature
from lclr_torch.pairs.text.annotator import sentences_of
from lclr_torch.pairs.text.parses import Parse, ParsedPair, joined
from lclr_torch.pairs.text.roles import refers_back
from lclr_torch.pairs.text.trees import SUBJECTS, Tree
from lclr_torch.pairs.text.words import FUNCTION_TAGS, number_value
from lclr_torch.spaces.batch import starts_of

EVIDENCE = "evidence"
_MOST_ALONE, _MOST_IN_TWOS = 4, 3
_STEM = 5  # letters
_BIGRAM = 0.2  # the weight of two words in a row, beside that of one

Term = str | float | tuple  # a stem, a number or a bigram


class Candidate(NamedTuple):
    """The numbers of one or two sentences, their parse, and their share of the claim's terms."""

    sentences: tuple[int, ...]
    parse: Parse
    coverage: float


class Claim(Pair):
    """A text with one sentence of a hypothesis."""

    parses: ParsedPair

    @classmethod
    def all_of(cls, x: Pair, parsed: ParsedPair) -> list["Claim"]:
        claims = [cls(x.a, sentence) for sentence in sentences_of(x.b, parsed.b)]
        for claim, sentence in zip(claims, parsed.b.sentences, strict=True):
            claim.parses = ParsedPair(parsed.a, sentence)
        return claims

    @cached_property
    def candidates(self) -> list[Candidate]:
        """The time is linear in the text. A term counts less the more of its sentences have it."""
        text, wanted = self.parses.a, _terms(self.parses.b)
        shared = [_terms(sentence) & wanted for sentence in text.sentences]
        counts = Counter(term for terms in shared for term in terms)
        weights = {
            term: log1p(len(shared) / max(counts[term], 1))
            * (_BIGRAM if type(term) is tuple else 1)
            for term in wanted
        }

        def coverage(numbers: tuple[int, ...]) -> float:
            terms = frozenset().union(*(shared[k] for k in numbers))
            return fsum(weights[term] for term in terms) / (fsum(weights.values()) or 1)

        alone = [(k,) for k, terms in enumerate(shared) if terms or not counts]
        twos = [(k, j) for k, j in _links(text) if shared[k] - shared[j] and shared[j] - shared[k]]
        best = [*nlargest(_MOST_ALONE, alone, coverage), *nlargest(_MOST_IN_TWOS, twos, coverage)]
        return [
            Candidate(ks, joined(*(text.sentences[k] for k in ks)), coverage(ks)) for ks in best
        ]

    @property
    def coverage(self) -> float:
        return max(candidate.coverage for candidate in self.candidates)

    @property
    def pairs(self) -> list[ParsedPair]:
        """What is aligned, for each candidate."""
        return [ParsedPair(candidate.parse, self.parses.b) for candidate in self.candidates]

    @property
    def uses(self) -> np.ndarray:
        """bool (candidates, the text's sentences)"""
        uses = np.zeros((len(self.candidates), len(self.parses.a.sentences)), bool)
        for row, candidate in zip(uses, self.candidates, strict=True):
            row[list(candidate.sentences)] = True
        return uses

    @cached_property
    def tokens(self) -> np.ndarray:
        """For each row of the block `match`, its token's position in the whole text."""
        sentences = self.parses.a.sentences
        starts, used = starts_of(sentences), (k for c in self.candidates for k in c.sentences)
        return np.concatenate([starts[k] + np.arange(len(sentences[k])) for k in used])

    def rows(self, candidate: int) -> slice:
        """Those of the block `match` that one candidate has."""
        start = sum(len(earlier.parse) for earlier in self.candidates[:candidate])
        return slice(start, start + len(self.candidates[candidate].parse))


def place_features(candidates: Sequence[Candidate]) -> Iterator[Feature]:
    """They stand beside the features of each candidate and its claim as a whole pair."""
    first, last = (np.array([each.sentences[end] for each in candidates]) for end in (0, -1))
    resumes = np.array([_has_pronoun(each.parse.sentences[-1]) for each in candidates])
    yield Feature("two sentences", first < last)
    yield Feature("two sentences, with a pronoun", resumes & (first < last))
    yield Feature("opens the text", first == 0)
    coverage = np.array([each.coverage for each in candidates])
    yield Feature("telling words shared", coverage)


@lru_cache(maxsize=2**14)
def _terms(sentence: Parse) -> frozenset[Term]:
    """Of the content words."""
    tagged = zip(sentence.lemmas, sentence.tags, strict=True)
    lemmas = [w for w, tag in tagged if tag not in FUNCTION_TAGS and any(map(str.isalnum, w))]
    stems = [w[:_STEM] if isnan(value := number_value(w)) else value for w in lemmas]
    return frozenset([*stems, *pairwise(stems)])


@lru_cache(maxsize=64)
def _links(text: Parse) -> list[tuple[int, int]]:
    """The sentences that may go together."""
    links, named = [], 0
    for later, sentence in enumerate(text.sentences[1:], start=1):
        has_pronoun = _has_pronoun(sentence)
        links += [(k, later) for k in sorted({0, later - 1, named if has_pronoun else 0})]
        named = named if has_pronoun else later
    return links


@lru_cache(maxsize=2**14)
def _has_pronoun(sentence: Parse) -> bool:
    """As its first subject, or before that."""
    tree = Tree(sentence)
    subject = next((k for k, label in enumerate(tree.labels) if label in SUBJECTS), 0)
    return any(refers_back(tree, word) for word in range(subject + 1))
