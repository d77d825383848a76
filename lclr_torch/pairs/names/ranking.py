"""Every query against every candidate under a linear model, without building any features.

A match scores a sum of weights, one for each pair of views. For a tile of queries, those are added
up beforehand for each key that a candidate's segment can have. The recurrence is then that of
`solvers.kernels.alignment`, ties included, vectorised over the queries of the tile. It is written a
second time here because that is far faster than the layer: see docs/results/speed.md.

Scores end in the axes (scorers, queries). The first scorer gives f, and the last chooses the
alignment; only two-stage has two.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from lclr_torch.learning.model import LCLR
from lclr_torch.learning.models.two_stage import tie_bonuses
from lclr_torch.learning.scorers.linear import LinearScorer
from lclr_torch.pairs.names.lengths import TrainedLengths
from lclr_torch.pairs.names.lookup import Alphabet, FeatureTable, Letters
from lclr_torch.solvers.workers import run_jobs
from lclr_torch.spaces.batch import offsets_of
from lclr_torch.support.jit import announced, inlined

_TILE_SIZE = 32
_BLOCKS = "match", "delete_a", "delete_b"
_MATCH, _DELETE_A, _DELETE_B = range(3)


class _Tile(NamedTuple):
    match: np.ndarray  # (keys of b, letters, lengths, scorers, queries)
    delete: np.ndarray  # (letters, scorers, queries)
    length: np.ndarray  # (queries,)


class _Candidates(NamedTuple):
    keys: np.ndarray  # (letters, lengths, views), numbered through all views, which come in threes
    delete: np.ndarray  # (letters, scorers)
    start: np.ndarray
    length: np.ndarray


class Ranker:
    """`scorers` are those that `ModelSpec.linear_scorers` gives for the model."""

    def __init__(
        self,
        scorers: Sequence[LinearScorer],
        model: LCLR,
        a: Alphabet,
        b: Alphabet,
        tables: Mapping[str, FeatureTable],
        lengths: TrainedLengths,
    ) -> None:
        self._layer, self._a, self._b, self._lengths = model.layer, a, b, lengths
        self._has_bonuses = len(scorers) > 1 and model.ties == "rule"
        self._u, self._whole = scorers[0].u.numpy(force=True), scorers[0].global_slice
        weights = np.stack([scorer.u.float().numpy(force=True) for scorer in scorers], axis=1)
        self._tables = {
            block: list(tables[block].weighted(weights[scorers[0].slices[block]]))
            for block in _BLOCKS
        }
        sizes = {view_b: len(table) for _, view_b, table in self._tables["match"]}
        starts = offsets_of(np.array(list(sizes.values()))).tolist()
        self._first_key, self._n_keys = dict(zip(sizes, starts, strict=False)), starts[-1]

    def against(self, names: Sequence[str]) -> Callable[[Sequence[str]], np.ndarray]:
        """The function from some queries to f of each with each of these names."""
        letters = self._b.letters(names)
        keys = letters.keys[..., list(self._first_key)] + np.array(list(self._first_key.values()))
        keys = np.pad(keys, [(0, 0), (0, 0), (0, -keys.shape[2] % 3)])  # the key 0 scores nothing
        delete = self._deletions("delete_b", letters.keys)
        candidates = _Candidates(np.ascontiguousarray(keys), delete, letters.start, letters.length)
        return partial(self._scores, names=candidates)

    def _scores(self, queries: Sequence[str], names: _Candidates) -> np.ndarray:
        letters = self._a.letters(queries)
        scores = np.empty((len(queries), len(names.length)), np.float32)
        n, m = np.indices((letters.length.max() + 1, names.length.max() + 1)).clip(1)
        whole = self._lengths.features(n.ravel(), m.ravel()) @ self._u[self._whole]
        offset, size = (whole + self._u[-1]).reshape(n.shape), self._lengths.size(n, m)
        bonuses = np.zeros((len(_BLOCKS), n.size * self._a.longest * self._b.longest))
        if self._has_bonuses:
            bonuses[:] = [tie_bonuses(block, bonuses.shape[1]) for block in _BLOCKS]

        def score_tile(some: np.ndarray, _: object) -> None:
            filled = np.resize(some, _TILE_SIZE)
            tile = self._tile(Letters(letters.keys, letters.start[filled], letters.length[filled]))
            scores[some] = _align(tile, names, bonuses, size, offset)[: len(some)]

        by_length = np.argsort(letters.length, kind="stable")
        tiles = np.split(by_length, range(_TILE_SIZE, len(queries), _TILE_SIZE))
        run_jobs(score_tile, tiles, self._layer.solver.workers)
        self._layer.solves["kernel"] += scores.size
        return scores

    def _tile(self, queries: Letters) -> _Tile:
        """Past its end a query repeats its last letter, which never reaches its result."""
        places = np.minimum(np.arange(queries.length.max())[:, None], queries.length - 1)
        keys = queries.keys[queries.start + places]  # (letters, queries, lengths, views)
        delete = self._deletions("delete_a", keys).swapaxes(1, 2).copy()
        match = np.zeros((self._n_keys, len(keys), self._a.longest, *delete.shape[1:]), np.float32)
        for view_a, view_b, table in self._tables["match"]:
            weights = table.take(keys[..., view_a].swapaxes(1, 2), axis=-1)
            match[self._first_key[view_b] :][: len(table)] += np.moveaxis(weights, 1, -2)
        return _Tile(match, delete, queries.length)

    def _deletions(self, block: str, keys: np.ndarray) -> np.ndarray:
        """The other side of a deletion's table has the one key 1."""
        return np.sum([table[1].T[keys[..., 0, view]] for view, _, table in self._tables[block]], 0)


