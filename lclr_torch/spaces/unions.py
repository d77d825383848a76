"""A union of spaces: under the soft rules of a sentence task, or a choice among several inputs."""

from collections.abc import Iterable, Sequence
from typing import NoReturn

import numpy as np

from lclr_torch.errors import LCLRError
from lclr_torch.spaces.program import Program
from lclr_torch.spaces.space import Alternative, Narrow, Separator, Space

WAIVE, CHOICE = "waive", "choice"
NO_RULES = np.zeros(0, bool)
_NO_MARKS = np.zeros(0, np.int64)


class UnionSpace(Space):
    """The union of its alternatives, which are solved apart, and so keep their kernels.

    With none the space is empty: its value is −inf, and h is zero.
    """

    alternatives: Sequence[Alternative] = ()

    @classmethod
    def of(
        cls, base: Space, n_rules: int, members: Iterable[tuple[Space, np.ndarray]]
    ) -> "UnionSpace":
        """Of spaces with the base's blocks, each with the soft rules that it waives.

        The last block, `waive`, has a part for each rule, whose score is what waiving it costs. So
        a soft rule needs no big-M row.
        """
        blocks = base.blocks | {WAIVE: (n_rules,)} if n_rules else base.blocks
        places = np.arange(base.n_parts)
        alternatives = [
            Alternative(space, places, base.n_parts + np.flatnonzero(waived))
            for space, waived in members
        ]
        return cls(blocks).replace(alternatives=alternatives)

    def narrowed(self, narrow: Narrow) -> Space:
        members = [
            piece
            for each in self.alternatives
            for piece in _placed(narrow(each.space, each.places), each.places, each.marks)
        ]
        return self.replace(alternatives=members)

    def length_axes(self, block: str) -> str:
        if not self.alternatives or block not in (member := self.alternatives[0].space).blocks:
            return ""
        return member.length_axes(block)

    def within(self, program: Program) -> NoReturn:
        raise LCLRError("a space with soft rules takes no further constraint; add it as a rule")

    def lazily(self, separate: Separator) -> Space:
        raise LCLRError("a space with soft rules takes no lazy rule")


def one_of(spaces: Sequence[Space], block: str, uses: np.ndarray) -> UnionSpace:
    """The structures of any one of the spaces, whose blocks are joined along their first axes.

    The further block `choice` has a part for each space.

    Args:
        block: the name of a last block, whose parts the spaces may share.
        uses: bool (spaces, parts): those of its parts that are 1 with each space.
    """
    blocks = {
        name: (sum(space.blocks[name][0] for space in spaces), *shape[1:])
        for name, shape in spaces[0].blocks.items()
    }
    union = UnionSpace(blocks | {CHOICE: (len(spaces),), block: uses.shape[1:]})
    starts, members = {name: span.start for name, span in union.slices.items()}, []
    for number, (space, used) in enumerate(zip(spaces, uses, strict=True)):
        places = np.arange(space.n_parts)
        for name, span in space.slices.items():
            places[span] += starts[name] - span.start
            starts[name] += span.stop - span.start
        marks = np.append(starts[CHOICE] + number, starts[block] + np.flatnonzero(used))
        members += _placed(space, places, marks)
    return union.replace(alternatives=members)


def alternatives_of(space: Space) -> Sequence[Alternative]:
    if space.alternatives is None:
        return [Alternative(space, np.arange(space.n_parts), _NO_MARKS)]
    return space.alternatives


def is_empty(space: Space) -> bool:
    return space.alternatives is not None and not space.alternatives


def _placed(space: Space, places: np.ndarray, marks: np.ndarray) -> list[Alternative]:
    """Its alternatives, as those of a union in which its parts have these places."""
    return [
        Alternative(each.space, places[each.places], np.append(marks, places[each.marks]))
        for each in alternatives_of(space)
    ]
