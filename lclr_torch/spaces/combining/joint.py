"""Several structures at once, each over some of a space's blocks."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from lclr_torch.spaces.combining.composition import composed, relabelled, with_free_parts
from lclr_torch.spaces.diagram import Diagram
from lclr_torch.spaces.program import Program, intersect, program_from, unconstrained
from lclr_torch.spaces.space import Blocks, Cut, Space
from lclr_torch.spaces.structure import Structure
from lclr_torch.support.html_grids import grids_html


@dataclass(frozen=True, eq=False)
class Joint(Structure):
    """A block that none of the members has is free."""

    whole: Space  # with all the blocks, and no constraint
    members: tuple[Structure, ...]

    @property
    def blocks(self) -> Blocks:
        return self.whole.blocks

    def kind_name(self) -> str:
        return " & ".join(member.kind_name() for member in self.members)

    def length_axes(self, block: str) -> str:
        return next((m.length_axes(block) for m in self.members if block in m.blocks), "")

    def exact_rows(self) -> Program | None:
        rows = list(filter(None, (member.exact_rows() for member in self.members)))
        return self._together(rows) if len(rows) == len(self.members) else None

    def program(self, scores: np.ndarray, added: Program | None) -> Program:
        return self._program

    def lazy_cuts(self, h: dict[str, np.ndarray]) -> list[Cut]:
        return [cut for m in self.members for cut in m.lazy_cuts({b: h[b] for b in m.blocks})]

    @property
    def is_lazy(self) -> bool:
        return any(member.is_lazy for member in self.members)

    def states_for_argmax(self) -> int | None:
        return min(filter(None, (m.states_for_argmax() for m in self.members)), default=None)

    def diagram(self, max_nodes: int) -> Diagram | None:
        found, covered = None, np.zeros(self.whole.n_parts, bool)
        for member, places in zip(self.members, self._places, strict=True):
            if (written := member.diagram(max_nodes)) is None:
                return None
            written, is_shared = relabelled(written, places, len(covered)), np.zeros_like(covered)
            is_shared[places], covered[places] = covered[places], True
            found = written if found is None else composed(found, written, is_shared, max_nodes)
            if found is None:
                return None
        assert found is not None
        return with_free_parts(found, np.flatnonzero(~covered))

    @cached_property
    def cache_key(self) -> bytes:
        return repr([(member.blocks, member.cache_key) for member in self.members]).encode()

    def picture(self, marked: np.ndarray, colour: str) -> str | None:
        """That of the first member that has one, beside the other blocks."""
        for member, places in zip(self.members, self._places, strict=True):
            if drawn := member.picture(marked[places], colour):
                others = {
                    b: h for b, h in self.whole.split(marked).items() if b not in member.blocks
                }
                return drawn + grids_html(others, colour)
        return None

    @cached_property
    def _places(self) -> list[np.ndarray]:
        return [self.whole.positions(member.blocks) for member in self.members]

    @cached_property
    def _program(self) -> Program:
        """A member's own `program` may leave out what its scores make useless, unless it has no
        `exact_rows`."""
        pairs = zip(self.members, self._places, strict=True)
        return self._together([m.exact_rows() or m.program(0.0 * at, None) for m, at in pairs])

    def _together(self, programs: list[Program]) -> Program:
        box = unconstrained(self.whole.n_parts)
        placed = map(moved, programs, self._places, [box] * len(programs))
        return intersect(list(placed), self.whole.n_parts)


def joint(blocks: Blocks, *structures: Structure | None) -> Structure | None:
    """A lone structure with just these blocks stays as it is, and so keeps its kernel."""
    members: list[Structure] = []
    for structure in filter(None, structures):
        for member in structure.members if isinstance(structure, Joint) else [structure]:
            if not any(_are_alike(member, other) for other in members):
                members.append(member)
    if len(members) == 1 and list(members[0].blocks) == list(blocks):
        return members[0]
    return Joint(Space(blocks), tuple(members)) if members else None


def moved(program: Program, places: np.ndarray, box: Program) -> Program:
    """The same rows over a larger space, whose parts have the bounds of `box`."""
    lower, upper = box.lower.copy(), box.upper.copy()
    lower[places], upper[places] = program.lower[: len(places)], program.upper[: len(places)]
    at, shape = (np.arange(len(places)), places), (len(places), len(lower))
    selection = sparse.csr_array((np.ones(len(places)), at), shape)
    return substituted(program, selection, box._replace(lower=lower, upper=upper))


def substituted(rows: Program, values: sparse.csr_array, box: Program) -> Program:
    """With `values @ x` in place of the parts, for x within `box`. The auxiliary variables stay."""
    n_parts, matrix = values.shape[0], rows.matrix
    wider = sparse.hstack([matrix[:, :n_parts] @ values, matrix[:, n_parts:]])
    columns = {
        name: np.append(getattr(box, name), getattr(rows, name)[n_parts:])
        for name in ("lower", "upper", "integral")
    }
    return program_from(wider, rows.row_lower, rows.row_upper, **columns)


def _are_alike(a: Structure, b: Structure) -> bool:
    if a.is_lazy or b.is_lazy:
        return a == b
    return a is b or (a.blocks == b.blocks and a.cache_key == b.cache_key != b"")