@announced("the kernel for ranking names")
def _align(
    tile: _Tile, names: _Candidates, bonuses: np.ndarray, size: np.ndarray, offset: np.ndarray
) -> np.ndarray:
    """f, (queries, names). `size` and `offset` are by the two lengths."""
    n_keys, n, longest_a, scorers, _ = tile.match.shape
    most, longest_b = size.shape[1] - 1, names.keys.shape[1]
    table, width = tile.match.reshape(n_keys, -1), n * longest_a * scorers * _TILE_SIZE
    sums = np.empty((most, longest_b, width), np.float32)
    delete_b = np.empty((most, scorers, _TILE_SIZE), np.float32)
    best, units = np.zeros((most + 1, n + 1, scorers, _TILE_SIZE)), np.zeros(_TILE_SIZE)
    f = np.empty((_TILE_SIZE, len(names.start)), np.float32)
    for name, m in enumerate(names.length):
        for j in range(m):
            letter = names.start[name] + j
            for q in range(longest_b):
                _sum_rows(table, names.keys[letter, q], sums[j, q])
            for scorer in range(scorers):
                for k in range(_TILE_SIZE):
                    delete_b[j, scorer, k] = names.delete[letter, scorer]
        parts = sums[:m].reshape(-1, scorers, _TILE_SIZE), tile.delete, delete_b[:m]
        if bonuses[0, 0] > 0:
            _set_units(units, parts)
        _fill(best, parts, longest_a, longest_b, units, bonuses)
        for k, length in enumerate(tile.length):
            f[k, name] = best[m, length, 0, k] / size[length, m] + offset[length, m]
    return f


@inlined
def _sum_rows(table: np.ndarray, rows: np.ndarray, total: np.ndarray) -> None:
    """Three at a time, since the stores take longest."""
    total[:] = 0
    for view in range(0, len(rows), 3):
        first, second, third = table[rows[view]], table[rows[view + 1]], table[rows[view + 2]]
        for k in range(len(total)):
            total[k] = total[k] + first[k] + second[k] + third[k]


@inlined
def _set_units(units: np.ndarray, parts: tuple[np.ndarray, ...]) -> None:
    """What two-stage multiplies its bonuses by: the size of the highest score other than 0."""
    units[:] = -np.inf
    for block in parts:
        for part in range(len(block)):
            for k in range(_TILE_SIZE):
                score = block[part, 1, k]
                units[k] = np.fmax(units[k], score if score else -np.inf)
    for k in range(_TILE_SIZE):
        units[k] = abs(units[k]) if units[k] > -np.inf else 1.0


@inlined
def _fill(
    best: np.ndarray,
    parts: tuple[np.ndarray, ...],
    longest_a: int,
    longest_b: int,
    units: np.ndarray,
    bonuses: np.ndarray,
) -> None:
    """best[j, i] is for the first j letters of the name and the first i of each query.

    The matches are in the order (b, q, a, p), and their bonuses in the space's, (a, b, p, q).
    """
    match, delete_a, delete_b = parts
    n, m = len(delete_a), len(delete_b)
    for j in range(m + 1):
        for i in range(0 if j else 1, n + 1):
            cell = best[j, i]
            for k in range(_TILE_SIZE):
                cell[-1, k] = -np.inf
            if i:
                _offer(cell, best[j, i - 1], delete_a[i - 1], units, bonuses[_DELETE_A, i - 1])
            if j:
                _offer(cell, best[j - 1, i], delete_b[j - 1], units, bonuses[_DELETE_B, j - 1])
            for q in range(min(j, longest_b)):
                for p in range(min(i, longest_a)):
                    a, b = i - 1 - p, j - 1 - q
                    bonus = bonuses[_MATCH, ((a * m + b) * longest_a + p) * longest_b + q]
                    scores = match[((b * longest_b + q) * n + a) * longest_a + p]
                    _offer(cell, best[b, a], scores, units, bonus)


@inlined
def _offer(
    cell: np.ndarray, before: np.ndarray, part: np.ndarray, units: np.ndarray, bonus: float
) -> None:
    """Let the cell come from `before` by this part, for the queries where that is better.

    `max` or a conditional store would compile to masked stores, which take twice as long.
    """
    if len(cell) == 1:
        for k in range(_TILE_SIZE):
            cell[0, k] = np.fmax(cell[0, k], before[0, k] + part[0, k])
        return
    for k in range(_TILE_SIZE):
        value = before[1, k] + (part[1, k] + units[k] * bonus)
        change = before[0, k] + part[0, k] - cell[0, k]
        cell[0, k] += change if value > cell[1, k] else 0.0
        cell[1, k] = np.fmax(cell[1, k], value)
