"""Named features, each computed for all the parts of a batch at once."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse


class Category(NamedTuple):
    """Which of `names` each item is; −1 for none."""

    names: Sequence[str]
    number: np.ndarray

    @classmethod
    def of(cls, values: Iterable[str], names: Sequence[str]) -> "Category":
        numbers = {name: number for number, name in enumerate(names)}
        return cls(names, np.array([numbers.get(value, -1) for value in values], np.int32))

    def at(self, items: np.ndarray) -> "Category":
        return Category(self.names, self.number[items])


class Feature(NamedTuple):
    """A value for each part. With `by`, it is one feature for each category, such as tag=NOUN.

    With `at`, the values are for those parts alone, and a part may be in several categories.
    """

    name: str
    value: np.ndarray
    by: Category | None = None
    at: np.ndarray | None = None

    @property
    def names(self) -> list[str]:
        return [self.name] if self.by is None else [f"{self.name}={n}" for n in self.by.names]


def names_of(features: Iterable[Feature]) -> list[str]:
    return [name for feature in features for name in feature.names]


def matrix_of(features: Iterable[Feature], height: int) -> sparse.csr_array:
    """(parts, names) in float32."""
    rows, columns, values, width = [], [], [], 0
    for _, value, by, parts in features:
        present = np.flatnonzero(value if by is None else (value != 0) & (by.number >= 0))
        rows.append((present if parts is None else parts[present]).astype(np.int32))
        columns.append(width + (np.zeros_like(rows[-1]) if by is None else by.number[present]))
        values.append(value[present].astype(np.float32))
        width += 1 if by is None else len(by.names)
    at = np.concatenate(rows), np.concatenate(columns)
    return sparse.csr_array((np.concatenate(values), at), shape=(height, width))
