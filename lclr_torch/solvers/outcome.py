"""How a solve ended, and what may cut it short."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from threading import Event
from time import monotonic

import numpy as np

from lclr_torch.spaces.batch import SpaceBatch


class Route(IntEnum):
    """What proved an answer optimal, if anything did."""

    KERNEL = 0
    DIAGRAM = 1
    LP = 2
    BRANCH = 3
    MIP = 4
    UNPROVEN = 5


@dataclass(frozen=True, eq=False)
class Outcome:
    """The best point found. None is a proof of infeasibility, unless the route is UNPROVEN."""

    x: np.ndarray | None
    route: Route


@dataclass(frozen=True, eq=False)
class Argmax:
    """The answers for a batch."""

    h: np.ndarray  # bool (parts,), in flat order
    routes: np.ndarray  # (batch,) values of Route
    found: np.ndarray  # bool (batch,); False where there is no structure
    values: np.ndarray  # (batch,) scores · h, and −inf where there is no structure

    @classmethod
    def blank(cls, spaces: SpaceBatch) -> "Argmax":
        """Every example is found, by a kernel."""
        count = len(spaces)
        routes, found = np.zeros(count, np.int64), np.ones(count, bool)
        return cls(np.zeros(spaces.n_parts, bool), routes, found, np.zeros(count))

    @classmethod
    def stacked(cls, answers: Sequence["Argmax"]) -> "Argmax":
        """Several answers for the same batch, along a new last axis."""
        fields = zip(*(vars(answer).values() for answer in answers), strict=True)
        return cls(*(np.stack(arrays, axis=-1) for arrays in fields))


@dataclass(frozen=True)
class Budget:
    """One example's time limit, and the caller's way to call a solve off."""

    deadline: float  # on the clock of time.monotonic
    cancelled: Event

    @property
    def seconds(self) -> float:
        return 0.0 if self.cancelled.is_set() else max(self.deadline - monotonic(), 0.0)
