"""Soft spaces: solve each variant as an example of its own, and keep the best."""

from collections.abc import Callable

import numpy as np

from lclr_torch.solvers.outcome import Argmax
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.spaces.soft import SoftSpace, Variant
from lclr_torch.spaces.space import Space

_NO_RULES = np.zeros(0, bool)


def best_variants(
    spaces: SpaceBatch, scores: np.ndarray, solve: Callable[[SpaceBatch, np.ndarray], Argmax]
) -> Argmax:
    """A tie goes to the earlier variant. The route is the slowest that any variant took."""
    options = [(k, variant) for k, space in enumerate(spaces) for variant in _variants(space)]
    starts = spaces.offsets
    own = [scores[starts[k] : starts[k] + variant.space.n_parts] for k, variant in options]
    plain = SpaceBatch.of(variant.space for _, variant in options)
    solved = solve(plain, np.concatenate([*own, scores[:0]]))

    argmax, values = Argmax.blank(spaces), np.full(len(spaces), -np.inf)
    for number, (k, variant) in enumerate(options):
        chosen = solved.h[plain.offsets[number] : plain.offsets[number + 1]]
        h, span = np.concatenate([chosen, variant.waived]), slice(starts[k], starts[k + 1])
        argmax.routes[k] = max(argmax.routes[k], solved.routes[number])
        if solved.found[number] and (value := scores[span][h].sum()) > values[k]:
            argmax.h[span], values[k] = h, value
    argmax.found[:] = values > -np.inf
    return argmax


def _variants(space: Space) -> list[Variant]:
    return list(space.variants) if isinstance(space, SoftSpace) else [Variant(space, _NO_RULES)]
