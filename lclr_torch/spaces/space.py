"""H(x), the structures that one example allows."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from math import prod
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple, Self
from weakref import ref

import numpy as np
from numpy.typing import ArrayLike

from lclr_torch.errors import UnsupportedError
from lclr_torch.spaces.declaring.bounds import bounded
from lclr_torch.spaces.declaring.matrices import checked_blocks, checked_rows
from lclr_torch.spaces.locks import using_cvxpy
from lclr_torch.spaces.program import FEASIBILITY, Program, intersect, unconstrained
from lclr_torch.spaces.rows import satisfies
from lclr_torch.support.checks import check_function
from lclr_torch.support.html_grids import OPEN, captioned, grids_html

if TYPE_CHECKING:
    import cvxpy as cp

    from lclr_torch.spaces.structure import Structure

Blocks = dict[str, tuple[int, ...]]
Cut = tuple[Mapping[str, ArrayLike], float]  # coefficients by block, and an upper bound
Separator = Callable[[dict[str, np.ndarray]], Iterable[Cut]]
Rule = Callable[[dict[str, "cp.Variable"]], Iterable[Any]]
Narrow = Callable[["Space", np.ndarray], "Space"]
_NO_SPEC = np.empty(0, np.int64)


class Alternative(NamedTuple):
    """One member of a union. Both arrays hold flat positions in the union."""

    space: "Space"
    places: np.ndarray  # of its own parts
    marks: np.ndarray  # of the further parts that are 1 with it, such as the rules that it waives


class SoftRows(NamedTuple):
    """What a rule of `softly` means. Its own rows say that too, but suit only an LP."""

    rows: Program  # whose bounds forbid the parts below
    broken: Sequence[int]  # for each row, the part that is 1 if it fails


# Not a dataclass: Lightning would take one apart, field by field, wherever a batch holds it.
class Space:
    """The allowed structures of one example: vectors over named blocks of parts, usually 0 or 1.

    Make one with `Space.from_cvxpy`, an `Automaton` or a function of `lclr.spaces`, and narrow it
    with `where` or `&`. A space never changes, so any number of examples can share it.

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
    alternatives: Sequence[Alternative] | None = None  # of a `UnionSpace`
    integers: frozenset[str] = frozenset()  # the blocks that are not boolean; `added` bounds them
    soft_rows: Mapping[bytes, SoftRows] = MappingProxyType({})  # by the digest of their rule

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
            variables: named boolean or bounded integer variables, each of which becomes a block.
                Any other variable in the constraints is auxiliary: it has no score, and is no part
                of h.
            constraints: formulas of `lclr.logic`, and anything that cvxpy reduces to linear rows.
        """
        with using_cvxpy():
            from lclr_torch.spaces.declaring import compiler

            listed = compiler.listed_variables(variables)
            return cls.of_variables(listed).obeying(listed, constraints)

    @classmethod
    def of_variables(cls, variables: list["cp.Variable"]) -> "Space":
        """With a block for each, and no constraint. Call it within `using_cvxpy`."""
        from lclr_torch.spaces.declaring.compiler import blocks_of, integers_of

        return cls(blocks_of(variables)).replace(integers=integers_of(variables))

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

    def where(self, rule: Rule) -> "Space":
        """A new space that also obeys `rule(h)`, where h holds a cvxpy variable for each block.

        A variable with the name, the shape and the type of a block, such as the one that declared
        it, is that block too.
        """
        variables, constraints = self.declared("where", rule)
        with using_cvxpy():
            return self.obeying(variables, constraints)

    def softly(self, rule: Rule, name: str = "broken") -> "Space":
        """A new space with the same structures, which also tell where they break `rule(h)`.

        The new block has a part for each entry of each constraint or formula, in their order and
        row-major. A part is 1 exactly when that entry is broken, so its score is a penalty if it is
        negative. The constraints must be affine in the blocks.
        """
        with using_cvxpy():
            from lclr_torch.spaces.combining.softening import softened

        return softened(self, rule, name)

    def __and__(self, other: "Space") -> "Space":
        """`a & b` has the structures that lie in both spaces. Blocks of one name are one block.

        The flat order has the blocks of a, and then the other blocks of b.
        """
        from lclr_torch.spaces.combining.intersections import intersection

        return intersection(self, other) if isinstance(other, Space) else NotImplemented

    def declared(self, taker: str, rule: Rule) -> tuple[list, list]:
        """A cvxpy variable for each block, and the constraints and formulas of a user's rule."""
        check_function(taker, rule)
        with using_cvxpy():
            from lclr_torch.spaces.declaring.auxiliaries import check_rule
            from lclr_torch.spaces.declaring.compiler import checked_items, variables_for

            h = variables_for(self.blocks.items(), self.integers)
        variables, constraints = list(h.values()), checked_items(rule(h))
        check_rule(variables, constraints, self.auxiliaries)
        return variables, constraints

    def obeying(self, variables: list["cp.Variable"], constraints: Iterable[Any]) -> "Space":
        """A new space that also obeys constraints and formulas. Call it within `using_cvxpy`."""
        from lclr_torch.spaces.declaring.auxiliaries import auxiliaries_of
        from lclr_torch.spaces.declaring.compiler import checked_constraints, compile_program

        space = self.within(compile_program(variables, listed := checked_constraints(constraints)))
        return space.replace(auxiliaries=self.auxiliaries + auxiliaries_of(variables, listed))

    def within(self, program: Program) -> Self:
        """A new space that also obeys compiled rows. The first must bound any integer block."""
        if self.integers:
            program = program if self.rules else bounded(program, self.n_parts, self.part)
            return self._with_rule(program)
        allowed, required = program.upper[: self.n_parts] >= 1, program.lower[: self.n_parts] > 0
        if self.allowed is not None:
            allowed &= self.allowed
        if required.any() and (group := self.part_groups()) is not None:
            # A part is out if another of its group is required.
            allowed &= np.bincount(group, required)[group] == required
            required[:] = False
        only_a_mask = (
            len(program.row_lower) == 0
            and not required.any()
            and (program.lower <= program.upper).all()
        )
        space = self if only_a_mask else self._with_rule(program)
        return space.replace(allowed=None if allowed.all() else allowed)

    def _with_rule(self, program: Program) -> Self:
        added = program if self.added is None else intersect([self.added, program], self.n_parts)
        rules, key = (*self.rules, program), self.key + program.digest
        return self.replace(added=added, rules=rules, key=key)

    def lazily(self, separate: Separator) -> "Space":
        """A new space that also obeys a rule with too many rows to write, such as "no subtour".

        HiGHS solves such a space, again after each round of cuts, and it has no distribution.

        Args:
            separate: gets a candidate h as 0/1 arrays by block, and returns a list of cuts, which
                is empty if h is allowed. A cut is (coefficients by block, upper bound). It must
                hold for every allowed structure, and at least one must fail for h.
        """
        check_function("lazily", separate)
        self.check_boolean("lazily")
        return self.replace(separators=(*self.separators, separate))

    def narrowed(self, narrow: Narrow) -> "Space":
        """Apply `narrow` to the space or to each member of a union, with its parts' places."""
        return narrow(self, np.arange(self.n_parts))

    def program(self, scores: np.ndarray) -> Program:
        """The rows to solve under `scores`, which already hold the mask as −inf."""
        if self.structure is None:
            return unconstrained(self.n_parts) if self.added is None else self.added
        rows = self.structure.program(scores, self.added)
        return rows if self.added is None else intersect([rows, self.added], self.n_parts)

    def structure_at(self, x: np.ndarray) -> np.ndarray:
        """The flat, boolean h of a point of `program`."""
        h = x[: self.n_parts] > 0.5
        if self.structure is not None:
            self.structure.complete(h)
        return h

    def check_boolean(self, taker: str) -> None:
        if self.integers:
            raise UnsupportedError(
                f"{taker} needs parts of 0 and 1, but {min(self.integers)!r} is an integer block"
            )

    def obeys_added(self, h: np.ndarray) -> bool:
        """Whether a flat, boolean h satisfies the added rows, which have no auxiliary variables."""
        return self.added is None or satisfies(self.added, h.astype(np.float64), FEASIBILITY)

    def part_groups(self) -> np.ndarray | None:
        return None if self.structure is None else self.structure.part_groups()

    @cached_property
    def spec(self) -> np.ndarray:
        return _NO_SPEC if self.structure is None else self.structure.spec

    @property
    def name(self) -> str:
        """That of its structure, for messages."""
        return "" if self.structure is None else self.structure.kind_name()

    @property
    def box(self) -> Program:
        """The bounds of the parts, with no rows and no mask."""
        if self.added is None or not self.integers:
            return unconstrained(self.n_parts)
        lower, upper = self.added.lower[: self.n_parts], self.added.upper[: self.n_parts]
        return unconstrained(self.n_parts, lower=lower, upper=upper)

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

    def positions(self, blocks: Iterable[str]) -> np.ndarray:
        """The flat positions of the parts of some blocks, in that order."""
        spans = (self.slices[name] for name in blocks)
        return np.concatenate([np.arange(0), *(np.arange(s.start, s.stop) for s in spans)])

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
        facts = [self.name] if self.name else []
        for name, shape in self.blocks.items():
            facts.append(f"{name}: {shape}{' integers' if name in self.integers else ''}")
        if self.added is not None:
            facts.append(f"declared rows: {len(self.added.row_lower)}")
        if self.separators:
            facts.append(f"lazy rules: {len(self.separators)}")
        if self.allowed is not None:
            facts.append(f"forbidden parts: {np.count_nonzero(~self.allowed)}")
        return f"Space({', '.join(facts)})"
