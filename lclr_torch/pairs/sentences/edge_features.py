"""Features of matching two edges, and of deleting one. An edge goes by its dependent."""

from collections.abc import Iterator

import numpy as np

from lclr_torch.pairs.sentences.columns import Feature
from lclr_torch.pairs.sentences.comparison import Comparison
from lclr_torch.pairs.sentences.grid import Grid


class Edges:
    prefix = "edge_"

    def __init__(self, pairs: Comparison) -> None:
        self._pairs, words = pairs, pairs.words
        self._dependent = np.flatnonzero(words.head >= 0)
        self._head = words.head[self._dependent]
        self._label = words.label.at(self._dependent)
        self._rarity = words.rarity[self._dependent]
        counts = np.bincount(pairs.grid.text[self._dependent], minlength=len(words.counts))
        self.grid = Grid(counts)
        self._heads = self._cells(self._head, self._head)
        self._dependents = self._cells(self._dependent, self._dependent)

    def match(self) -> Iterator[Feature]:
        pairs, grid = self._pairs, self.grid
        heads, dependents = pairs.alike[self._heads], pairs.alike[self._dependents]
        both, same_label = heads & dependents, grid.same(self._label.number)
        kinds = {
            "alike ends": both,
            "alike heads only": heads & ~dependents,
            "alike dependents only": dependents & ~heads,
        }
        for name, holds in kinds.items():
            yield Feature(name, holds)
            yield Feature(f"{name} × rarity", holds * grid.mean(self._rarity))
            yield Feature(f"{name}, label", holds & same_label, self._label.at(grid.i))
        yield Feature("unlike ends", ~heads & ~dependents)
        yield Feature("same label", same_label)
        yield Feature("alike ends, other label", both & ~same_label)
        yield Feature("alike ends, other order", both & ~grid.same(self._head < self._dependent))
        displaced = grid.both(pairs.twinned[self._dependent] & pairs.words.content[self._dependent])
        yield Feature("other dependent, with a twin elsewhere", heads & ~dependents & displaced)

    def delete(self) -> Iterator[Feature]:
        """For the edges of both sides."""
        pairs, words, every = self._pairs, self._pairs.words, np.ones(len(self._head))
        head, dependent = pairs.echoed[self._head], pairs.echoed[self._dependent]
        severed, content = head & dependent, words.content[self._dependent]
        yield Feature("any", every)
        yield Feature("label", every, self._label)
        yield Feature("new dependent", head & ~dependent)
        yield Feature("new head", dependent & ~head)
        yield Feature("both ends recur", severed)
        yield Feature("both ends recur × rarity", severed * self._rarity)
        yield Feature("both ends recur, entity", severed & words.named[self._dependent])
        yield Feature("both ends recur, label", severed, self._label)
        yield Feature("both ends recur, tag", severed, words.tag.at(self._dependent))
        reverse = pairs.alike[self._cells(self._head, self._dependent)]
        reverse &= pairs.alike[self._cells(self._dependent, self._head)]
        yield Feature("recurs reversed", self.grid.best(reverse))
        role = pairs.same[self._dependents] & self.grid.same(self._label.number)
        yield Feature("dependent has another role", severed & content & ~self.grid.best(role))

    def _cells(self, end_a: np.ndarray, end_b: np.ndarray) -> np.ndarray:
        """For each pair of edges, the cell of these two of their words."""
        return self._pairs.grid.cell(end_a[self.grid.i], end_b[self.grid.j])
