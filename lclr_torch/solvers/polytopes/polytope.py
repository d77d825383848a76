"""What the engine asks of a family of rows that it knows."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from lclr_torch.solvers.polytopes.literals import Literals


@dataclass(frozen=True, eq=False)
class Polytope(ABC):
    """Rows over 0/1 columns, which are a space's parts and then its auxiliary variables."""

    is_forbidden: np.ndarray  # (columns,)
    is_required: np.ndarray  # (columns,)
    is_narrow: bool  # whether a diagram would be about as small as the rows

    reason: ClassVar[str]  # for `route`

    @classmethod
    @abstractmethod
    def recognised(cls, rows: Literals) -> Self | None:
        """None if the rows are of another kind."""

    @property
    @abstractmethod
    def size(self) -> int:
        """About how many numbers it keeps, and how many the solve of one example goes through."""

    @abstractmethod
    def solve(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The best point of each example, and its status.

        Args:
            scores: (examples, columns), with −inf where forbidden. The caller sees to the required
                columns, which conflict with nothing else that may be chosen.
        """
