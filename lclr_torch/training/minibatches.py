"""The training set as fixed minibatches, encoded once if memory allows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from lclr_torch.data.rows import Pair, Row
from lclr_torch.nn.examples import Batch
from lclr_torch.nn.model import LCLR
from lclr_torch.training.team import ALONE, Team

_CACHE_BYTES = 2**29

Mine = Callable[[LCLR, np.random.Generator], Sequence[Row]]


class Minibatches:
    """Rows dealt at random into minibatches. Those past the cache are encoded at each use.

    Args:
        rng: None keeps the rows in order.
        gold_only: rows with a gold structure and no label, which only `with_gold` gives.
        mine: gives as many rows anew, among them the negatives that a model finds hard.
        team: each rank encodes only its own share of a minibatch.
    """

    def __init__(
        self,
        rows: Sequence[Row],
        encode: Callable[[Sequence], Batch],
        *,
        batch_size: int,
        rng: np.random.Generator | None,
        gold_only: Sequence[Row] = (),
        mine: Mine | None = None,
        team: Team = ALONE,
    ) -> None:
        self.n_examples, self.mine, self.team = len(rows), mine, team
        self._order = np.arange(len(rows)) if rng is None else rng.permutation(len(rows))
        self.groups = np.array_split(self._order, -(-len(rows) // batch_size)) if rows else []
        self._encode, self._batch_size, self._gold_only = encode, batch_size, gold_only
        self.use(rows)

    def use(self, rows: Sequence[Row]) -> None:
        """Put these in the places of the present rows, and let go of the cache."""
        self._rows, self._cached_bytes = rows, 0
        self._cache: dict[int, Batch] = {}

    def __len__(self) -> int:
        return len(self.groups)

    def __iter__(self) -> Iterator[Batch]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, number: int) -> Batch:
        """This rank's share. If that is empty, a stand-in keeps the rank in step with the rest."""
        if number in self._cache:
            return self._cache[number]
        group = self.groups[number]
        rows = [self._rows[k] for k in group[self.own(number)].tolist() or group[:1]]
        batch = self._encode([row.x for row in rows])
        carried = zip(rows, batch.gold or [None] * len(rows), strict=True)
        labels = [row.label for row in rows]
        batch = replace(
            batch,
            label=None if None in labels else torch.tensor(labels),
            gold=[own if row.gold is None else row.gold for row, own in carried],
            ids=[f"({row.origin})" for row in rows],
        )
        if self._cached_bytes < _CACHE_BYTES:
            self._cache[number] = batch
            self._cached_bytes += _bytes(batch)
        return batch

    def own(self, number: int) -> np.ndarray:
        """The places in a minibatch that fall to this rank. Each rank gets long and short pairs."""
        group, size = self.groups[number], self.team.size
        if size == 1:
            return np.arange(len(group))
        by_cost = np.argsort([-_cost(self._rows[k]) for k in group], kind="stable")
        turn = np.arange(len(group)) % (2 * size)
        return by_cost[np.minimum(turn, 2 * size - 1 - turn) == self.team.rank]

    @property
    def labels(self) -> np.ndarray:
        return np.array([row.label for row in self._dealt()])

    def by_label(self) -> tuple["Minibatches", "Minibatches"]:
        """The positives and the negatives. They cache their own batches, so ours are let go."""
        self.use(self._rows)
        positives = self._of([row for row in self._dealt() if row.label])
        return positives, self._of([row for row in self._dealt() if not row.label])

    def with_gold(self) -> "Minibatches":
        """The examples that have a gold structure, from their row or from their task."""
        golds = (gold for batch in self for gold in batch.gold or ())
        labelled = zip(self._dealt(), golds, strict=True)
        return self._of([*(row for row, gold in labelled if gold is not None), *self._gold_only])

    def _dealt(self) -> Iterator[Row]:
        return map(self._rows.__getitem__, self._order.tolist())

    def _of(self, rows: Sequence[Row]) -> "Minibatches":
        return Minibatches(rows, self._encode, batch_size=self._batch_size, rng=None)


def _cost(row: Row) -> int:
    return len(row.x.a) * len(row.x.b) if isinstance(row.x, Pair) else 1


def _bytes(batch: Batch) -> int:
    features = sum(
        matrix.nbytes if isinstance(matrix, Tensor) else matrix.data.nbytes + matrix.indices.nbytes
        for matrix in batch.features.values()
    )
    return features + 12 * int(batch.spaces.offsets[-1])  # each part's slot, and its row's start
