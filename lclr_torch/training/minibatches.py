"""The training set as fixed minibatches, encoded once if memory allows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from lclr_torch.data.rows import Row
from lclr_torch.nn.examples import Batch

_CACHE_BYTES = 2**29


class Minibatches:
    """Rows dealt at random into minibatches. Those past the cache are encoded at each use.

    Args:
        rng: None keeps the rows in order.
        gold_only: rows with a gold structure and no label, which only `with_gold` gives.
    """

    def __init__(
        self,
        rows: Sequence[Row],
        encode: Callable[[Sequence], Batch],
        *,
        batch_size: int,
        rng: np.random.Generator | None,
        gold_only: Sequence[Row] = (),
    ) -> None:
        self.n_examples = len(rows)
        order = np.arange(len(rows)) if rng is None else rng.permutation(len(rows))
        groups = np.array_split(order, -(-len(rows) // batch_size)) if rows else []
        self._groups = [[rows[k] for k in group] for group in groups]
        self._encode, self._batch_size, self._gold_only = encode, batch_size, gold_only
        self._cache: dict[int, Batch] = {}
        self._cached_bytes = 0

    def __len__(self) -> int:
        return len(self._groups)

    def __iter__(self) -> Iterator[Batch]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, number: int) -> Batch:
        if number in self._cache:
            return self._cache[number]
        rows = self._groups[number]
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

    @property
    def labels(self) -> np.ndarray:
        return np.array([row.label for row in chain(*self._groups)])

    def by_label(self) -> tuple["Minibatches", "Minibatches"]:
        """The positives and the negatives. They cache their own batches, so ours are let go."""
        self._cache, self._cached_bytes = {}, 0
        positives = self._of([row for row in chain(*self._groups) if row.label])
        return positives, self._of([row for row in chain(*self._groups) if not row.label])

    def with_gold(self) -> "Minibatches":
        """The examples that have a gold structure, from their row or from their task."""
        golds = (gold for batch in self for gold in batch.gold or ())
        labelled = zip(chain(*self._groups), golds, strict=True)
        return self._of([*(row for row, gold in labelled if gold is not None), *self._gold_only])

    def _of(self, rows: Sequence[Row]) -> "Minibatches":
        return Minibatches(rows, self._encode, batch_size=self._batch_size, rng=None)


def _bytes(batch: Batch) -> int:
    return sum(
        matrix.nbytes if isinstance(matrix, Tensor) else matrix.data.nbytes + matrix.indices.nbytes
        for matrix in batch.features.values()
    )
