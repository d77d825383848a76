"""Features of matching two words, and of deleting one."""

from collections.abc import Iterator

import numpy as np

from lclr_torch.pairs.sentences.columns import Feature
from lclr_torch.pairs.sentences.comparison import Comparison

_DIRECTED = (("hypernym", "hyponym"), ("whole", "part"))


class Nodes:
    prefix = ""  # of the blocks' names

    def __init__(self, pairs: Comparison) -> None:
        self._pairs, self.grid = pairs, pairs.grid

    def match(self) -> Iterator[Feature]:
        pairs = self._pairs
        words, grid, same = pairs.words, pairs.grid, pairs.same
        near, unlike = pairs.alike & ~same, ~pairs.alike
        rarity = grid.mean(words.rarity)
        yield Feature("same form", grid.same(words.form))
        for name, holds in {"same lemma": same, "alike": near, "unlike": unlike}.items():
            yield Feature(name, holds)
            yield Feature(f"{name} × rarity", holds * rarity)
        yield Feature("spelling", ~same * pairs.spelling)
        yield from _meaning(pairs, rarity)

        same_tag, same_label = grid.same(words.tag.number), grid.same(words.label.number)
        yield Feature("same lemma, tag", same & same_tag, words.tag.at(grid.i))
        yield Feature("other lemma, tag", ~same & same_tag, words.tag.at(grid.i))
        yield Feature("alike, other label", pairs.alike & ~same_label)
        yield Feature("unlike, same label", unlike & same_label)
        yield Feature("distance", np.abs(words.position[grid.i] - words.position[grid.j]))

        entities, numbers = grid.both(words.named), grid.both(words.number)
        yield Feature("same entity", entities & same)
        yield Feature("other entity", entities & unlike)
        yield Feature("entity and none", unlike & ~grid.same(words.named))
        yield Feature("same number", numbers & same)
        yield Feature("other number", numbers & ~same)
        yield Feature("number and none", ~grid.same(words.number))
        for name, flags in {"negation": words.negation, "modality": words.modal}.items():
            governed = words.governs(flags) | flags
            in_a, in_b = governed[grid.i], governed[grid.j]
            yield from pairs.sided((f"{name} lost", "gained"), in_a & ~in_b, in_b & ~in_a)

    def delete(self) -> Iterator[Feature]:
        """For the words of both sides."""
        pairs = self._pairs
        words, every, new = pairs.words, np.ones(len(pairs.words)), ~pairs.echoed
        yield Feature("any", every)
        yield Feature("rarity", words.rarity)
        yield Feature("content word", words.content)
        yield Feature("tag", every, words.tag)
        yield Feature("label", every, words.label)
        yield Feature("entity", every, words.entity)
        yield Feature("word", every, words.common)
        yield Feature("capitalised", words.capitalised)
        yield Feature("number", words.number)
        yield Feature("negation", words.negation)
        yield Feature("modal", words.modal)
        yield Feature("position", words.position)
        yield Feature("has a twin", pairs.twinned)
        yield Feature("new × rarity", new * words.rarity)
        yield Feature("new, and so is its head", new & new[words.head] & (words.head >= 0))
        for name, cosine in pairs.cosines.items():
            yield Feature(f"remoteness {name}", words.content * (1 - pairs.grid.best(cosine)))


def _meaning(pairs: Comparison, rarity: np.ndarray) -> Iterator[Feature]:
    if wordnet := pairs.wordnet:
        for name in ("synonym", "derived", "antonym", "sibling"):
            yield Feature(name, wordnet[name])
        for names in _DIRECTED:
            yield from pairs.sided(names, *(wordnet[name] for name in names))
    if cosines := pairs.cosines:
        yield Feature("cosine alone", ~pairs.same * cosines["alone"])
        yield Feature("cosine in context", cosines["in context"])
        yield Feature("cosine in context × rarity", cosines["in context"] * rarity)
