"""A union of spaces, as under the soft rules of a sentence task."""

from collections.abc import Callable, Sequence
from typing import NoReturn

import numpy as np

from lclr_torch.errors import LCLRError
from lclr_torch.spaces.program import Program
from lclr_torch.spaces.space import Alternative, Separator, Space

WAIVE = "waive"
NO_RULES = np.zeros(0, bool)


class UnionSpace(Space):
    """The union of its alternatives, each of which obeys some rules and waives the others.

    The last block, `waive`, has a part for each rule, whose score is what waiving it costs. The
    alternatives are solved apart, so a soft rule needs no big-M row and keeps the kernel. With
    none the space is empty: its value is −inf, and h is zero.
    """

    alternatives: Sequence[Alternative] = ()

    @classmethod
    def of(cls, base: Space, n_rules: int, alternatives: Sequence[Alternative]) -> "UnionSpace":
        blocks = base.blocks | {WAIVE: (n_rules,)} if n_rules else base.blocks
        return cls(blocks).replace(alternatives=alternatives)

    def narrowed(self, narrow: Callable[[Space], Space]) -> Space:
        members = [
            each._replace(space=piece.space)
            for each in self.alternatives
            for piece in alternatives_of(narrow(each.space))
        ]
        return self.replace(alternatives=members)

    def length_axes(self, block: str) -> str:
        if block == WAIVE or not self.alternatives:
            return ""
        return self.alternatives[0].space.length_axes(block)

    def within(self, program: Program) -> NoReturn:
        raise LCLRError("a space with soft rules takes no further constraint; add it as a rule")

    def lazily(self, separate: Separator) -> Space:
        raise LCLRError("a space with soft rules takes no lazy rule")


def alternatives_of(space: Space) -> Sequence[Alternative]:
    return [Alternative(space, NO_RULES)] if space.alternatives is None else space.alternatives


def is_empty(space: Space) -> bool:
    return not alternatives_of(space)
