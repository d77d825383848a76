"""The base class for a kind of structure, built in or a user's."""

from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from lclr_torch.errors import LCLRError
from lclr_torch.spaces.formulation import Formulation
from lclr_torch.spaces.locks import using_cvxpy
from lclr_torch.spaces.program import Program
from lclr_torch.spaces.space import Space

if TYPE_CHECKING:
    import cvxpy as cp


class Structure(Formulation):
    """A named kind of structure, for which a kernel can be registered.

    A subclass is usually a frozen dataclass of sizes. It writes `blocks` and `constraints`, which
    are compiled only if no kernel solves an example.
    """

    def constraints(self, h: dict[str, "cp.Variable"]) -> Iterable["cp.Constraint"]:
        """What makes h one of these structures. h holds a cvxpy variable for each block."""
        raise LCLRError(f"{type(self).__name__} must write its constraints")

    def space(self) -> Space:
        """The space of all these structures."""
        return Space(self.blocks, self)

    def exact_rows(self) -> Program | None:
        return self._compiled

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
