"""Every item of a against every item of b, for all the pairs of a batch."""

import numpy as np

from lclr_torch.spaces.batch import offsets_of


class Grid:
    """Items, words or edges, are numbered through all the a texts and then all the b texts.

    Args:
        counts: the number of items in each text.

    Attributes:
        i, j: each cell's item of a and item of b. Cells are by pair, then row-major.
        text: each item's text.
        sides: the items of "a" and of "b".
    """

    def __init__(self, counts: np.ndarray) -> None:
        n_pairs, starts = len(counts) // 2, offsets_of(counts)
        self.text = np.repeat(np.arange(len(counts)), counts)
        self.sides = {"a": slice(0, starts[n_pairs]), "b": slice(starts[n_pairs], None)}
        partner = self.text[self.sides["a"]] + n_pairs
        rows = offsets_of(counts[partner])
        self._shift = rows[:-1] - starts[partner]
        self.i = np.repeat(np.arange(len(partner)), counts[partner])
        self.j = np.arange(rows[-1]) - self._shift[self.i]

    def cell(self, i: np.ndarray, j: np.ndarray) -> np.ndarray:
        return self._shift[i] + j

    def same(self, values: np.ndarray) -> np.ndarray:
        return values[self.i] == values[self.j]

    def both(self, flags: np.ndarray) -> np.ndarray:
        return flags[self.i] & flags[self.j]

    def mean(self, values: np.ndarray) -> np.ndarray:
        return (values[self.i] + values[self.j]) / 2

    def best(self, cells: np.ndarray) -> np.ndarray:
        """For each item, the largest value among its cells, and at least 0."""
        best, some = np.zeros(len(self.text), cells.dtype), np.flatnonzero(cells > 0)
        np.maximum.at(best, self.i[some], cells[some])
        np.maximum.at(best, self.j[some], cells[some])
        return best
