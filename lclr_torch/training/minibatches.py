"""The training set as fixed minibatches, encoded once if memory allows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from lclr_torch.data.rows import Row
from lclr_torch.nn.examples import Batch

_CACHE_BYTES = 2**29


class Minibatches:
    """Rows dealt at random into minibatches. Those past the cache are encoded at each use."""

    def __init__(
        self,
        rows: Sequence[Row],
        encode: Callable[[Sequence], Batch],
        *,
        batch_size: int,
        rng: np.random.Generator,
    ) -> None:
        self.n_examples = len(rows)
        groups = np.array_split(rng.permutation(len(rows)), -(-len(rows) // batch_size))
        self._groups = [[rows[k] for k in group] for group in groups]
        self._encode = encode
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
        batch = replace(
            self._encode([row.x for row in rows]),
            label=torch.tensor([row.label for row in rows]),
            ids=[f"({row.origin})" for row in rows],
        )
        if self._cached_bytes < _CACHE_BYTES:
            self._cache[number] = batch
            self._cached_bytes += _bytes(batch)
        return batch


def _bytes(batch: Batch) -> int:
    return sum(
        matrix.nbytes if isinstance(matrix, Tensor) else matrix.data.nbytes + matrix.indices.nbytes
        for matrix in batch.features.values()
    )
