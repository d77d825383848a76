"""What a space and the engines ask of a `Structure`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from hashlib import blake2b

import numpy as np
from numpy.typing import ArrayLike

from lclr_torch.spaces.diagram import Diagram
from lclr_torch.spaces.program import Program

Blocks = dict[str, tuple[int, ...]]
Cut = tuple[Mapping[str, ArrayLike], float]  # coefficients by block, and an upper bound


class Formulation(ABC):
    """A kind of structure as rows, as a dynamic program, and as a picture."""

    def length_axes(self, block: str) -> str:
        """A letter for each axis that is a length of the input, and a dot for any other axis.

        Only lengths may be padded, and those with one letter are padded alike. Empty means that
        each axis is a length of its own.
        """
        return ""

    @property
    @abstractmethod
    def blocks(self) -> Blocks:
        """The shape of each block of parts."""

    @property
    def spec(self) -> np.ndarray:
        """The int64 numbers that describe the structure to a compiled kernel."""
        return np.empty(0, np.int64)

    def program(self, scores: np.ndarray, added: Program | None) -> Program:
        """Rows that, together with `added`, have the structure's optimum under `scores`."""
        rows = self.exact_rows()
        assert rows is not None
        return rows

    @abstractmethod
    def exact_rows(self) -> Program | None:
        """Rows that allow just these structures, unless it `is_lazy`; None if too many."""

    def lazy_cuts(self, h: dict[str, np.ndarray]) -> list[Cut]:
        """As for `Space.lazily`: rows that `program` left out, and that h breaks."""
        return []

    @property
    def is_lazy(self) -> bool:
        """Whether `lazy_cuts` may rule out something that `exact_rows` or `diagram` allows."""
        return type(self).lazy_cuts is not Formulation.lazy_cuts

    def guess(self, scores: np.ndarray) -> np.ndarray | None:
        """A good structure, flat and boolean, found quickly. A time limit falls back on it."""
        return None

    def diagram(self, max_nodes: int) -> Diagram | None:
        """Its dynamic program, if it is one. Otherwise a diagram is compiled from `exact_rows`.

        `max_nodes` matters only to a diagram that is far larger than the scores.
        """
        return None

    def part_order(self) -> np.ndarray | None:
        """The parts in an order that keeps few of `exact_rows` open, if flat order is not one."""
        return None

    def part_groups(self) -> np.ndarray | None:
        """A group for each part, if every structure is one part from each group.

        A mask can then require a part or exclude a structure, so neither needs a row.
        """
        return None

    @cached_property
    def cache_key(self) -> bytes:
        """Equal for equal structures, so that they can share a diagram."""
        if len(self.spec):
            digest = blake2b(self.spec.tobytes(), digest_size=16).digest()
            return type(self).__name__.encode() + digest
        rows = self.exact_rows()
        return b"" if rows is None else rows.digest

    def picture(self, marked: np.ndarray, colour: str) -> str | None:
        """HTML with the flat, boolean `marked` in colour; None draws each block as a grid."""
        return None

    def complete(self, h: np.ndarray) -> None:  # noqa: B027
        """Set, in place, the parts that `program` left to follow from the others."""

    def exclusion_row(self, h: np.ndarray) -> np.ndarray:
        """Coefficients of 1, 0 and −1, whose sum over the chosen parts is highest for h alone."""
        return np.where(h, 1, -1)
