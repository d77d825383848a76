"""The named kinds of structure that make spaces, such as the built-in ones."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cached_property, lru_cache
from hashlib import blake2b
from typing import TYPE_CHECKING

import numpy as np

from lclr_torch.errors import LCLRError
from lclr_torch.spaces.diagram import Diagram
from lclr_torch.spaces.locks import using_cvxpy
from lclr_torch.spaces.program import Program
from lclr_torch.spaces.space import Blocks, Cut, Space

if TYPE_CHECKING:
    import cvxpy as cp


class Structure(ABC):
    """A named kind of structure, for which a kernel can be registered.

    A subclass is usually a frozen dataclass of sizes. It writes `blocks` and `constraints`, which
    are compiled only if no kernel solves an example.
    """

    def states_for_argmax(self) -> int | None:
        """A small budget for compiling, if HiGHS is quick on its rows and a diagram seldom fits."""
        return None

    def kind_name(self) -> str:
        return type(self).__name__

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

    def constraints(self, h: dict[str, "cp.Variable"]) -> Iterable["cp.Constraint"]:
        """What makes h one of these structures. h holds a cvxpy variable for each block."""
        raise LCLRError(f"{type(self).__name__} must write its constraints")

    def space(self) -> Space:
        """The space of all these structures."""
        return Space(self.blocks, self)

    @property
    def spec(self) -> np.ndarray:
        """The int64 numbers that describe the structure to a compiled kernel."""
        return np.empty(0, np.int64)

    def program(self, scores: np.ndarray, added: Program | None) -> Program:
        """Rows that, together with `added`, have the structure's optimum under `scores`."""
        rows = self.exact_rows()
        assert rows is not None
        return rows

    def exact_rows(self) -> Program | None:
        """Rows that allow just these structures, unless it `is_lazy`; None if too many."""
        return self._compiled

    def lazy_cuts(self, h: dict[str, np.ndarray]) -> list[Cut]:
        """As for `Space.lazily`: rows that `program` left out, and that h breaks."""
        return []

    @property
    def is_lazy(self) -> bool:
        """Whether `lazy_cuts` may rule out something that `exact_rows` or `diagram` allows."""
        return type(self).lazy_cuts is not Structure.lazy_cuts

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

    @cached_property
    def _compiled(self) -> Program:
        with using_cvxpy():
            from lclr_torch.spaces.declaring import compiler

            h = compiler.variables_for(self.blocks.items())
            constraints = compiler.checked_constraints(self.constraints(h))
            return compiler.compile_program(list(h.values()), constraints)


@lru_cache(maxsize=4096)
def shared_space(structure: Structure) -> Space:
    """One object for equal structures, since a batch does Python work for each distinct space."""
    return structure.space()
