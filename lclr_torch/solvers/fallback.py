"""Some structure, for an example whose time limit came before HiGHS had found any."""

from collections.abc import Iterator
from threading import Event
from time import monotonic

import numpy as np

from lclr_torch.diagrams.argmax import run_diagrams
from lclr_torch.solvers.highs import engine as highs
from lclr_torch.solvers.highs import lazy
from lclr_torch.solvers.kernels.dispatch import run_kernels
from lclr_torch.solvers.kernels.interface import FOUND, PROVEN, UNSOLVED
from lclr_torch.solvers.outcome import Budget
from lclr_torch.solvers.presolve import satisfies
from lclr_torch.solvers.tolerance import largest_size
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.spaces.program import FEASIBILITY
from lclr_torch.spaces.space import Space
from lclr_torch.spaces.structure import Structure

_LEAST_SECONDS = 1.0  # for the search, however short the time limit
_KERNEL_SECONDS = 0.01
_PRICES = np.geomspace(1e-3, 2, 16)  # in units of the largest score


def any_structure(
    space: Space, scores: np.ndarray, seconds: float, cancelled: Event
) -> np.ndarray | None:
    """A guess if that is allowed, or else what a search finds that asks only to stay near it."""
    guess = None
    for guess in _guesses(space, scores):
        if _is_allowed(space, scores, guess):
            return guess
        if cancelled.is_set():
            return None
    nearness = np.zeros(len(scores)) if guess is None else guess.astype(np.float64)
    instance = highs.Instance(space, np.where(scores > -np.inf, nearness, -np.inf))
    budget = Budget(monotonic() + max(seconds, _LEAST_SECONDS), cancelled)
    return lazy.solve(instance, budget, bases=None, shortcut=None).x


def _guesses(space: Space, scores: np.ndarray) -> Iterator[np.ndarray]:
    """Structures of the space's kind. Each is pushed towards the rows that the one before broke."""
    size, added = largest_size(scores) or 1.0, space.added
    if added is not None:
        scores = scores + 3 * size * (added.lower[: len(scores)] > 0)
    for price in _PRICES:
        if space.structure is None or (h := _guess(space.structure, scores)) is None:
            return
        yield h
        if added is None or len(added.lower) > len(h):
            return
        sums = added.matrix @ h
        push = (np.clip(sums, added.row_lower, added.row_upper) - sums) @ added.matrix
        if not push.any():
            return
        scores = scores + price * size * push / largest_size(push)


def _guess(structure: Structure, scores: np.ndarray) -> np.ndarray | None:
    if (h := structure.guess(scores)) is not None:
        return h
    alone, h = SpaceBatch([structure.space()]), np.zeros(len(scores), bool)
    status = run_kernels(alone, scores, h, workers=1, seconds=_KERNEL_SECONDS, waiting=lambda: None)
    if status[0] == UNSOLVED:
        run_diagrams(alone, scores, h, status, workers=1, waiting=lambda: None)
    return h if status[0] in (FOUND, PROVEN) else None


def _is_allowed(space: Space, scores: np.ndarray, h: np.ndarray) -> bool:
    added = space.added
    if added is not None and (
        len(added.lower) > len(h) or not satisfies(added, h.astype(np.float64), FEASIBILITY)
    ):
        return False
    return bool((scores[h] > -np.inf).all()) and lazy.cuts_of(space, h) is None
