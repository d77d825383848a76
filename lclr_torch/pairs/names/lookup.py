"""The sparse features of every match in a batch, by table look-up in compiled code."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from lclr_torch.pairs.names.templates import Entry
from lclr_torch.pairs.names.views import keys_of
from lclr_torch.pairs.text.folding import Folding
from lclr_torch.spaces.batch import offsets_of
from lclr_torch.support.jit import compiled

_CACHED_NAMES = 2**13
_NAMES_TO_TELL_A_SCRIPT = 200


class Letters(NamedTuple):
    """One side of a batch: example k has the rows keys[start[k] : start[k] + length[k]]."""

    keys: np.ndarray  # (letters, longest, views), for each segment that starts at the letter
    start: np.ndarray
    length: np.ndarray

    def single(self) -> "Letters":
        """Without the segments of several letters."""
        return self._replace(keys=np.ascontiguousarray(self.keys[:, :1]))

    def blank(self) -> "Letters":
        """One letter for each example. Its key under the view "any" is that of every letter."""
        keys = self.keys[:1, :1].copy()
        return Letters(keys, np.zeros_like(self.start), np.ones_like(self.length))


class Alphabet:
    """Numbers one side's keys from 1 within each view. An unseen key is 0, and fires nothing."""

    def __init__(self, keys: Sequence[tuple[str, str]], fold: Folding, longest: int) -> None:
        numbers: dict[str, dict[str, int]] = defaultdict(dict, {"any": {"any": 1}})
        for view, key in keys:
            numbers[view].setdefault(key, len(numbers[view]) + 1)
        self.numbers, self._fold, self.longest = dict(numbers), fold, longest
        self.capacity = _CACHED_NAMES
        self._cache: dict[str, np.ndarray] = {}

    def column(self, view: str) -> int:
        return list(self.numbers).index(view)

    def familiarity(self, names: Sequence[str]) -> float:
        """The share of their letters that this side had in training."""
        some = names[:: len(names) // _NAMES_TO_TELL_A_SCRIPT + 1]
        letters = [letter for name in some for letter in self._fold(name) if letter.isalpha()]
        return sum(letter in self.numbers["letter"] for letter in letters) / max(len(letters), 1)

    def letters(self, names: Sequence[str]) -> Letters:
        number = {name: k for k, name in enumerate(dict.fromkeys(names))}
        index = np.fromiter(map(number.__getitem__, names), np.int64, len(names))
        keys = [self._keys(name) for name in number]
        length = np.array([len(rows) for rows in keys])
        return Letters(np.concatenate(keys), offsets_of(length)[index], length[index])

    def _keys(self, name: str) -> np.ndarray:
        if name not in self._cache:
            if len(self._cache) >= self.capacity:
                self._cache.clear()
            letters = self._fold(name)
            by_view = [
                [numbers.get(key, 0) for key in keys_of(view, letters, self.longest)]
                for view, numbers in self.numbers.items()
            ]
            keys = np.array(by_view, np.int32).T.copy()
            self._cache[name] = keys.reshape(len(letters), self.longest, -1)
        return self._cache[name]


class FeatureTable:
    """One block's features, as a table from two keys to a column for each pair of views.

    Args:
        letter_value: the value of a feature that names letters and nothing else. Others are 1.
    """

    def __init__(
        self, entries: Sequence[Entry], a: Alphabet, b: Alphabet, letter_value: float
    ) -> None:
        column = {name: k for k, name in enumerate(dict.fromkeys(e.name for e in entries))}
        self.names = list(column)
        self._values = np.ones(len(column), np.float32)
        plain = [e for e in entries if e.view_a == "letter" and e.view_b in ("letter", "any")]
        self._values[[column[entry.name] for entry in plain]] = letter_value
        tables = {
            (view_a, view_b): np.full((len(a.numbers[view_a]) + 1, len(b.numbers[view_b]) + 1), -1)
            for view_a, view_b in dict.fromkeys((e.view_a, e.view_b) for e in entries)
        }
        for view_a, key_a, view_b, key_b, name in entries:
            cell = a.numbers[view_a][key_a], b.numbers[view_b][key_b]
            tables[view_a, view_b][cell] = column[name]
        self._cells = np.concatenate([table.ravel() for table in tables.values()], dtype=np.int32)
        starts = offsets_of(np.array([table.size for table in tables.values()]))
        # For each table: its two views, where its cells start, and its width.
        self._layout = np.array(
            [
                (a.column(view_a), b.column(view_b), start, table.shape[1])
                for ((view_a, view_b), table), start in zip(tables.items(), starts, strict=False)
            ]
        )

    def weighted(self, weights: np.ndarray) -> Iterator[tuple[int, int, np.ndarray]]:
        """Each pair of views, as columns of `Letters.keys`, with the weights of each two keys.

        `weights` is (features, scorers), and each table (keys of b, scorers, keys of a).
        """
        cells = np.pad(weights * self._values[:, None], ((0, 1), (0, 0)))[self._cells]
        tables = np.split(cells, self._layout[1:, 2])
        for (view_a, view_b, _, width), table in zip(self._layout.tolist(), tables, strict=True):
            yield view_a, view_b, table.reshape(-1, width, cells.shape[1]).transpose(1, 2, 0).copy()

    def features(self, a: Letters, b: Letters) -> sparse.csr_array:
        """A row for each segment of a with each segment of b, example by example."""
        columns, starts = _look_up(self._cells, self._layout, a, b)
        values = self._values.take(columns)
        return sparse.csr_array((values, columns, starts), (len(starts) - 1, len(self.names)))


@compiled
def _look_up(
    cells: np.ndarray, layout: np.ndarray, a: Letters, b: Letters
) -> tuple[np.ndarray, np.ndarray]:
    n_rows, longest_a, longest_b = 0, a.keys.shape[1], b.keys.shape[1]
    for example in range(len(a.start)):
        n_rows += a.length[example] * b.length[example] * longest_a * longest_b
    columns, starts = np.empty(n_rows * len(layout), np.int32), np.zeros(n_rows + 1, np.int32)
    table_row = np.empty((longest_a, len(layout)), np.int64)
    row = found = 0
    for example in range(len(a.start)):
        for i in range(a.start[example], a.start[example] + a.length[example]):
            for p in range(longest_a):
                for table in range(len(layout)):
                    key = a.keys[i, p, layout[table, 0]]
                    table_row[p, table] = layout[table, 2] + key * layout[table, 3]
            for j in range(b.start[example], b.start[example] + b.length[example]):
                for p in range(longest_a):
                    for q in range(longest_b):
                        for table in range(len(layout)):
                            column = cells[table_row[p, table] + b.keys[j, q, layout[table, 1]]]
                            columns[found] = column
                            found += column >= 0
                        row += 1
                        starts[row] = found
    return columns[:found], starts
