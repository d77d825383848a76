"""A space without some of its structures. The rows are written directly, without cvxpy."""

from collections.abc import Sequence

import numpy as np

from lclr_torch.spaces.program import program_from, unconstrained
from lclr_torch.spaces.space import Space
from lclr_torch.spaces.unions import NO_RULES, UnionSpace


def fixing(space: Space, on: Sequence[int], off: Sequence[int]) -> Space:
    """The structures that have the parts at the flat positions `on`, and none of `off`."""

    def narrow(plain: Space, places: np.ndarray) -> Space:
        if not np.isin(on, places).all():
            return UnionSpace.of(plain, 0, [])
        bounds = unconstrained(plain.n_parts)
        bounds.lower[np.isin(places, on)], bounds.upper[np.isin(places, off)] = 1, 0
        return plain.within(bounds)

    return space.narrowed(narrow)


def without(space: Space, h: np.ndarray) -> Space:
    """Every structure but the flat, boolean h. One that only waives other rules counts as h."""

    def narrow(plain: Space, places: np.ndarray) -> Space:
        chosen, structure = h[places], plain.structure
        if h.any() and not chosen.any():  # h lies in another member
            return plain
        if (group := plain.part_groups()) is not None:
            return _by_first_difference(plain, chosen, group)
        row = np.where(chosen, 1, -1) if structure is None else structure.exclusion_row(chosen)
        return plain.within(program_from(row[None], -np.inf, np.sum(row > 0) - 1))

    return space.narrowed(narrow)


def _by_first_difference(space: Space, h: np.ndarray, group: np.ndarray) -> Space:
    """Lawler's partition: a mask for each group in which a structure may first differ from h."""
    allowed = space.mask
    if not h.any() or not allowed[h].all():
        return space
    masks = (
        allowed & np.where(group < first, h, (group > first) | ~h) for first in np.unique(group)
    )
    possible = (mask for mask in masks if np.bincount(group, mask).all())
    return UnionSpace.of(space, 0, [(space.replace(allowed=mask), NO_RULES) for mask in possible])
