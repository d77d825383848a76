"""The diagram of a space, compiled on first use and shared by all equal spaces of a process.

Spaces hold no diagram, so they stay small to pickle, and the memory for diagrams has one bound.
"""

import os
from collections import OrderedDict, defaultdict
from dataclasses import dataclass
from functools import lru_cache
from threading import Lock
from typing import NamedTuple

import numpy as np

from lclr_torch.diagrams import compiler
from lclr_torch.diagrams.product import restricted
from lclr_torch.diagrams.reduction import FULL
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.spaces.diagram import MOST_NODES, Diagram
from lclr_torch.spaces.program import Program, intersect, unconstrained
from lclr_torch.spaces.soft import SoftSpace
from lclr_torch.spaces.space import Space

_MOST_BYTES = 512 * 2**20
_ENTRY_BYTES = 500  # beside the nodes
_DIGEST = 16  # bytes of `Space.key` for each rule


class Budget(NamedTuple):
    states: int  # for compiling rows
    estimate: float  # of those states, above which nothing is built
    nodes: int  # for a structure's own diagram, and for multiplying rows into one

    @classmethod
    @lru_cache(maxsize=1024)
    def for_argmax(cls, n_parts: int) -> "Budget":
        """Small enough that giving up costs little beside the solve by HiGHS that follows."""
        if n_parts <= compiler.FEW_PARTS:
            return cls.of(2_000_000)
        states = min(100_000 + 20 * n_parts, MOST_NODES // 10)
        return cls(states, states / 4, min(100_000 + 200 * n_parts, MOST_NODES // 5))

    @classmethod
    def of(cls, max_nodes: int) -> "Budget":
        return cls(max_nodes, 100.0 * max_nodes, max_nodes)


@dataclass(frozen=True)
class NoDiagram:
    reason: str


_REASONS = {
    compiler.CONTINUOUS: "it has a continuous variable whose value does not follow from the others",
    compiler.UNBOUNDED: "it has an integer variable without bounds",
    compiler.HOPELESS: "too many of its rows are open at once for a diagram of {:,} nodes",
    compiler.TOO_LARGE: "its diagram would have more than {:,} nodes",
}

Found = Diagram | NoDiagram


def _key_of(space: Space) -> tuple:
    """Spaces that differ only in a mask have the same key, and the same diagram."""
    structure = b"" if space.structure is None else space.structure.cache_key
    return space.n_parts, structure, space.is_lazy, type(space), space.key


def groups_of(spaces: SpaceBatch, examples: np.ndarray) -> list[tuple[Space, np.ndarray]]:
    """The examples that share a diagram, with one of their spaces."""
    if len(spaces.distinct) == 1:
        return [(spaces.distinct[0], examples)] * bool(len(examples))
    numbers, groups = spaces.index[examples].tolist(), defaultdict(list)
    keys = {number: _key_of(spaces.distinct[number]) for number in set(numbers)}
    for example, number in zip(examples.tolist(), numbers, strict=True):
        groups[keys[number]].append(example)
    return [(spaces[group[0]], np.array(group)) for group in groups.values()]


def with_mask(space: Space) -> Space:
    """A stand-in whose diagram has no forbidden part."""
    if space.allowed is None:
        return space
    mask = unconstrained(space.n_parts)._replace(upper=space.allowed.astype(np.float64))
    return space.replace(rules=(*space.rules, mask), key=space.key + mask.digest)


def diagram_of(space: Space, budget: Budget | None = None) -> Found:
    """By default within the budget of the argmax. The mask is left to the scores."""
    if space.is_lazy:
        return NoDiagram("it has a lazy rule")
    if isinstance(space, SoftSpace):
        return NoDiagram("each choice of its soft rules is a space of its own")
    budget = budget or Budget.for_argmax(space.n_parts)
    *base, rules = _key_of(space)

    def key(n_rules: int) -> tuple:
        return budget, *base, rules[: n_rules * _DIGEST]

    # Each rule is multiplied into the diagram of those before it, so k-best queries reuse that.
    fewest = 0 if space.structure is not None else min(len(space.rules), 1)
    known = len(space.rules)
    while (found := _cache.get(key(known))) is None and known > fewest:
        known -= 1
    if found is None:
        own = None if space.structure is None else space.structure.diagram(budget.nodes)
        found = _cache.put(key(known), own or _from_rows(space, known, budget))
    for n_rules in range(known + 1, len(space.rules) + 1):
        product = _product(found, space.rules[n_rules - 1], space.n_parts, budget)
        found = _cache.put(key(n_rules), product or _from_rows(space, n_rules, budget))
    return found


def _product(before: Found, rule: Program, n_parts: int, budget: Budget) -> Found | None:
    """None if the rule must be compiled together with those before it."""
    if len(rule.lower) > n_parts:
        return None
    if isinstance(before, NoDiagram):
        return before if _only_excludes(rule) else None
    product = restricted(before, rule, budget.nodes)
    return None if product.root == FULL else product


def _only_excludes(rule: Program) -> bool:
    """Whether it rules out one pattern, as for a k-best query. That makes no diagram smaller."""
    if len(rule.row_lower) != 1 or (rule.lower == rule.upper).any():
        return False
    positive, unit = np.count_nonzero(rule.coefficient > 0), (abs(rule.coefficient) == 1).all()
    return unit and rule.row_lower[0] == -np.inf and rule.row_upper[0] == positive - 1


def _from_rows(space: Space, n_rules: int, budget: Budget) -> Found:
    programs = list(space.rules[:n_rules])
    if space.structure is not None:
        if (own := space.structure.exact_rows()) is None:
            return NoDiagram(
                "its structure has too many rows to compile, and no dynamic program that fits"
            )
        programs.insert(0, own)
    program = programs[0] if programs else unconstrained(space.n_parts)
    for other in programs[1:]:
        program = intersect(program, other, space.n_parts)
    parts = None if space.structure is None else space.structure.part_order()
    parts = np.arange(space.n_parts) if parts is None else parts
    diagram, outcome = compiler.compiled_diagram(program, parts, *budget[:2])
    return (
        diagram if outcome == compiler.BUILT else NoDiagram(_REASONS[outcome].format(budget.states))
    )


class _Cache:
    """Forgets the least recently used first."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._entries: OrderedDict[tuple, Found] = OrderedDict()
        self._bytes, self._lock = 0, Lock()

    def get(self, key: tuple) -> Found | None:
        with self._lock:
            if (found := self._entries.get(key)) is not None:
                self._entries.move_to_end(key)
            return found

    def put(self, key: tuple, found: Found) -> Found:
        with self._lock:
            if key not in self._entries:
                self._entries[key] = found
                self._bytes += _size(key, found)
            while self._bytes > _MOST_BYTES and len(self._entries) > 1:
                self._bytes -= _size(*self._entries.popitem(last=False))
        return found


def _size(key: tuple, found: Found) -> int:
    return (
        _ENTRY_BYTES + len(key[-1]) + (found.children.nbytes if isinstance(found, Diagram) else 0)
    )


_cache = _Cache()
clear = _cache.clear
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=clear)  # another thread may hold the lock
