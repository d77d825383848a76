"""A space without some of its structures. The rows are written directly, without cvxpy."""

from collections.abc import Callable, Sequence

import numpy as np

from lclr_torch.spaces.program import program_from, unconstrained
from lclr_torch.spaces.soft import SoftSpace
from lclr_torch.spaces.space import Space


def fixing(space: Space, on: Sequence[int], off: Sequence[int]) -> Space:
    """The structures that have the parts at the flat positions `on`, and none of `off`."""
    if isinstance(space, SoftSpace):
        return _each_variant(space, lambda plain: fixing(plain, on, off))
    bounds = unconstrained(space.n_parts)
    bounds.lower[list(on)], bounds.upper[list(off)] = 1, 0
    return space.within(bounds)


def without(space: Space, h: np.ndarray) -> Space:
    """Every structure but the flat, boolean h. One that only waives other rules counts as h."""
    if isinstance(space, SoftSpace):
        return _each_variant(space, lambda plain: without(plain, h[: plain.n_parts]))
    if space.structure is None:
        row = np.where(h, 1, -1)
    else:
        # Any other matching lacks one of h's matches or deletions, and its edges follow from those.
        row = (h & (np.arange(len(h)) < space.slices["delete_b"].stop)).astype(int)
    return space.within(program_from(row[None], -np.inf, np.sum(row > 0) - 1))


def _each_variant(space: SoftSpace, narrow: Callable[[Space], Space]) -> Space:
    return space.replace(variants=[v._replace(space=narrow(v.space)) for v in space.variants])
