"""What the lengths of two names add to their score.

A weight says nothing about values that its feature never had. The square of the length ratio, for
one, would outweigh every letter of a pair that is lopsided enough. So each feature is held to the
range that it had in training.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from lclr_torch.pairs.pair import Pair

GLOBAL_FEATURES = ("length ratio", "length ratio, squared", "shortness")
_FEWEST_LETTERS = 6  # of both names together, in the size

Range = tuple[float, float]  # the least and the most


class TrainedLengths(NamedTuple):
    """The ranges of n and m, the numbers of letters of a and of b, and of n / m."""

    a: Range
    b: Range
    ratio: Range

    @classmethod
    def of(cls, pairs: Sequence[Pair]) -> Self:
        """From folded names."""
        n, m = np.array([(len(a), len(b)) for a, b in pairs]).T
        return cls(*((each.min().item(), each.max().item()) for each in (n, m, n / m)))

    def features(self, n: np.ndarray, m: np.ndarray) -> np.ndarray:
        """(pairs, features)."""
        n, m = n.clip(*self.a), m.clip(*self.b)
        ratio = np.log((n / m).clip(*self.ratio))
        return np.stack([ratio, ratio**2, 2 / (n + m)], axis=1)

    def size(self, n: np.ndarray, m: np.ndarray) -> np.ndarray:
        """The mean length. One or two letters often match by chance, and so count for less."""
        return (n + m).clip(min(_FEWEST_LETTERS, self.a[0] + self.b[0])) / 2
