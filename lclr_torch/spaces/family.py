"""Constraints whose numbers differ by example, compiled by cvxpy only once."""

from collections.abc import Iterable, Sequence
from copy import deepcopy
from typing import Any, cast

import cvxpy as cp
import numpy as np
from cvxpy.reductions.solvers.conic_solvers.highs_conif import HIGHS
from scipy import sparse

from lclr_torch.errors import LCLRError
from lclr_torch.spaces.declaring import compiler
from lclr_torch.spaces.declaring.auxiliaries import auxiliaries_of
from lclr_torch.spaces.declaring.matrices import numbers
from lclr_torch.spaces.declaring.normal_form import normalised
from lclr_torch.spaces.locks import using_cvxpy
from lclr_torch.spaces.space import Rule, Space

_RANGES = {
    "nonneg": lambda value: value >= 0,
    "nonpos": lambda value: value <= 0,
    "pos": lambda value: value > 0,
    "neg": lambda value: value < 0,
    "integer": lambda value: value % 1 == 0,
    "boolean": lambda value: (value == 0) | (value == 1),
}


class _RowsOnly(HIGHS):
    """Makes cvxpy write bounds as rows, so that one map from the parameters covers everything."""

    BOUNDED_VARIABLES = False

    def name(self) -> str:
        return "ROWS_ONLY"


class Family:
    """Spaces that share their constraints, but for the values of some `cvxpy.Parameter`s.

    Call it with a value for each parameter, by name, to get a `Space`. A parameter that had a value
    when the family was declared may be left out. A `CallbackParam` may not, since a family runs no
    callback.

    Args:
        variables: as for `Space.from_cvxpy`, or a space to build on, such as a built-in one.
        constraints: as for `Space.from_cvxpy` or, with a space, a function as for `where`. They
            must be linear in the parameters too, which cvxpy calls DPP.
    """

    def __init__(
        self, variables: Sequence[cp.Variable] | Space, constraints: Iterable[Any] | Rule = ()
    ) -> None:
        if isinstance(base := variables, Space):
            listed, constraints = base.declared("Family", cast(Rule, constraints))
        else:
            base = Space.of_variables(listed := compiler.listed_variables(variables))
        constraints = compiler.checked_constraints(constraints)
        auxiliaries = base.auxiliaries + auxiliaries_of(listed, constraints)
        self._base = base.replace(auxiliaries=auxiliaries)
        with using_cvxpy():
            problem = compiler.numbered_problem(listed, constraints, keep_parameters=True)
            parameters = _checked_parameters(problem)
            self._compile(problem, parameters)
        self._shapes = {p.name(): p.shape for p in parameters}
        self._ranges = {p.name(): [key for key in _RANGES if p.attributes[key]] for p in parameters}
        self._defaults = {p.name(): deepcopy(p.value) for p in parameters}

    def __call__(self, /, **values: Any) -> Space:
        """The space for these values of the parameters: numbers, arrays or tensors, by name."""
        if unknown := values.keys() - self._shapes.keys():
            raise LCLRError(f"there is no parameter {min(unknown)!r}, only {list(self._shapes)}")
        inputs = [self._checked(name, value) for name, value in (self._defaults | values).items()]
        entries = self._map @ np.concatenate([*inputs, (1.0,)])
        coefficient, upper = entries[: len(self._rows.column)], entries[len(self._rows.column) :]
        lower = np.where(self._is_equality, upper, -np.inf)
        rows = self._rows._replace(coefficient=coefficient, row_lower=lower, row_upper=upper)
        return self._base.within(normalised(rows))

    def __repr__(self) -> str:
        return f"Family(blocks={self._base.blocks}, parameters={self._shapes})"

    def _checked(self, name: str, given: Any) -> np.ndarray:
        """In cvxpy's order, which is by column."""
        if given is None:
            raise LCLRError(f"the parameter {name!r} needs a value")
        value = numbers(f"the parameter {name!r}", given)
        if value.shape != self._shapes[name]:
            raise LCLRError(
                f"the parameter {name!r} needs the shape {self._shapes[name]}, got {value.shape}"
            )
        for attribute in self._ranges[name]:
            if not _RANGES[attribute](value).all():
                raise LCLRError(f"the parameter {name!r} was declared with {attribute}=True")
        return value.ravel(order="F")

    def _compile(self, problem: cp.Problem, parameters: list[cp.Parameter]) -> None:
        """Keep the linear map from the parameters, and 1, to the entries and bounds of the rows.

        cvxpy's own map gives the matrix [−A b], column by column.
        """
        data = compiler.problem_data(problem, _RowsOnly(), ignore_dpp=False)
        compiled, order = data[cp.settings.PARAM_PROB], compiler.column_order(data)
        n_rows = len(data["b"])
        self._is_equality = np.arange(n_rows) < data["dims"].zero
        tensor = sparse.coo_array(compiled.A)
        column, row = np.divmod(tensor.row, max(n_rows, 1))
        ours = np.zeros(len(data["c"]) + 1, np.int64)
        ours[order] = np.arange(len(order))
        is_bound = column == len(data["c"])
        cells, entry = np.unique((row * len(order) + ours[column])[~is_bound], return_inverse=True)
        target = len(cells) + row
        target[~is_bound] = entry
        values = np.where(is_bound, tensor.data, -tensor.data)
        shape = len(cells) + n_rows, tensor.shape[1]
        inputs = [compiled.param_id_to_col[p.id] + np.arange(p.size) for p in parameters]
        self._map = sparse.csr_array((values, (target, tensor.col)), shape)[
            :, np.concatenate([*inputs, [shape[1] - 1]])
        ]
        self._rows = compiler.program_of(data)._replace(
            start=np.searchsorted(cells, np.arange(n_rows + 1) * len(order)).astype(np.int32),
            column=(cells % max(len(order), 1)).astype(np.int32),
        )


def _checked_parameters(problem: cp.Problem) -> list[cp.Parameter]:
    parameters = problem.parameters()
    names = [parameter.name() for parameter in parameters]
    for name, parameter in zip(names, parameters, strict=True):
        if names.count(name) > 1:
            raise LCLRError(f"two parameters are named {name!r}")
        for attribute, setting in parameter.attributes.items():
            if setting is not False and setting is not None and attribute not in _RANGES:
                raise LCLRError(f"a Family takes no parameter with {attribute}, as {name!r}")
    for constraint in problem.constraints:
        if constraint.is_dcp() and not constraint.is_dcp(dpp=True):
            raise LCLRError(
                f"a constraint is not linear in its parameters: {constraint}. Work out such a "
                "product or quotient yourself, and pass it as one parameter"
            )
    return parameters
