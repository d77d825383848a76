"""Formulas over boolean cvxpy variables, and the linear constraints that say the same."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.index import index, special_index
from scipy import sparse

from lclr_torch.errors import LCLRError
from lclr_torch.spaces.declaring import clauses
from lclr_torch.spaces.declaring.clauses import (
    Atom,
    Clause,
    Gate,
    Proposition,
    all_of,
    any_of,
    differ,
)
from lclr_torch.spaces.declaring.leaves import kind_of
from lclr_torch.spaces.declaring.matrices import array_of

_REARRANGING = index, special_index, cp.transpose, cp.reshape


def _operator(combine: Callable[[Proposition, Proposition], Proposition]) -> Any:
    def method(self: "Formula", other: Any) -> "Formula":
        other = _formula(other)
        try:
            entries = np.frompyfunc(combine, 2, 1)(self.entries, other.entries)
        except ValueError as error:
            raise LCLRError(f"formulas of the shapes {self.shape} and {other.shape}") from error
        return Formula(entries, {**self.leaves, **other.leaves})

    return method


class Formula:
    """An array of propositions, which `lclr.logic` makes. As a constraint, all of them must hold.

    The operators are `~`, `&`, `|`, `^`, `>>` for "implies" and `==` for "if and only if". They
    broadcast as in NumPy, and also take booleans and arrays of them. Python binds `>>` before `&`
    and `|`, so write `(a & b) >> c`.
    """

    __array_ufunc__ = None  # so that an array on the left leaves the operation to us

    def __init__(self, entries: Any, leaves: Mapping[int, cp.Variable]) -> None:
        self.entries, self.leaves = np.asarray(entries, object), leaves

    __and__ = __rand__ = _operator(lambda a, b: all_of([a, b]))
    __or__ = __ror__ = _operator(lambda a, b: any_of([a, b]))
    __xor__ = __rxor__ = __ne__ = _operator(differ)
    __eq__ = _operator(lambda a, b: ~differ(a, b))
    __rshift__ = _operator(lambda a, b: any_of([~a, b]))
    __rrshift__ = _operator(lambda a, b: any_of([a, ~b]))

    def __invert__(self) -> "Formula":
        return Formula(~self.entries, self.leaves)

    def __getitem__(self, key: Any) -> "Formula":
        return Formula(self.entries[key], self.leaves)

    def __iter__(self) -> Iterator["Formula"]:
        return (Formula(entry, self.leaves) for entry in self.entries)

    def __len__(self) -> int:
        return len(self.entries)

    def __bool__(self) -> bool:
        raise LCLRError("a formula has no truth value; for and, or and not, write &, | and ~")

    def __repr__(self) -> str:
        return f"Formula(shape={self.shape}, of={[v.name() for v in self.variables()]})"

    @property
    def shape(self) -> tuple[int, ...]:
        """As in NumPy."""
        return self.entries.shape

    @property
    def T(self) -> "Formula":
        """The transpose."""
        return Formula(self.entries.T, self.leaves)

    def any(self, axis: int | tuple[int, ...] | None = None) -> "Formula":
        """Whether some entry holds, along these axes or all."""
        return self._reduced(any_of, axis)

    def all(self, axis: int | tuple[int, ...] | None = None) -> "Formula":
        """Whether every entry holds, along these axes or all."""
        return self._reduced(all_of, axis)

    def variables(self) -> list[cp.Variable]:
        return list(self.leaves.values())

    def as_rows(self) -> tuple[cp.Expression, cp.Expression]:
        """An entry of the first is ≤ 0 if that proposition holds, given that the second is ≤ 0."""
        listed = list(map(clauses.one_clause, self.entries.flat))
        excess = _excess(listed, self.leaves)
        return excess[: len(listed)], excess[len(listed) :]

    def _reduced(self, combine: Callable, axis: Any) -> "Formula":
        axes = np.arange(len(self.shape)) if axis is None else np.atleast_1d(axis)
        moved = np.moveaxis(self.entries, axes, range(-len(axes), 0))
        entries = np.empty(moved.shape[: moved.ndim - len(axes)], object)
        for at in np.ndindex(entries.shape):
            entries[at] = combine(moved[*at, ...].flat)
        return Formula(entries, self.leaves)


def logic(variable: cp.Expression) -> Formula:
    """The entries of a boolean cvxpy variable as propositions, from which to build formulas.

    A formula may stand wherever a constraint may. Index it as you would a NumPy array.

    Args:
        variable: a boolean variable, such as one that `where` gives, or some of its entries.
    """
    leaf: Any = variable
    while isinstance(leaf, _REARRANGING):
        leaf = leaf.args[0]
    if not isinstance(leaf, cp.Variable) or kind_of(leaf) != "boolean":
        raise LCLRError(f"logic takes a cvxpy variable with boolean=True, got {variable!r:.60}")
    numbers = cp.Constant(np.arange(leaf.size).reshape(leaf.shape))
    positions = np.reshape(variable.tree_copy({id(leaf): numbers}).value, variable.shape)
    entries = np.frompyfunc(lambda k: clauses.literal((leaf.id, int(k))), 1, 1)(positions)
    return Formula(entries, {leaf.id: leaf})


def constraints_of(formulas: Sequence[Formula]) -> list[cp.Constraint]:
    """Formulas over the same variables share one, since cvxpy is slow to compile many."""
    groups = defaultdict(list)
    for formula in formulas:
        groups[frozenset(formula.leaves)].append(formula)
    return [
        _excess([c for f in group for p in f.entries.flat for c in p.holds], group[0].leaves) <= 0
        for group in groups.values()
    ]


def _formula(value: Any) -> Formula:
    if isinstance(value, Formula):
        return value
    if isinstance(value, cp.Expression):
        return logic(value)
    array = array_of("an operand of a formula", value)
    if array.dtype.kind not in "biu" or not np.isin(array, (0, 1)).all():
        raise LCLRError(f"a formula combines only with formulas and booleans, got {value!r:.60}")
    return Formula(np.frompyfunc(clauses.constant, 1, 1)(array), {})


def _excess(given: Sequence[Clause], leaves: Mapping[int, cp.Variable]) -> cp.Expression:
    """1 less the number of true literals in each clause, and then in the gates' definitions."""
    listed, gates = clauses.with_definitions(given)
    variables = [*leaves.values(), *([cp.Variable(len(gates), boolean=True)] if gates else [])]
    starts = np.cumsum([0, *(variable.size for variable in leaves.values())]).tolist()
    start_of = dict(zip(leaves, starts, strict=False))
    column_of = {gate: starts[-1] + k for k, gate in enumerate(gates)}

    def column(atom: Atom | Gate) -> int:
        return column_of[atom] if isinstance(atom, Gate) else start_of[atom[0]] + atom[1]

    entries = [
        (row, column(atom), 1 - 2 * sign) for row, each in enumerate(listed) for atom, sign in each
    ]
    rows, columns, signs = np.array(entries, int).reshape(-1, 3).T
    size = max(len(listed), 1)  # cvxpy takes no empty constraint
    matrix = sparse.csr_array((signs, (rows, columns)), (size, starts[-1] + len(gates)))
    offset = (np.arange(size) < len(listed)) - np.bincount(rows, signs > 0, size)
    return matrix @ cp.hstack([cp.vec(v, order="C") for v in variables]) + offset
