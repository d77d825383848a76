"""Spaces with rules that a structure may break, at a price."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from lclr_torch.errors import LCLRError
from lclr_torch.spaces.program import Program
from lclr_torch.spaces.space import Separator, Space

WAIVE = "waive"
NO_RULES = np.zeros(0, bool)


class Alternative(NamedTuple):
    space: Space  # without the block `waive`
    waived: np.ndarray  # bool (rules,)


class SoftSpace(Space):
    """The union of its alternatives, each of which obeys some rules and waives the others.

    The last block, `waive`, has a part for each rule, whose score is what waiving it costs. The
    alternatives are solved apart, so a soft rule needs no big-M row and keeps the kernel. With
    none the space is empty: its value is −inf, and h is zero.
    """

    alternatives: Sequence[Alternative] = ()

    @classmethod
    def of(cls, base: Space, n_rules: int, alternatives: Sequence[Alternative]) -> "SoftSpace":
        return cls(base.blocks | ({WAIVE: (n_rules,)} if n_rules else {})).replace(
            alternatives=alternatives
        )

    def narrowed(self, narrow: Callable[[Space], Space]) -> Space:
        members = [
            each._replace(space=piece.space)
            for each in self.alternatives
            for piece in alternatives_of(narrow(each.space))
        ]
        return self.replace(alternatives=members)

    def length_axes(self, block: str) -> str:
        is_known = self.alternatives and block != WAIVE
        return self.alternatives[0].space.length_axes(block) if is_known else ""

    def within(self, program: Program) -> Space:
        raise LCLRError("a space with soft rules takes no further constraint; add it as a rule")

    def lazily(self, separate: Separator) -> Space:
        raise LCLRError("a space with soft rules takes no lazy rule")


def alternatives_of(space: Space) -> Sequence[Alternative]:
    return space.alternatives if isinstance(space, SoftSpace) else [Alternative(space, NO_RULES)]


def is_empty(space: Space) -> bool:
    return isinstance(space, SoftSpace) and not space.alternatives
