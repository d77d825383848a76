"""Every query against every candidate under a linear model, without building any features.

A match scores a sum of weights, one for each pair of views. For a tile of queries, those are added
up beforehand for each key that a candidate's letter can have. The recurrence is then that of
`solvers.kernels.alignment`, ties included, vectorised over the queries of the tile. It is written
a second time here because that is far faster than the layer: docs/names.md has the benchmark.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from lclr_torch.data.rows import chunks
from lclr_torch.nn.layer import ILPLayer
from lclr_torch.nn.linear import LinearScorer
from lclr_torch.solvers.workers import run_jobs
from lclr_torch.spaces.batch import offsets_of, starts_of
from lclr_torch.spaces.jit import inlined, kernel
from lclr_torch.tasks.transliteration import templates
from lclr_torch.tasks.transliteration.lookup import Alphabet, FeatureTable, Letters

_TILE_SIZE = 32
_MOST_QUERIES, _MOST_SCORES = 512, 2**22  # at a time; sorted by length, they fill their tiles

Orders = Sequence[str]


class _Tile(NamedTuple):
    """Axis 0 has the scores that count and then, for two-stage, those that choose the alignment."""

    match: np.ndarray  # (1 or 2, keys of b, letters × queries)
    delete: np.ndarray  # (1 or 2, letters × queries)
    length: np.ndarray  # (queries,)


class _List(NamedTuple):
    keys: np.ndarray  # (letters, views), numbered through all views
    delete: np.ndarray  # (1 or 2, letters)
    start: np.ndarray  # (names + 1,)


class Ranker:
    """The first of `scorers` gives the scores, and the last chooses the alignment."""

    def __init__(
        self,
        scorers: Sequence[LinearScorer],
        layer: ILPLayer,
        a: Alphabet,
        b: Alphabet,
        tables: Mapping[str, FeatureTable],
    ) -> None:
        self._layer, self._a, self._b, self._tables = layer, a, b, tables
        self._weights = list(map(_by_block, scorers))
        self._u, self._whole = scorers[0].u.numpy(force=True), scorers[0].global_slice
        self._matches = [
            [
                (of_a, of_b, table.T.copy())
                for of_a, of_b, table in tables["match"].weighted(own["match"])
            ]
            for own in self._weights
        ]
        sizes = {view_b: len(table) for _, view_b, table in self._matches[0]}
        starts = offsets_of(np.array(list(sizes.values()))).tolist()
        self._first_key, self._n_keys = dict(zip(sizes, starts, strict=False)), starts[-1]

    def rows(self, queries: Iterable[Orders], candidates: Sequence[Orders]) -> Iterator[np.ndarray]:
        """For each query, f of every candidate, in the best order of each one's words."""
        names = self._list(list(chain(*candidates)))
        at_once = int(np.clip(_MOST_SCORES // len(names.start), _TILE_SIZE, _MOST_QUERIES))
        for some in chunks(queries, at_once):
            best = np.full((len(some), len(candidates)), -np.inf, np.float32)
            for part in chunks(((k, name) for k, own in enumerate(some) for name in own), at_once):
                owners, written = zip(*part, strict=True)
                scores = self._scores(written, names)
                if scores.shape[1] > len(candidates):
                    scores = np.maximum.reduceat(scores, starts_of(candidates), axis=1)
                for owner, row in zip(owners, scores, strict=True):
                    np.maximum(best[owner], row, out=best[owner])
            yield from best

    def _scores(self, queries: Sequence[str], names: _List) -> np.ndarray:
        letters, lengths = self._a.letters(queries), np.diff(names.start)
        scores = np.empty((len(queries), len(lengths)), np.float32)
        n, m = np.meshgrid(*(np.arange(x.max() + 1).clip(1) for x in (letters.length, lengths)))
        whole = templates.global_features(n.T.ravel(), m.T.ravel()) @ self._u[self._whole]
        offset, size = (whole + self._u[-1]).reshape(n.T.shape), templates.size(n, m).T.copy()

        def score_tile(some: np.ndarray, _: object) -> None:
            filled = np.resize(some, _TILE_SIZE)
            tile = self._tile(Letters(letters.keys, letters.start[filled], letters.length[filled]))
            _align(tile, names, size, offset, some, scores)

        by_length = np.argsort(letters.length, kind="stable")
        tiles = np.split(by_length, range(_TILE_SIZE, len(queries), _TILE_SIZE))
        run_jobs(score_tile, tiles, self._layer.solver.workers)
        self._layer.solves["kernel"] += scores.size
        return scores

    def _tile(self, queries: Letters) -> _Tile:
        """Past its end a query repeats its last letter, which never reaches its result."""
        places = np.minimum(np.arange(queries.length.max())[:, None], queries.length - 1)
        keys = queries.keys[(queries.start + places).ravel()]
        match = np.zeros((len(self._matches), self._n_keys, len(keys)), np.float32)
        for sums, tables in zip(match, self._matches, strict=True):
            for view_a, view_b, table in tables:
                sums[self._first_key[view_b] :][: len(table)] += table.take(keys[:, view_a], axis=1)
        return _Tile(match, self._deletions("delete_a", keys), queries.length)

    def _list(self, names: Sequence[str]) -> _List:
        letters = self._b.letters(names)
        start = offsets_of(letters.length)
        keys = letters.keys[
            np.repeat(letters.start - start[:-1], letters.length) + np.arange(start[-1])
        ]
        numbered = keys[:, list(self._first_key)] + np.array(list(self._first_key.values()))
        return _List(np.ascontiguousarray(numbered), self._deletions("delete_b", keys), start)

    def _deletions(self, block: str, keys: np.ndarray) -> np.ndarray:
        """The other side of a deletion's table has the one key 1."""
        by_scorer = (self._tables[block].weighted(own[block]) for own in self._weights)
        return np.array([sum(t[keys[:, view], 1] for view, _, t in own) for own in by_scorer])


def _by_block(scorer: LinearScorer) -> dict[str, np.ndarray]:
    u = scorer.u.float().numpy(force=True)
    return {block: u[span] for block, span in scorer.slices.items()}


@kernel("the kernel for ranking names")
def _align(
    tile: _Tile,
    names: _List,
    size: np.ndarray,
    offset: np.ndarray,
    rows: np.ndarray,
    scores: np.ndarray,
) -> None:
    """`size` and `offset` are by the two lengths. Query k fills `scores[rows[k]]`."""
    kinds, width = tile.delete.shape
    match = np.empty((kinds, width), np.float32)
    first = np.zeros(
        (kinds, _TILE_SIZE + width)
    )  # a column of the grid: row i has each query's best
    for kind in range(kinds):
        for k in range(width):
            first[kind, _TILE_SIZE + k] = first[kind, k] + tile.delete[kind, k]
    columns = np.empty((2, kinds, _TILE_SIZE + width))
    for name in range(len(names.start) - 1):
        left, m = first, names.start[name + 1] - names.start[name]
        for letter in range(names.start[name], names.start[name + 1]):
            column = columns[letter % 2]
            for kind in range(kinds):
                _sum_rows(tile.match[kind], names.keys[letter], match[kind])
                for k in range(_TILE_SIZE):
                    column[kind, k] = left[kind, k] + names.delete[kind, letter]
            if kinds == 1:
                _best(column[0], left[0], match[0], tile.delete[0], names.delete[0, letter])
            else:
                _guided(column, left, match, tile.delete, names.delete[:, letter])
            left = column
        for query, row in enumerate(rows):
            n = tile.length[query]
            scores[row, name] = left[0, n * _TILE_SIZE + query] / size[n, m] + offset[n, m]


@inlined
def _sum_rows(table: np.ndarray, rows: np.ndarray, total: np.ndarray) -> None:
    total[:] = 0
    for row in rows:
        addend = table[row]
        for k in range(len(total)):
            total[k] += addend[k]


@inlined
def _best(
    column: np.ndarray, left: np.ndarray, match: np.ndarray, delete_a: np.ndarray, delete_b: float
) -> None:
    for k in range(len(match)):
        below = k + _TILE_SIZE
        column[below] = max(
            max(left[k] + match[k], column[k] + delete_a[k]), left[below] + delete_b
        )


@inlined
def _guided(
    column: np.ndarray,
    left: np.ndarray,
    match: np.ndarray,
    delete_a: np.ndarray,
    delete_b: np.ndarray,
) -> None:
    """Row 1 chooses as `_best` does, and row 0 is summed along its choices."""
    for k in range(match.shape[1]):
        below = k + _TILE_SIZE
        matched = left[1, k] + match[1, k]
        without_a, without_b = column[1, k] + delete_a[1, k], left[1, below] + delete_b[1]
        best = max(matched, without_b)
        total = left[0, below] + delete_b[0] if without_b >= matched else left[0, k] + match[0, k]
        column[0, below] = column[0, k] + delete_a[0, k] if without_a >= best else total
        column[1, below] = max(best, without_a)
