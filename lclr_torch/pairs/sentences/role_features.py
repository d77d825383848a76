"""Features of a match that say whether its two words have the same arguments and polarity.

One fault makes a claim false however long the claim is. So its feature is multiplied by the size,
which divides it again.
"""

from collections.abc import Iterator

import numpy as np

from lclr_torch.pairs.sentences.arcs import Arcs
from lclr_torch.pairs.sentences.columns import Feature
from lclr_torch.pairs.sentences.comparison import Comparison
from lclr_torch.pairs.sentences.node_features import Nodes


class NodesWithRoles(Nodes):
    """Roles are compared between words that are alike, and between any two verbs.

    Args:
        size: of each pair.
        covered: the sides whose arcs the other side must have.
    """

    def __init__(self, pairs: Comparison, size: np.ndarray, covered: str) -> None:
        super().__init__(pairs)
        self._arcs, self._covered = Arcs(pairs), covered
        self._size = np.tile(size, 2)[pairs.grid.text]  # for each word

    def match(self) -> Iterator[Feature]:
        yield from super().match()
        grid, arcs = self.grid, self._arcs
        cells = np.flatnonzero(arcs.comparable | grid.both(arcs.verb))
        i, j, alike = grid.i[cells], grid.j[cells], arcs.comparable[cells]
        sides = [arcs.look_for(*{"a": (i, j), "b": (j, i)}[side]) for side in self._covered]
        kept = np.any([found.kept for found in sides], axis=0)
        differs = np.all([found.denied for found in sides], axis=0)
        faults = {
            name: np.any([found.any_arc(found.faults[name]) for found in sides], axis=0)
            for name in sides[0].faults
        }
        counted = {name: holds & alike for name, holds in faults.items()} | {
            "roles exchanged, other verb": faults["roles exchanged"] & ~alike,
            "polarity differs": differs & alike & kept,
            "polarity differs, no role kept": differs & alike & ~kept,
            "polarity differs, other verb": differs & ~alike & kept,
        }
        yield Feature("role kept", kept & arcs.verb[i] & arcs.verb[j], at=cells)
        for name, holds in counted.items():
            yield Feature(name, self._size[j] * holds, at=cells)

    def delete(self) -> Iterator[Feature]:
        yield from super().delete()
        yield Feature("negated verb", self._size * (self._arcs.negated & self._arcs.verb))
