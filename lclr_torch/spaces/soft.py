"""Spaces with rules that a structure may break, at a price."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lclr_torch.errors import LCLRError
from lclr_torch.spaces.program import Program
from lclr_torch.spaces.space import Space

WAIVE = "waive"


class Variant(NamedTuple):
    space: Space  # without the block `waive`
    waived: np.ndarray  # bool (rules,)


class SoftSpace(Space):
    """The union of its variants, each of which obeys some of the rules and waives the others.

    The last block, `waive`, has a part for each rule, whose score is what waiving it costs. The
    variants are solved apart, so a soft rule needs no big-M row and keeps the kernel. With no
    variant the space is empty: its value is −inf, and h is zero.
    """

    variants: Sequence[Variant] = ()

    @classmethod
    def of(cls, base: Space, n_rules: int, variants: Sequence[Variant]) -> "SoftSpace":
        return cls(base.blocks | ({WAIVE: (n_rules,)} if n_rules else {})).replace(
            variants=variants
        )

    def within(self, program: Program) -> Space:
        raise LCLRError("a space with soft rules takes no further constraint; add it as a rule")


def is_empty(space: Space) -> bool:
    return isinstance(space, SoftSpace) and not space.variants
