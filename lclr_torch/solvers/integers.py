"""The sums over spaces with integer blocks, which are those over their digits."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from lclr_torch.solvers.checks import check_scores
from lclr_torch.solvers.sums import Sums
from lclr_torch.spaces.digits import Digits, in_digits


class IntegerSums(Sums):
    """Marginals are means, and `required` holds values. Zero requires nothing."""

    def partition(self, scores: np.ndarray) -> tuple[np.ndarray, ...]:
        sums, digits = self._in_digits
        log_z, marginals, *others = sums.partition(self._spread(scores))
        return log_z, digits.values(marginals), *others

    def covariance(self, scores: np.ndarray, direction: np.ndarray | None) -> np.ndarray:
        sums, digits = self._in_digits
        along = None if direction is None else digits.spread(direction)
        return digits.values(sums.covariance(self._spread(scores), along))

    def entropy(self, scores: np.ndarray) -> np.ndarray:
        return self._in_digits[0].entropy(self._spread(scores))

    def sample(self, scores: np.ndarray, count: int, *, seed: int) -> np.ndarray:
        sums, digits = self._in_digits
        return digits.values(sums.sample(self._spread(scores), count, seed=seed))

    @cached_property
    def _in_digits(self) -> tuple[Sums, Digits]:
        spaces, digits = in_digits(self.spaces)
        sums = Sums(spaces, self.ids, self.max_nodes, None, self.strict, self.approximate)
        if self.required is not None:
            sums = replace(sums, required=digits.spelling(self.required) | self._misspelt(digits))
        return sums, digits

    def _misspelt(self, digits: Digits) -> np.ndarray:
        """The digits of required values that are out of range. They are required and forbidden."""
        assert self.required is not None
        return digits.repeated(digits.values(digits.spelling(self.required)) != self.required)

    def _spread(self, scores: np.ndarray) -> np.ndarray:
        check_scores(self.spaces, scores := self.spaces.masked(scores), self.ids)
        spread = (digits := self._in_digits[1]).spread(scores)
        if self.required is not None:
            is_unwanted = digits.repeated(self.required != 0) & ~digits.spelling(self.required)
            spread[is_unwanted | self._misspelt(digits)] = -np.inf
        return spread
