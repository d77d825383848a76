"""Propositions in conjunctive normal form.

An "or" is multiplied out while that gives few clauses, since rows without auxiliary variables keep
a structure's kernel and its diagram. Beyond that, a *gate* stands for each operand (Tseitin, 1968).
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, product
from math import prod

Atom = tuple[int, int]  # the id of a cvxpy variable, and a row-major position in it
Clause = tuple[tuple["Atom | Gate", bool], ...]  # one of these has the value beside it

_MOST_CLAUSES = 64


@dataclass(frozen=True, eq=False, slots=True)
class Proposition:
    """The clauses of both values are kept, so that a negation costs nothing."""

    holds: tuple[Clause, ...]
    fails: tuple[Clause, ...]

    def __invert__(self) -> "Proposition":
        return Proposition(self.fails, self.holds)


@dataclass(frozen=True, eq=False, slots=True)
class Gate:
    """An auxiliary variable that equals a proposition."""

    value: Proposition

    def definition(self) -> list[Clause]:
        sides = (False, self.value.holds), (True, self.value.fails)
        return [((self, sign), *clause) for sign, clauses in sides for clause in clauses]


def constant(value: bool) -> Proposition:
    return Proposition((), ((),)) if value else Proposition(((),), ())


def literal(atom: Atom | Gate) -> Proposition:
    return Proposition((((atom, True),),), (((atom, False),),))


def any_of(operands: Iterable[Proposition]) -> Proposition:
    listed = list(operands)
    choices = [each.holds for each in listed]
    sizes = [len(clauses) for clauses in choices]
    if prod(sizes) > max(_MOST_CLAUSES, *sizes, 0):
        choices = [(one_clause(each),) for each in listed]
    merged = (dict.fromkeys(chain(*choice)) for choice in product(*choices))
    holds = (tuple(c) for c in merged if not any((atom, not sign) in c for atom, sign in c))
    return Proposition(tuple(holds), tuple(chain(*(each.fails for each in listed))))


def all_of(operands: Iterable[Proposition]) -> Proposition:
    return ~any_of(~each for each in operands)


def differ(a: Proposition, b: Proposition) -> Proposition:
    """Each operand counts twice, so in a long chain the clauses would keep doubling."""
    a, b = (literal(Gate(p)) if len(p.holds + p.fails) > _MOST_CLAUSES // 8 else p for p in (a, b))
    holds = any_of([a, b]).holds + any_of([~a, ~b]).holds
    return Proposition(holds, any_of([a, ~b]).holds + any_of([~a, b]).holds)


def one_clause(proposition: Proposition) -> Clause:
    return proposition.holds[0] if len(proposition.holds) == 1 else ((Gate(proposition), True),)


def with_definitions(clauses: Sequence[Clause]) -> tuple[list[Clause], list[Gate]]:
    """The clauses and then those that define their gates, and those gates."""
    listed, gates = list(clauses), dict[Gate, None]()
    for clause in listed:  # which grows
        for atom, _ in clause:
            if isinstance(atom, Gate) and atom not in gates:
                gates[atom] = None
                listed += atom.definition()
    return listed, list(gates)
