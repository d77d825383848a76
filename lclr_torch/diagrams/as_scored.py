"""A space as one example's scores narrow it, which may have a diagram where the whole has none."""

import numpy as np

from lclr_torch.diagrams.compiling.tightening import tightened
from lclr_torch.spaces.program import intersect, unconstrained
from lclr_torch.spaces.space import Space

_NEGLIGIBLE = 800.0  # exp(−800) is zero in float64


def allowed_parts(scores: np.ndarray) -> list[np.ndarray]:
    """Masks that lose nothing if they leave any structure, narrowest first. The last never does.

    A negative score may outweigh all milder scores together, by so much that even 2^parts
    structures with such a part weigh nothing beside one without.
    """
    is_mild = scores > -_NEGLIGIBLE
    sizes = np.sort(-scores[~is_mild & (scores > -np.inf)])
    milder = abs(scores[is_mild]).sum() + np.append(0.0, sizes[:-1]).cumsum()
    floors = -sizes[sizes > milder + _NEGLIGIBLE + len(scores)]
    return [scores > floor for floor in (*floors, -np.inf)]


def narrowed(space: Space, allowed: np.ndarray, required: np.ndarray) -> Space:
    """`required` may be empty."""

    def narrow(plain: Space, places: np.ndarray) -> Space:
        upper = allowed[places] & plain.mask
        if not (lower := required[places] if len(required) else required).any():
            return plain.replace(allowed=None if upper.all() else upper)
        bounded = plain.within(unconstrained(plain.n_parts, lower=lower, upper=upper))
        # A rule with both bounds needs no second rule for the mask.
        return bounded.replace(allowed=None) if bounded.key != plain.key else bounded

    return space.narrowed(narrow)


def settles_half(space: Space, allowed: np.ndarray, required: np.ndarray) -> bool:
    """Whether at most half of the parts stay open, once the declared rows have passed this on.

    It takes a small fraction of the time of a compile that fails.
    """
    bounds = unconstrained(space.n_parts, lower=required if len(required) else 0.0, upper=allowed)
    rows = bounds if space.added is None else intersect([space.added, bounds], space.n_parts)
    rows, _, _, may_hold = tightened(rows, space.n_parts)
    return not may_hold or (rows.lower < rows.upper)[: space.n_parts].mean() <= 0.5
