"""The diagram of a space, compiled on first use and shared by all equal spaces of a process.

Spaces hold no diagram, so they stay small to pickle, and the memory for diagrams has one bound.
"""

import numpy as np

from lclr_torch.diagrams.compiler import NotBrief, compiled_diagram
from lclr_torch.diagrams.product import restricted
from lclr_torch.diagrams.reduction import FULL
from lclr_torch.spaces.diagram import Diagram
from lclr_torch.spaces.program import Program, intersect, unconstrained
from lclr_torch.spaces.space import Space
from lclr_torch.support.memory import Memory

MAX_NODES = 2_000_000  # by default, and always for the argmax
memory = Memory(512 * 2**20)
_ENTRY_BYTES = 500  # beside the nodes
_DIGEST = 16  # bytes of `Space.key` for each rule


Found = Diagram | str  # or why there is none


def key_of(space: Space) -> tuple:
    """Spaces that differ only in a mask have the same key, and the same diagram."""
    structure = b"" if space.structure is None else space.structure.cache_key
    blocks = tuple(space.blocks.items())  # which a refusal names
    return blocks, structure, space.is_lazy, space.alternatives is None, space.key


def diagram_with_mask(space: Space, max_nodes: int) -> Found:
    """One that has no forbidden part."""
    if space.allowed is not None:
        mask = unconstrained(space.n_parts, upper=space.allowed)
        space = space.replace(rules=(*space.rules, mask), key=space.key + mask.digest)
    return diagram_of(space, max_nodes)


def diagram_of(space: Space, max_nodes: int = MAX_NODES) -> Found:
    """Of a space that is no union. The mask is left out."""
    if space.is_lazy:
        return "it has a lazy rule"
    return memory.get((max_nodes, key_of(space))) or _compiled(space, max_nodes, False)


def brief_diagram_of(space: Space) -> Found | None:
    """As `diagram_of`, or None for as long as that would take more than a brief search."""
    if found := memory.get((MAX_NODES, key := key_of(space))):
        return found
    if not memory.get(("not brief", key)):
        try:
            return diagram_of(space) if space.is_lazy else _compiled(space, MAX_NODES, True)
        except NotBrief:
            memory.put(("not brief", key), True, _ENTRY_BYTES)
    return None


def _compiled(space: Space, max_nodes: int, is_hasty: bool) -> Found:
    *base, digests = key_of(space)

    def key(n_rules: int) -> tuple:
        return max_nodes, (*base, digests[: n_rules * _DIGEST])

    def remember(n_rules: int, found: Found) -> Found:
        nodes = found.children.nbytes if isinstance(found, Diagram) else 0
        memory.put(key(n_rules), found, _ENTRY_BYTES + n_rules * _DIGEST + nodes)
        return found

    # Each rule is multiplied into the diagram of those before it, so k-best queries reuse that.
    fewest = 0 if space.structure is not None else min(len(space.rules), 1)
    known = len(space.rules)
    while (found := memory.get(key(known))) is None and known > fewest:
        known -= 1
    if found is None:
        written = None if space.structure is None else space.structure.diagram(max_nodes)
        found = remember(known, written or _from_rows(space, known, max_nodes, is_hasty))
    for n_rules in range(known + 1, len(space.rules) + 1):
        product = _product(found, space.rules[n_rules - 1], space.n_parts, max_nodes)
        found = remember(n_rules, product or _from_rows(space, n_rules, max_nodes, is_hasty))
    return found


def _product(before: Found, rule: Program, n_parts: int, max_nodes: int) -> Found | None:
    """None if the rule must be compiled together with those before it."""
    if len(rule.lower) > n_parts:
        return None
    if isinstance(before, str):
        return before if _only_excludes(rule) else None
    product = restricted(before, rule, max_nodes)
    return None if product.root == FULL else product


def _only_excludes(rule: Program) -> bool:
    """Whether it rules out one pattern, as for a k-best query. That makes no diagram smaller."""
    if len(rule.row_lower) != 1 or (rule.lower == rule.upper).any():
        return False
    positive, unit = np.count_nonzero(rule.coefficient > 0), (abs(rule.coefficient) == 1).all()
    return unit and rule.row_lower[0] == -np.inf and rule.row_upper[0] == positive - 1


def _from_rows(space: Space, n_rules: int, max_nodes: int, is_hasty: bool) -> Found:
    programs, order = list(space.rules[:n_rules]), None
    if space.structure is not None:
        if (rows := space.structure.exact_rows()) is None:
            return "its structure has too many rows to compile, and no dynamic program that fits"
        programs, order = [rows, *programs], space.structure.part_order()
    program = intersect(programs or [unconstrained(space.n_parts)], space.n_parts)
    order = np.arange(space.n_parts) if order is None else order
    found = compiled_diagram(program, order, max_nodes, is_hasty=is_hasty)
    return found if isinstance(found, Diagram) else found.explained(space, program, max_nodes)
