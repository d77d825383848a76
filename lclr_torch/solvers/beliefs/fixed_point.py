"""Solving x = sweep(x) for each example of a batch, with Anderson's acceleration.

The next x mixes the last few results of the sweep, with the weights under which their steps come
nearest to cancelling. If the sweep is linear, that is much like GMRES. An example that has not
converged starts again from where it is, with more damping, and at last with no acceleration.
"""

from collections.abc import Callable
from time import monotonic
from typing import NamedTuple

import numpy as np

from lclr_torch.solvers.notices import SlowNotices

TOLERANCE = 1e-7
_RIDGE = 1e-10
_MOST_REMEMBERED = 2**23  # entries of one example, over all rounds
_notices = SlowNotices()


class Stage(NamedTuple):
    rounds: int
    step: float  # the share of each update that is made; 1 is no damping
    memory: int  # how many earlier rounds are mixed in


class Swept(NamedTuple):
    x: np.ndarray  # (examples, n)
    residual: np.ndarray  # (examples,): how far the x before was from a fixed point
    weights: np.ndarray  # (examples, n): how much each entry's step matters


Sweep = Callable[[np.ndarray, np.ndarray, float], Swept]  # of x, its examples, and the step

_STAGES = Stage(25, 1.0, 8), Stage(175, 0.75, 32), Stage(100, 0.5, 32), Stage(200, 0.5, 0)


def settle(
    sweep: Sweep, x: np.ndarray, examples: np.ndarray, longest_leap: float = np.inf
) -> np.ndarray:
    """Bring these examples' rows of x to a fixed point, in place. Returns which of them converged.

    Args:
        longest_leap: how far the acceleration may take an entry from the sweep's own result.
    """
    left, began = examples, monotonic()
    for stage in _STAGES:
        if not len(left):
            break
        history = _History(x[left], min(stage.memory, _MOST_REMEMBERED // (x.shape[1] + 1)))
        for _ in range(stage.rounds):
            if not len(left):
                break
            _notices.check(began, lambda: "belief propagation has not yet converged")
            swept = sweep(before := x[left], left, stage.step)
            goes_on = ~(swept.residual < TOLERANCE)  # NaN does not count as converged
            leap = history.leap(before, swept)
            length = np.maximum(abs(leap).max(axis=1, initial=0) / longest_leap, 1)
            x[left] = swept.x + leap * (goes_on / length)[:, None]
            if not goes_on.all():
                left = left[goes_on]
                history.keep(goes_on)
    return ~np.isin(examples, left)


class _History:
    """How the result and the weighted step changed from each recent round to the next."""

    def __init__(self, x: np.ndarray, memory: int) -> None:
        self._rounds, self._memory = 0, memory
        self._result = self._step = x
        self._changes = np.zeros((2, len(x), memory, x.shape[1]))
        self._gram = np.zeros((len(x), memory, memory))  # of the changes of the step

    def keep(self, examples: np.ndarray) -> None:
        self._result, self._step = self._result[examples], self._step[examples]
        self._changes, self._gram = self._changes[:, examples], self._gram[examples]

    def leap(self, before: np.ndarray, swept: Swept) -> np.ndarray:
        """Record a round, and return what to add to its result."""
        last_result, last_step = self._result, self._step
        self._result, self._step, self._rounds = swept.x, swept.x - before, self._rounds + 1
        # The first step starts from no messages at all, and says little about later ones.
        if (known := min(self._rounds - 2, self._memory)) <= 0:
            return np.zeros_like(before)
        new, (of_result, of_step) = (self._rounds - 3) % self._memory, self._changes[:, :, :known]
        of_result[:, new] = self._result - last_result
        of_step[:, new] = (self._step - last_step) * swept.weights
        gram = self._gram[:, :known, :known]
        gram[:, new] = gram[:, :, new] = (of_step @ of_step[:, new, :, None])[..., 0]
        gram[:, new, new] += _RIDGE * gram[:, new, new] + np.finfo(float).tiny
        mixture = np.linalg.solve(gram, of_step @ (self._step * swept.weights)[..., None])
        return -(mixture.mT @ of_result)[:, 0]
