"""The training set as fixed minibatches, encoded once if memory allows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from itertools import chain, compress
from math import ceil
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lclr_torch.data.rows import Row
from lclr_torch.learning.distributed import SINGLE_PROCESS, ProcessGroup
from lclr_torch.learning.examples import Batch, batch_of
from lclr_torch.learning.labels.kind import LabelKind
from lclr_torch.learning.labels.yes_no import YES_NO
from lclr_torch.nn.transfers import map_tensors
from lclr_torch.spaces.batch import SpaceBatch


@dataclass(eq=False, repr=False)
class Minibatches:
    """Rows dealt at random into minibatches. Those past the cache are encoded at each use.

    Attributes:
        rng: None keeps the rows in order.
        group: each rank encodes only its own share of a minibatch.
        cost: how much work an input is, so that the ranks get equal shares.
        sets_of: numbers the sets of rows that a loss compares. Each set is dealt whole.
        finish: each batch passes through it before it is cached.
        cache_bytes: the cache takes no more batches once it holds this much.
    """

    rows: Sequence[Row]
    encode: Callable[[Sequence], Batch]
    _: KW_ONLY
    batch_size: int
    rng: np.random.Generator | None
    label_kind: LabelKind = YES_NO
    group: ProcessGroup = SINGLE_PROCESS
    cost: Callable[[Any], float] = lambda x: 1
    sets_of: Callable[[Sequence[Row]], np.ndarray] | None = None
    finish: Callable[[Batch], Batch] = lambda batch: batch
    cache_bytes: int = 2**29

    def __post_init__(self) -> None:
        self.n_examples = count = len(self.rows)
        self._sets = None if self.sets_of is None else self.sets_of(self.rows)
        self._order = np.arange(count) if self.rng is None else self.rng.permutation(count)
        self._members = np.array_split(self._order, ceil(count / self.batch_size)) if count else []
        if self._sets is not None and count:
            self._members = _whole_sets(self._sets, self._order, self.batch_size)
            self._order = np.concatenate(self._members)
        self.use(self.rows)

    def use(self, rows: Sequence[Row]) -> None:
        """Put these in the places of the present rows, and empty the cache."""
        self.rows, self._cached_bytes = rows, 0
        self._cache: dict[int, Batch] = {}
        self._shares: dict[int, np.ndarray] = {}

    def finish_with(self, finish: Callable[[Batch], Batch]) -> None:
        """Set `finish`, and apply it to the batches that are cached already."""
        self.finish, self._cache = finish, {k: finish(batch) for k, batch in self._cache.items()}

    def __len__(self) -> int:
        return len(self._members)

    def __iter__(self) -> Iterator[Batch]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, number: int) -> Batch:
        """This rank's share. If that is empty, a stand-in keeps the rank in step with the rest."""
        if number in self._cache:
            return self._cache[number]
        members = self._members[number][self.share(number).tolist() or [0]]
        rows = [self.rows[k] for k in members.tolist()]
        batch, labels = batch_of(rows, self.encode), [row.label for row in rows]
        carried = zip(rows, batch.gold or [None] * len(rows), strict=True)
        gold = [of_task if row.gold is None else row.gold for row, of_task in carried]
        is_labelled = all(label is not None for label in labels)
        label = _as_label(self.label_kind.targets(labels)) if is_labelled else None
        sets = None if self._sets is None else torch.from_numpy(_from_zero(self._sets[members]))
        agreeing = None if rows[0].agreeing is None else SpaceBatch.of(r.agreeing for r in rows)
        batch = self.finish(replace(batch, label=label, gold=gold, group=sets, agreeing=agreeing))
        if self._cached_bytes < self.cache_bytes:
            self._cache[number] = batch
            self._cached_bytes += _bytes(batch)
        return batch

    def size_of(self, number: int) -> int:
        """Of a minibatch, over all ranks."""
        return len(self._members[number])

    def share(self, number: int) -> np.ndarray:
        """The places in a minibatch that fall to this rank. Each rank gets dear and cheap rows."""
        members, size = self._members[number], self.group.size
        if size == 1:
            return np.arange(len(members))
        if self._sets is not None:
            return np.flatnonzero(_from_zero(self._sets[members]) % size == self.group.rank)
        if number not in self._shares:
            by_cost = np.argsort([-self.cost(self.rows[k].x) for k in members], kind="stable")
            turn = np.arange(len(members)) % (2 * size)
            self._shares[number] = by_cost[np.minimum(turn, 2 * size - 1 - turn) == self.group.rank]
        return self._shares[number]

    def by_label(self) -> tuple["Minibatches", "Minibatches"]:
        """The positives and the negatives. They cache their own batches, so ours are dropped."""
        self.use(self.rows)
        positives = self.of([row for row in self.dealt() if row.label])
        return positives, self.of([row for row in self.dealt() if not row.label])

    def rows_with_gold(self) -> list[Row]:
        """Those whose row or whose example has gold, as they are dealt, over all ranks."""
        found = [
            members[place]
            for number, members in enumerate(self._members)
            for place, gold in zip(self.share(number), self[number].gold or (), strict=False)
            if gold is not None
        ]
        has_gold = np.isin(self._order, list(chain(*self.group.all_gather(found))))
        return list(compress(self.dealt(), has_gold))

    def dealt(self) -> Iterator[Row]:
        """The rows of all minibatches, in order."""
        return map(self.rows.__getitem__, self._order.tolist())

    def of(self, rows: Sequence[Row]) -> "Minibatches":
        """Other rows, in their order, dealt and encoded as these are."""
        return replace(self, rows=rows, rng=None, sets_of=None)


def _whole_sets(sets: np.ndarray, shuffled: np.ndarray, batch_size: int) -> list[np.ndarray]:
    """The members of minibatches of about that size. A set's first row gives it its turn."""
    turn = shuffled[np.unique(sets, return_index=True)[1]][sets]
    order = np.argsort(turn, kind="stable")
    starts = np.flatnonzero(np.diff(turn[order], prepend=-1))
    return np.split(order, starts[1:][np.diff(starts // batch_size) > 0])


def _from_zero(numbers: np.ndarray) -> np.ndarray:
    return np.unique(numbers, return_inverse=True)[1]


def _as_label(targets: np.ndarray) -> Tensor | list:
    return targets.tolist() if targets.dtype == object else torch.from_numpy(targets)


def _bytes(batch: Batch) -> int:
    per_part = 12 if batch.anchor is None else 20  # its slot, its row's start, its anchor's score
    sizes = [per_part * batch.spaces.n_parts]

    def count(tensor: Tensor) -> Tensor:
        sizes.append(tensor.nbytes)
        return tensor

    map_tensors([batch.features, batch.inputs], count)
    sparse = [matrix for matrix in batch.features.values() if not isinstance(matrix, Tensor)]
    return sum(sizes) + sum(matrix.data.nbytes + matrix.indices.nbytes for matrix in sparse)
