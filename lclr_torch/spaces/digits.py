"""Integer blocks as binary digits, since the engines know only parts of 0 and 1.

A value is Σ weight · digit. The weights are 1, 2, 4, …, and the last is negative if the value can
be, as in two's complement. So each value has one spelling, zero has no digit, and a digit's score
is its weight times that of its part.
"""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse

from lclr_torch.spaces.batch import SpaceBatch, offsets_of
from lclr_torch.spaces.combining.joint import joint, substituted
from lclr_torch.spaces.program import Program, intersect, program_from, unconstrained
from lclr_torch.spaces.space import Space

_LARGEST = np.finfo(np.float64).max


class Digits(NamedTuple):
    """Those of each part lie together, lowest first."""

    starts: np.ndarray  # (parts + 1,)
    weights: np.ndarray  # (digits,)

    def spread(self, of_parts: np.ndarray) -> np.ndarray:
        """Each digit's score. A part at −inf is zero, so all its digits are forbidden."""
        repeated = self.repeated(of_parts)
        with np.errstate(over="ignore"):
            scaled = np.clip(repeated * self.weights, -_LARGEST, _LARGEST)
        return np.where(np.isfinite(repeated), scaled, repeated)

    def repeated(self, of_parts: np.ndarray) -> np.ndarray:
        return np.repeat(of_parts, np.diff(self.starts))

    def values(self, digits: np.ndarray) -> np.ndarray:
        """From (..., digits) to (..., parts). It is the transpose of `spread`."""
        return np.add.reduceat(digits * self.weights, self.starts[:-1], axis=-1)

    def spelling(self, values: np.ndarray) -> np.ndarray:
        """bool (digits,). A value that is out of range gets the digits of another."""
        return self.repeated(values).astype(np.int64) & abs(self.weights).astype(np.int64) > 0


class _InDigits(Space):
    """HiGHS gets whole integers where it can, since an LP's optimum seldom has whole digits."""

    digits: Digits
    whole: tuple[bytes, Program]  # this space's key, and its rows on the lowest digits alone

    def program(self, scores: np.ndarray) -> Program:
        (key, rows), lowest = self.whole, self.digits.starts[:-1]
        is_linear = np.array_equal(scores, self.digits.spread(scores[lowest]))
        if key != self.key or self.structure is not None or not is_linear:
            return super().program(scores)
        lower = rows.lower.copy()
        lower[: len(scores)] = np.maximum(
            lower[: len(scores)], np.where(scores > -np.inf, -np.inf, 0)
        )
        return rows._replace(lower=lower)

    def structure_at(self, x: np.ndarray) -> np.ndarray:
        values = self.digits.values(np.rint(x[: self.n_parts]))
        return super().structure_at(self.digits.spelling(values))


_made: WeakKeyDictionary[Space, _InDigits] = WeakKeyDictionary()


def in_digits(spaces: SpaceBatch) -> tuple[SpaceBatch, Digits]:
    """The batch with boolean parts only. Masks are left to the scores."""
    for space in spaces.distinct:
        if space.integers and space not in _made:
            _made[space] = _encoded(space)
    distinct = [_made.get(space, space) for space in spaces.distinct]
    each = [_made[s].digits if s.integers else _plain(s.n_parts) for s in spaces.distinct]
    counts = np.concatenate([[], *(np.diff(each[k].starts) for k in spaces.index)]).astype(int)
    weights = np.concatenate([[], *(each[k].weights for k in spaces.index)])
    return SpaceBatch(distinct, spaces.index), Digits(offsets_of(counts), weights)


def _plain(n_parts: int) -> Digits:
    return Digits(np.arange(n_parts + 1), np.ones(n_parts))


def _encoded(space: Space) -> _InDigits:
    rows = space.added
    assert rows is not None
    n_parts, bounds = space.n_parts, space.box
    lower, upper = bounds.lower, bounds.upper
    counts = np.frexp(np.maximum(np.maximum(upper, -lower - 1), 1))[1] + (lower < 0)
    starts = offsets_of(counts)
    weights = 2.0 ** (np.arange(starts[-1]) - np.repeat(starts[:-1], counts))
    weights[starts[1:][lower < 0] - 1] *= -1
    blocks = {}
    for name, shape in space.blocks.items():
        is_integer, size = name in space.integers, int(counts[space.slices[name]].sum())
        blocks[f"digits of {name}" if is_integer else name] = (size,) if is_integer else shape

    values = sparse.csr_array((weights, np.arange(len(weights)), starts), (n_parts, len(weights)))
    may_stray = (values.minimum(0).sum(axis=1) < lower) | (values.maximum(0).sum(axis=1) > upper)
    in_range = program_from(values[may_stray], lower[may_stray], upper[may_stray])
    spelt = substituted(rows, values, unconstrained(len(weights)))
    encoded = _InDigits(blocks, joint(blocks, space.structure))
    encoded = encoded.within(intersect([in_range, spelt], len(weights)))

    lowest = sparse.csr_array((np.ones(n_parts), starts[:-1], np.arange(n_parts + 1)), values.shape)
    box = unconstrained(len(weights), lower=lower @ lowest, upper=upper @ lowest)
    whole = encoded.key, substituted(rows, lowest, box)
    return encoded.replace(digits=Digits(starts, weights), whole=whole, separators=space.separators)
