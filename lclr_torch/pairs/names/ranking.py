"""Every query against every candidate under a linear model, without building any features.

A match scores a sum of weights, one for each pair of views. For a tile of queries, those are added
up beforehand for each key that a candidate's segment can have. The recurrence is then that of
`solvers.kernels.segment_alignment`, ties included, vectorised over the queries of the tile. It is
written a second time here because that is far faster than the layer: see docs/results/speed.md.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from lclr_torch.learning.scorers.linear import LinearScorer
from lclr_torch.nn.layer import ILPLayer
from lclr_torch.pairs.names.lengths import TrainedLengths
from lclr_torch.pairs.names.lookup import Alphabet, FeatureTable, Letters
from lclr_torch.solvers.workers import run_jobs
from lclr_torch.spaces.batch import offsets_of
from lclr_torch.support.jit import inlined, kernel

_TILE_SIZE = 32


class _Tile(NamedTuple):
    """Axis 0 has the scores that count and then, for two-stage, those that choose the alignment."""

    match: np.ndarray  # (1 or 2, keys of b, lengths × letters × queries)
    delete: np.ndarray  # (1 or 2, letters × queries)
    length: np.ndarray  # (queries,)


class _List(NamedTuple):
    keys: np.ndarray  # (letters, lengths, views), numbered through all views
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
        lengths: TrainedLengths,
    ) -> None:
        self._layer, self._a, self._b, self._tables, self._lengths = layer, a, b, tables, lengths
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

    def against(self, names: Sequence[str]) -> Callable[[Sequence[str]], np.ndarray]:
        """The function from some queries to f of each with each of these names."""
        return partial(self._scores, names=self._list(names))

    def _scores(self, queries: Sequence[str], names: _List) -> np.ndarray:
        letters, lengths = self._a.letters(queries), np.diff(names.start)
        scores = np.empty((len(queries), len(lengths)), np.float32)
        n, m = np.meshgrid(*(np.arange(x.max() + 1).clip(1) for x in (letters.length, lengths)))
        whole = self._lengths.features(n.T.ravel(), m.T.ravel()) @ self._u[self._whole]
        offset, size = (whole + self._u[-1]).reshape(n.T.shape), self._lengths.size(n, m).T.copy()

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
        by_length = keys.swapaxes(0, 1).reshape(-1, keys.shape[2])
        match = np.zeros((len(self._matches), self._n_keys, len(by_length)), np.float32)
        for sums, tables in zip(match, self._matches, strict=True):
            for view_a, view_b, table in tables:
                own = table.take(by_length[:, view_a], axis=1)
                sums[self._first_key[view_b] :][: len(table)] += own
        return _Tile(match, self._deletions("delete_a", keys), queries.length)

    def _list(self, names: Sequence[str]) -> _List:
        letters = self._b.letters(names)
        start = offsets_of(letters.length)
        keys = letters.keys[
            np.repeat(letters.start - start[:-1], letters.length) + np.arange(start[-1])
        ]
        numbered = keys[..., list(self._first_key)] + np.array(list(self._first_key.values()))
        return _List(np.ascontiguousarray(numbered), self._deletions("delete_b", keys), start)

    def _deletions(self, block: str, keys: np.ndarray) -> np.ndarray:
        """The other side of a deletion's table has the one key 1."""
        by_scorer = (self._tables[block].weighted(own[block]) for own in self._weights)
        return np.array([sum(t[keys[:, 0, view], 1] for view, _, t in own) for own in by_scorer])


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
    (kinds, width), longest_b = tile.delete.shape, names.keys.shape[1]
    match = np.empty((kinds, tile.match.shape[2]), np.float32)
    # The last columns of the grid. Row i of a column has each query's best for its first i letters.
    columns = np.zeros((longest_b + 1, kinds, _TILE_SIZE + width))
    first = columns[0].copy()
    for kind in range(kinds):
        for k in range(width):
            first[kind, _TILE_SIZE + k] = first[kind, k] + tile.delete[kind, k]
    for name in range(len(names.start) - 1):
        column, m = first, names.start[name + 1] - names.start[name]
        for j in range(1, m + 1):
            letter, left, column = names.start[name] + j - 1, column, columns[j % len(columns)]
            for kind in range(kinds):
                _add(left[kind], names.delete[kind, letter], column[kind])
            for q in range(min(j, longest_b)):
                before = first if q == j - 1 else columns[(j - 1 - q) % len(columns)]
                for kind in range(kinds):
                    _sum_rows(tile.match[kind], names.keys[letter - q, q], match[kind])
                for p in range(min(match.shape[1] // width, width // _TILE_SIZE)):
                    _offer(column, (p + 1) * _TILE_SIZE, before, match, p * width, False)
            _offer(column, _TILE_SIZE, column, tile.delete, 0, True)
        for query, row in enumerate(rows):
            n = tile.length[query]
            scores[row, name] = column[0, n * _TILE_SIZE + query] / size[n, m] + offset[n, m]


@inlined
def _add(values: np.ndarray, addend: float, total: np.ndarray) -> None:
    for k in range(len(total)):
        total[k] = values[k] + addend


@inlined
def _sum_rows(table: np.ndarray, rows: np.ndarray, total: np.ndarray) -> None:
    total[:] = 0
    for row in rows:
        addend = table[row]
        for k in range(len(total)):
            total[k] += addend[k]


@inlined
def _offer(
    column: np.ndarray, down: int, before: np.ndarray, part: np.ndarray, start: int, wins_ties: bool
) -> None:
    """Let each cell come, by one more part, from the cell of `before` that is `down` above it.

    The last row of axis 0 chooses. If there is another, it is summed along those choices.
    """
    for row in range(down, column.shape[1], _TILE_SIZE):
        best, source = column[-1, row:], before[-1, row - down :]
        scores = part[-1, start + row - down :]
        if len(column) > 1:
            total, summed, terms = (
                column[0, row:],
                before[0, row - down :],
                part[0, start + row - down :],
            )
            for k in range(_TILE_SIZE):
                value = source[k] + scores[k]
                wins = (value > best[k]) | (wins_ties & (value == best[k]))
                total[k] = summed[k] + terms[k] if wins else total[k]
        for k in range(_TILE_SIZE):
            best[k] = max(best[k], source[k] + scores[k])
