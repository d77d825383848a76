"""H(x), the structures that one example allows, and the named kinds of them that make spaces."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from hashlib import blake2b
from math import prod
from typing import TYPE_CHECKING, Any, NamedTuple, Self
from weakref import ref

import numpy as np
from numpy.typing import ArrayLike

from lclr_torch.errors import LCLRError
from lclr_torch.spaces.declaring.matrices import checked_blocks, checked_rows
from lclr_torch.spaces.diagram import Diagram
from lclr_torch.spaces.locks import using_cvxpy
from lclr_torch.spaces.program import FEASIBILITY, Program, intersect, unconstrained
from lclr_torch.spaces.rows import satisfies
from lclr_torch.support.checks import check_function
from lclr_torch.support.html_grids import OPEN, captioned, grids_html

if TYPE_CHECKING:
    import cvxpy as cp

Blocks = dict[str, tuple[int, ...]]
Cut = tuple[Mapping[str, ArrayLike], float]  # coefficients by block, and an upper bound
Separator = Callable[[dict[str, np.ndarray]], Iterable[Cut]]
_NO_SPEC = np.empty(0, np.int64)


class Alternative(NamedTuple):
    space: "Space"  # without the block `waive`
    waived: np.ndarray  # bool (rules,)


# Not a dataclass: Lightning would take one apart, field by field, wherever a batch holds it.
class Space:
    """The allowed structures of one example: 0/1 vectors over named blocks of parts.

    Make one with `Space.from_cvxpy` or a function of `lclr.spaces`, and narrow it with `where`.
    A space never changes, so any number of examples can share it.

    Attributes:
        blocks: each block's shape. Flat order is block by block, and row-major within a block.
        allowed: (parts,) bool in flat order, False for a part that a mask forbids; or None.
    """

    blocks: Blocks
    structure: "Structure | None" = None
    added: Program | None = None  # what was declared in cvxpy, unless it is only a mask
    rules: tuple[Program, ...]  # the same, declaration by declaration
    allowed: np.ndarray | None = None
    separators: tuple[Separator, ...] = ()  # of the rules that `lazily` added
    key: bytes  # a digest of `rules`
    auxiliaries: tuple[ref, ...] = ()  # the cvxpy variables of `rules` that are no blocks
    alternatives: Sequence[Alternative] | None = None  # of a union, such as a `SoftSpace`

    def __init__(self, blocks: Blocks, structure: "Structure | None" = None) -> None:
        vars(self).update(blocks=blocks, structure=structure, rules=(), key=b"")

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"a space never changes, so its {name} cannot be set; see `where`")

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "auxiliaries"}

    def replace(self, **changes: Any) -> Self:
        """A copy with the same blocks, and these attributes changed."""
        space = object.__new__(type(self))
        vars(space).update(vars(self), **changes)
        return space

    @classmethod
    def from_cvxpy(
        cls, variables: Sequence["cp.Variable"], constraints: Iterable["cp.Constraint"] = ()
    ) -> "Space":
        """Compile a space from cvxpy.

        Args:
            variables: named boolean variables, each of which becomes a block. Any other variable
                in the constraints is auxiliary: it has no score, and is no part of h.
            constraints: anything that cvxpy reduces to linear rows.
        """
        with using_cvxpy():
            from lclr_torch.spaces.declaring import compiler

            listed = compiler.listed_variables(variables)
            space = cls(compiler.blocks_of(listed))
            return space.obeying(listed, compiler.checked_constraints(constraints))

    @classmethod
    def from_matrices(
        cls,
        blocks: Mapping[str, Sequence[int] | int],
        A: Any,
        lower: ArrayLike | None = None,
        upper: ArrayLike | None = None,
    ) -> "Space":
        """The space of lower ≤ A h ≤ upper, without cvxpy.

        Args:
            blocks: each block's shape. The columns of A are their parts, in flat order.
            A: (rows, parts), dense or sparse.
            lower: a number, or one for each row. None is no bound.
            upper: the same, for the upper bound.
        """
        space = cls(checked_blocks(blocks))
        return space.within(checked_rows(A, lower, upper, space.n_parts))

    def where(
        self, rule: Callable[[dict[str, "cp.Variable"]], Iterable["cp.Constraint"]]
    ) -> "Space":
        """A new space that also obeys `rule(h)`, where h holds a cvxpy variable for each block.

        A boolean variable with the name and the shape of a block, such as the one that declared it,
        is that block too.
        """
        check_function("where", rule)
        with using_cvxpy():
            from lclr_torch.spaces.declaring.auxiliaries import check_rule
            from lclr_torch.spaces.declaring.compiler import checked_constraints, variables_for

            h = variables_for(self.blocks.items())
        variables, constraints = list(h.values()), checked_constraints(rule(h))
        check_rule(variables, constraints, self.auxiliaries)
        with using_cvxpy():
            return self.obeying(variables, constraints)

    def obeying(self, variables: list["cp.Variable"], constraints: list) -> "Space":
        """A new space that also obeys checked constraints. Call it within `using_cvxpy`."""
        from lclr_torch.spaces.declaring.auxiliaries import auxiliaries_of
        from lclr_torch.spaces.declaring.compiler import compile_program

        space = self.within(compile_program(variables, constraints))
        return space.replace(auxiliaries=self.auxiliaries + auxiliaries_of(variables, constraints))

    def within(self, program: Program) -> "Space":
        """A new space that also obeys compiled rows."""
        allowed, required = program.upper[: self.n_parts] >= 1, program.lower[: self.n_parts] > 0
        if self.allowed is not None:
            allowed &= self.allowed
        if required.any() and (group := self.part_groups()) is not None:
            # A part is out if another of its group is required.
            allowed &= np.bincount(group, required)[group] == required
            required[:] = False
        masked = self.replace(allowed=None if allowed.all() else allowed)
        only_a_mask = (
            len(program.row_lower) == 0
            and not required.any()
            and (program.lower <= program.upper).all()
        )
        if only_a_mask:
            return masked
        added = program if self.added is None else intersect([self.added, program], self.n_parts)
        return masked.replace(
            added=added, rules=(*self.rules, program), key=self.key + program.digest
        )

    def lazily(self, separate: Separator) -> "Space":
        """A new space that also obeys a rule with too many rows to write, such as "no subtour".

        HiGHS solves such a space, again after each round of cuts, and it has no distribution.

        Args:
            separate: gets a candidate h as 0/1 arrays by block, and returns a list of cuts, which
                is empty if h is allowed. A cut is (coefficients by block, upper bound). It must
                hold for every allowed structure, and at least one must fail for h.
        """
        check_function("lazily", separate)
        return self.replace(separators=(*self.separators, separate))

    def narrowed(self, narrow: Callable[["Space"], "Space"]) -> "Space":
        """Apply `narrow` to the space or, if it is a union, to each of its members."""
        return narrow(self)

    def program(self, scores: np.ndarray) -> Program:
        """The rows to solve under `scores`, which already hold the mask as −inf."""
        if self.structure is None:
            return unconstrained(self.n_parts) if self.added is None else self.added
        rows = self.structure.program(scores, self.added)
        return rows if self.added is None else intersect([rows, self.added], self.n_parts)

    def obeys_added(self, h: np.ndarray) -> bool:
        """Whether a flat, boolean h satisfies the added rows, which have no auxiliary variables."""
        return self.added is None or satisfies(self.added, h.astype(np.float64), FEASIBILITY)

    def part_groups(self) -> np.ndarray | None:
        return None if self.structure is None else self.structure.part_groups()

    @cached_property
    def spec(self) -> np.ndarray:
        return _NO_SPEC if self.structure is None else self.structure.spec

    @property
    def has_auxiliaries(self) -> bool:
        """Whether the added rows have variables beside the parts."""
        return self.added is not None and len(self.added.lower) > self.n_parts

    @property
    def mask(self) -> np.ndarray:
        """`allowed`, even if that is every part."""
        return np.ones(self.n_parts, bool) if self.allowed is None else self.allowed

    @property
    def is_lazy(self) -> bool:
        """Whether some rule is known only through the cuts that it returns."""
        return bool(self.separators) or (self.structure is not None and self.structure.is_lazy)

    @cached_property
    def slices(self) -> dict[str, slice]:
        """Where each block lies in flat order."""
        slices, start = {}, 0
        for name, shape in self.blocks.items():
            slices[name] = slice(start, start := start + prod(shape))
        return slices

    @cached_property
    def places(self) -> dict[str, bytes]:
        """Each block's start, size and shape as int64 bytes, which a batch joins in one call."""
        return {
            name: np.array([span.start, span.stop - span.start, *shape], np.int64).tobytes()
            for (name, shape), span in zip(self.blocks.items(), self.slices.values(), strict=True)
        }

    @cached_property
    def n_parts(self) -> int:
        """The number of parts in all blocks together."""
        return sum(map(prod, self.blocks.values()))

    def length_axes(self, block: str) -> str:
        """As `Structure.length_axes`. A declared block may be padded on any axis."""
        return "" if self.structure is None else self.structure.length_axes(block)

    def part(self, position: int) -> tuple[str, tuple[int, ...]]:
        """The block, and the index within it, of the part at a flat position."""
        name, span = next(item for item in self.slices.items() if position < item[1].stop)
        return name, tuple(map(int, np.unravel_index(position - span.start, self.blocks[name])))

    def split(self, flat: np.ndarray) -> dict[str, np.ndarray]:
        """A vector over the parts, block by block."""
        return {name: flat[self.slices[name]].reshape(shape) for name, shape in self.blocks.items()}

    def _repr_html_(self) -> str:
        return self.draw(repr(self), self.mask, OPEN)

    def draw(self, caption: str, marked: np.ndarray, colour: str) -> str:
        """HTML in which the parts of a flat, boolean vector are coloured."""
        picture = None if self.structure is None else self.structure.picture(marked, colour)
        return captioned(caption, picture or grids_html(self.split(marked), colour))

    def __repr__(self) -> str:
        facts = [f"{name}: {shape}" for name, shape in self.blocks.items()]
        if self.structure is not None:
            facts.insert(0, type(self.structure).__name__)
        if self.added is not None:
            facts.append(f"declared rows: {len(self.added.row_lower)}")
        if self.separators:
            facts.append(f"lazy rules: {len(self.separators)}")
        if self.allowed is not None:
            facts.append(f"forbidden parts: {np.count_nonzero(~self.allowed)}")
        return f"Space({', '.join(facts)})"


class Structure(ABC):
    """A named kind of structure, for which a kernel can be registered.

    A subclass is usually a frozen dataclass of sizes. It writes `blocks` and `constraints`, which
    are compiled only if no kernel solves an example.
    """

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
