"""An auxiliary variable belongs to one declaration. A later rule that names it means another."""

from collections.abc import Sequence
from weakref import ref

import cvxpy as cp

from lclr_torch.errors import LCLRError
from lclr_torch.spaces.declaring.leaves import stands_for_a_block


def auxiliaries_of(blocks: Sequence[cp.Variable], constraints: list) -> tuple[ref, ...]:
    """Weakly, since no later rule can name a variable that is gone."""
    found = {v.id: v for constraint in constraints for v in constraint.variables()}
    return tuple(ref(v) for v in found.values() if not stands_for_a_block(v, blocks))


def check_rule(blocks: Sequence[cp.Variable], constraints: list, earlier: Sequence[ref]) -> None:
    """Refuse the variables from outside a rule of `where` that would make it say nothing.

    Args:
        blocks: the variables that the rule was given. Those that it makes have higher ids.
        earlier: the auxiliary variables of the space that it narrows.
    """
    used = {v.id for reference in earlier if (v := reference()) is not None}
    loose = [constraint.variables() for constraint in constraints]
    tied = {v.id for group in loose for v in group if stands_for_a_block(v, blocks)}
    given = min((block.id for block in blocks), default=0)
    outside = [v for group in loose for v in group if v.id < given and v.id not in tied]
    while outside and (near := [group for group in loose if any(v.id in tied for v in group)]):
        loose = [group for group in loose if not any(v.id in tied for v in group)]
        tied.update(v.id for group in near for v in group)
    for variable in outside:
        if variable.id in used:
            raise LCLRError(
                f"the rule uses {variable.name()!r}, an auxiliary variable of an earlier "
                "declaration. Declare its constraints together, or make it a block"
            )
        if variable.id not in tied:
            raise LCLRError(
                f"the rule constrains {variable.name()!r}, which is no block of this space and is "
                f"tied to none. Use the rule's argument, as in h[{blocks[0].name()!r}]"
            )
