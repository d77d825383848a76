"""The diagram of a space, compiled on first use and shared by all equal spaces of a process.

Spaces hold no compiled diagram, so they stay small to pickle, and this memory has one bound.
"""

from contextlib import suppress

import numpy as np

from lclr_torch.diagrams.compiling.compiler import NotBrief, compiled_diagram
from lclr_torch.diagrams.product import restricted
from lclr_torch.diagrams.reduction import FULL
from lclr_torch.diagrams.refusals import TOO_WIDE, Obstacle, why_lazy, why_no_rows
from lclr_torch.spaces.diagram import Diagram
from lclr_torch.spaces.program import Program, intersect, unconstrained
from lclr_torch.spaces.space import Space
from lclr_torch.support.memory import Memory

MAX_NODES = 2_000_000  # by default
memory = Memory(512 * 2**20)
ENTRY_BYTES = 500  # beside the nodes
_BRIEF_NODES, _BRIEF_GROWTH = 100_000, 30  # a brief product adds these, and grows this many times
_MANY_ROWS, _STATES_PER_PART = 50, 10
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


def diagram_of(space: Space, max_nodes: int = 0) -> Found:
    """Of a space that is no union, by default for its argmax. The mask is left out."""
    max_nodes = max_nodes or _room_of(space)
    return memory.get((max_nodes, key_of(space))) or _compiled(space, max_nodes, is_hasty=False)


def brief_diagram_of(space: Space, max_nodes: int = 0) -> Found | None:
    """As `diagram_of`, or None for as long as that would take more than a brief search."""
    max_nodes = max_nodes or _room_of(space)
    if (found := memory.get(key := (max_nodes, key_of(space)))) or memory.get(("draft", key)):
        return found
    with suppress(NotBrief):
        return _compiled(space, max_nodes, is_hasty=True)
    return None


def draft_of(space: Space, max_nodes: int = 0) -> Diagram | None:
    """What `brief_diagram_of` found where a longer search might find a smaller diagram."""
    return (memory.get(("draft", (max_nodes or _room_of(space), key_of(space)))) or [None])[0]


def _room_of(space: Space) -> int:
    limit = None if space.structure is None else space.structure.states_for_argmax()
    return limit or MAX_NODES


def _compiled(space: Space, max_nodes: int, *, is_hasty: bool) -> Found:
    """Each rule is multiplied into the diagram of those before it, which other spaces may share."""
    if space.is_lazy:
        return why_lazy(space)
    *base, digests = key_of(space)

    def key(n_rules: int) -> tuple:
        return max_nodes, (*base, digests[: n_rules * _DIGEST])

    fewest = 0 if space.structure is not None else min(len(space.rules), 1)
    known = len(space.rules)
    while known >= fewest and (found := memory.get(key(known))) is None:
        known -= 1
    for n_rules in range(known + 1, len(space.rules) + 1):
        # A draft shows that an earlier space had these rules too. A runner-up is no new use.
        has_draft = memory.get(("draft", key(n_rules)))
        is_shared = has_draft and not any(map(_only_excludes, space.rules[-1:]))
        try:
            found = _with_rule(found, space, n_rules, max_nodes, is_hasty and not is_shared)
        except NotBrief as stop:
            memory.put(("draft", key(len(space.rules))), [None], ENTRY_BYTES)
            memory.put(("draft", key(n_rules)), stop.args, _size_of(*stop.args))
            raise
        memory.put(key(n_rules), found, _size_of(found) + n_rules * _DIGEST)
    return found


def _size_of(found: Found | None) -> int:
    return ENTRY_BYTES + (found.children.nbytes if isinstance(found, Diagram) else 0)


def _with_rule(
    before: Found | None, space: Space, n_rules: int, max_nodes: int, is_hasty: bool
) -> Found:
    """By a product, or else from all the rows together, since a rule may also narrow the others."""
    if before is None:
        written = None if space.structure is None else space.structure.diagram(max_nodes)
        return written or _from_rows(space, n_rules, max_nodes, is_hasty)
    rule = space.rules[n_rules - 1]
    if isinstance(before, str) and _only_excludes(rule):
        return before
    rows, broken = space.soft_rows.get(rule.digest, (rule, ()))
    if isinstance(before, str) or len(rows.lower) > space.n_parts:
        return _from_rows(space, n_rules, max_nodes, is_hasty)
    room = _BRIEF_NODES + _BRIEF_GROWTH * len(before.children) if is_hasty else max_nodes
    if (product := restricted(before, rows, min(room, max_nodes), broken)).root != FULL:
        return product
    if room < max_nodes:
        raise NotBrief(None)
    # A product is poor at many rows. Where it failed on a few, a search seldom does better.
    room = max_nodes if len(rule.row_lower) >= _MANY_ROWS else max_nodes // 10
    may_fit = _STATES_PER_PART * space.n_parts <= room
    if may_fit and isinstance(found := _from_rows(space, n_rules, room, is_hasty), Diagram):
        return found
    return Obstacle(TOO_WIDE, np.arange(len(rule.row_lower))).explained(space, rule, max_nodes)


def _only_excludes(rule: Program) -> bool:
    """Whether it rules out one pattern, as for a k-best query. That makes no diagram smaller."""
    if len(rule.row_lower) != 1 or (rule.lower == rule.upper).any():
        return False
    positive, unit = np.count_nonzero(rule.coefficient > 0), (abs(rule.coefficient) == 1).all()
    return unit and rule.row_lower[0] == -np.inf and rule.row_upper[0] == positive - 1


def _from_rows(space: Space, n_rules: int, max_nodes: int, is_hasty: bool) -> Found:
    programs, order, built_in = list(space.rules[:n_rules]), None, 0
    if space.structure is not None:
        if (rows := space.structure.exact_rows()) is None:
            return why_no_rows(space, programs)
        programs.insert(0, rows)
        order, built_in = space.structure.part_order(), len(rows.row_lower)
    program = intersect(programs or [unconstrained(space.n_parts)], space.n_parts)
    order = np.arange(space.n_parts) if order is None else order
    if isinstance(found := compiled_diagram(program, order, max_nodes, is_hasty=is_hasty), Diagram):
        return found
    if (declared := found.rows[found.rows >= built_in]).size:
        found = found._replace(rows=declared)  # users know these, and not the structure's own
    return found.explained(space, program, max_nodes)
