"""Soft spaces: solve each alternative as an example of its own, and keep the best."""

from collections.abc import Callable

import numpy as np

from lclr_torch.solvers.outcome import Argmax
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.spaces.soft import alternatives_of


def best_alternatives(
    spaces: SpaceBatch, scores: np.ndarray, solve: Callable[[SpaceBatch, np.ndarray], Argmax]
) -> Argmax:
    """A tie goes to the earlier alternative. The route is the slowest that any took."""
    options = [
        (k, alternative) for k, space in enumerate(spaces) for alternative in alternatives_of(space)
    ]
    starts = spaces.offsets
    own = [scores[starts[k] : starts[k] + alternative.space.n_parts] for k, alternative in options]
    plain = SpaceBatch.of(alternative.space for _, alternative in options)
    solved = solve(plain, np.concatenate([*own, scores[:0]]))

    argmax, values = Argmax.blank(spaces), np.full(len(spaces), -np.inf)
    for number, (k, alternative) in enumerate(options):
        chosen = solved.h[plain.offsets[number] : plain.offsets[number + 1]]
        h, span = np.concatenate([chosen, alternative.waived]), slice(starts[k], starts[k + 1])
        argmax.routes[k] = max(argmax.routes[k], solved.routes[number])
        if solved.found[number] and (value := scores[span][h].sum()) > values[k]:
            argmax.h[span], values[k] = h, value
    argmax.found[:] = values > -np.inf
    return argmax
