"""How a solve ended, and what may cut it short."""

from dataclasses import dataclass
from enum import IntEnum
from threading import Event
from time import monotonic

import numpy as np


class Route(IntEnum):
    """What proved an answer optimal, if anything did."""

    KERNEL = 0
    LP = 1
    BRANCH = 2
    MIP = 3
    UNPROVEN = 4


@dataclass(frozen=True, eq=False)
class Outcome:
    """The best point found. None is a proof of infeasibility, unless the route is UNPROVEN."""

    x: np.ndarray | None
    route: Route


@dataclass(frozen=True)
class Budget:
    """One example's time limit, and the caller's way to call a solve off."""

    deadline: float  # on the clock of time.monotonic
    cancelled: Event

    @property
    def seconds(self) -> float:
        return 0.0 if self.cancelled.is_set() else max(self.deadline - monotonic(), 0.0)
