"""How a solve ended."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

# What is known of an example: nothing, an allowed structure, an optimal one, or that it has none.
UNSOLVED, FOUND, PROVEN, INFEASIBLE = range(4)


class Route(IntEnum):
    """What proved an answer optimal, if anything did."""

    KERNEL = 0
    DIAGRAM = 1
    LP = 2
    BRANCH = 3
    MIP = 4
    UNPROVEN = 5


@dataclass(frozen=True, eq=False)
class Argmax:
    """The answers for a batch."""

    h: np.ndarray  # (parts,) in flat order: bool, or float64 if the batch has integer blocks
    routes: np.ndarray  # (batch,) values of Route
    found: np.ndarray  # bool (batch,); False where there is no structure
    values: np.ndarray  # (batch,) scores · h, and −inf where there is no structure
