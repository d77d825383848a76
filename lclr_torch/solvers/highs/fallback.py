"""Some structure, for an example whose time limit came before HiGHS had found any."""

from collections.abc import Iterator
from threading import Event

import numpy as np

from lclr_torch.solvers import plan
from lclr_torch.solvers.engine import Settings
from lclr_torch.solvers.highs.instance import Instance, solve
from lclr_torch.solvers.highs.lazy import cuts_of
from lclr_torch.solvers.highs.model import Deadline
from lclr_torch.solvers.tolerance import largest_size
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.spaces.space import Space

_LEAST_SECONDS = 1.0  # for the search, however short the time limit
_SECONDS_PER_GUESS = 0.02
_PRICES = np.geomspace(1e-3, 2, 16)  # in units of the largest score


def any_allowed(
    space: Space, scores: np.ndarray, settings: Settings, cancelled: Event
) -> np.ndarray | None:
    """A guess if that is allowed, or else what a search finds that asks only to stay near it."""
    hurried = settings._replace(solver="auto", workers=1, time_limit=_SECONDS_PER_GUESS)
    guess = None
    for guess in _guesses(space, scores, hurried):
        if _is_allowed(space, scores, guess):
            return guess
        if cancelled.is_set():
            return None
    nearness = np.zeros(len(scores)) if guess is None else guess.astype(np.float64)
    instance = Instance(space, np.where(scores > -np.inf, nearness, -np.inf))
    deadline = Deadline.after(max(settings.time_limit / 2, _LEAST_SECONDS), cancelled)
    return solve(instance, deadline).x


def _guesses(space: Space, scores: np.ndarray, settings: Settings) -> Iterator[np.ndarray]:
    """Structures of the space's kind. Each is pushed towards the rows that the one before broke."""
    size, added = largest_size(scores) or 1.0, space.added
    if added is not None:
        scores = scores + 3 * size * (added.lower[: len(scores)] > 0)
    for price in _PRICES:
        if (h := _guess(space, scores, settings)) is None:
            return
        yield h
        if added is None or space.has_auxiliaries:
            return
        sums = added.matrix @ h
        push = (np.clip(sums, added.row_lower, added.row_upper) - sums) @ added.matrix
        if not push.any():
            return
        scores = scores + price * size * push / largest_size(push)


def _guess(space: Space, scores: np.ndarray, settings: Settings) -> np.ndarray | None:
    if space.structure is None:
        return None
    if (h := space.structure.guess(scores)) is not None:
        return h
    alone = SpaceBatch([Space(space.blocks, space.structure)])
    argmax = plan.solve(alone, scores, settings, exhaustive=False)
    return argmax.h if argmax.found[0] else None


def _is_allowed(space: Space, scores: np.ndarray, h: np.ndarray) -> bool:
    if space.has_auxiliaries or not space.obeys_added(h):
        return False
    return bool((scores[h] > -np.inf).all()) and cuts_of(space, h) is None
