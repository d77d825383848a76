"""Training pairs that only the structure can tell apart, made from the positives' own parses.

A sentence gives some true claims, each of which then gives a false one by a single edit. The true
claims are edited too: into the other voice or another order, or by a negation that the text shares.
So no kind of edit is a sign of the label. A contrast is kept only if the roles tell its claims
apart. Where the edit or the parser went wrong, a model could only learn to distrust shared words.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import compress

import numpy as np

from lclr_torch.data.rows import Row, chunks
from lclr_torch.pairs.pair import Pair
from lclr_torch.pairs.sentences.comparison import Comparison
from lclr_torch.pairs.sentences.support import contradicted
from lclr_torch.pairs.text import edits
from lclr_torch.pairs.text.edits import Words
from lclr_torch.pairs.text.parses import Parse, ParsedPair, Tokenised, parsed_pairs
from lclr_torch.pairs.text.trees import Tree

_LONGEST_SENTENCE = 60  # tokens
_ROWS_AT_ONCE, _PASSES = 64, 3
_DENIED = 0.15  # the share of the sentences that may gain or lose a negation


@dataclass(frozen=True)
class Contrasts:
    """Makes them with a task's own parser and features.

    Attributes:
        symmetric: whether a true claim must also say all that its text does.
    """

    parses: Callable[[Sequence[str]], list[Parse]]
    compared: Callable[[Sequence[ParsedPair]], Comparison]
    rng: np.random.Generator
    symmetric: bool
    _uses: Counter[int] = field(default_factory=Counter)
    _seen: set[Pair] = field(default_factory=set)

    def of(self, rows: Sequence[Row]) -> Iterator[tuple[Row, Row]]:
        """A true and a false row at a time, from the positives in a random order.

        Texts that bring their own parses may be in any language, and are left alone.
        """
        given = [r for r in rows if r.label and not any(getattr(t, "parse", None) for t in r.x)]
        order = np.tile(self.rng.permutation(len(given)), _PASSES)
        for some in chunks((given[k] for k in order), _ROWS_AT_ONCE):
            if not (made := list(self._contrasts(some))):
                continue
            parsed = parsed_pairs((row.x for both in made for row in both), self.parses)
            of_true, of_false = contradicted(self.compared(parsed)).reshape(-1, 2).T
            yield from compress(made, of_false & ~of_true)

    def _contrasts(self, rows: Sequence[Row]) -> Iterator[tuple[Row, Row]]:
        sources = [(row, self._sentence(text)) for row in rows for text in row.x]
        sources = [(row, tree) for row, tree in sources if len(tree) <= _LONGEST_SENTENCE]
        true: dict[Pair, tuple[Row, Tree]] = {}
        for k, (row, sentence) in enumerate(sources):
            neighbour, stranger = (sources[(k + step) % len(sources)][1] for step in (2, 4))
            for text, claim in self._true_claims(sentence, neighbour):
                if (x := Pair(Tokenised(text), Tokenised(claim))) not in self._seen:
                    true[x] = row, stranger
        self._seen.update(true)
        parsed = parsed_pairs(true, self.parses)
        for (x, (row, stranger)), (a, b) in zip(true.items(), parsed, strict=True):
            if false := self._false_claim(Tree(a), Tree(b), stranger):
                origin = f"a contrast made from {row.origin}"
                made = partial(Row, origin=origin, group=row.group, sampled=True)
                yield made(x, True), made(Pair(x.a, Tokenised(false)), False)

    def _true_claims(self, sentence: Tree, other: Tree) -> Iterator[tuple[Words, Words]]:
        """Each with its text, in which the other sentence may stand too."""
        rng, is_apart = self.rng, not (self.symmetric or other.words == sentence.words)
        if not (clause := sentence.words if self.symmetric else edits.core(sentence, rng)):
            return
        claim, beside = Tree(self.parses([Tokenised(clause)])[0]), other.words if is_apart else []
        reworded = edits.other_voice(claim) or edits.fronted(claim) or clause
        texts = [sentence.words] * 2 + [sentence.words + beside, beside + sentence.words]
        yield texts[rng.integers(len(texts))], reworded

        others = [(edits.other_voice(sentence), clause)]
        if rng.random() < _DENIED:
            others.append((edits.negated(sentence, rng), edits.negated(claim, rng)))
        if is_apart and (subject := edits.subject_of(other)):
            pronoun = edits.with_subject(sentence, [("it", "he", "she")[rng.integers(3)]])
            others.append((pronoun and beside + pronoun, edits.with_subject(claim, subject)))
        if chosen := edits.any_of([(a, b) for a, b in others if a and b], rng):
            yield chosen

    def _false_claim(self, text: Tree, claim: Tree, stranger: Tree) -> Words | None:
        """By the edit that has been used least, of those that the claim allows."""
        rng, names, numbers = self.rng, edits.NAMES, edits.NUMBERS
        denial = edits.negated(claim, rng)
        if denial and len(denial) < len(claim):  # or a negation would be a sign of a true claim
            return denial
        ways = [
            edits.exchanged(claim, rng),
            edits.with_other_subject(claim, text, rng),
            edits.borrowed(claim, text, names, rng),
            edits.borrowed(claim, stranger, names, rng),
            edits.borrowed(claim, text, numbers, rng),
            edits.numbers_exchanged(claim, rng),
            edits.with_other_number(claim, text, rng),
            denial,
        ]
        if not (allowed := [k for k, words in enumerate(ways) if words]):
            return None
        way = min(allowed, key=self._uses.__getitem__)
        if ways[way] is denial and self._uses[way] > self._uses.total() / len(ways):
            return None  # any claim allows it, so it would crowd out the others
        self._uses[way] += 1
        return ways[way]

    def _sentence(self, text: str) -> Tree:
        sentences = self.parses([text])[0].sentences
        return Tree(sentences[int(self.rng.integers(len(sentences)))])
