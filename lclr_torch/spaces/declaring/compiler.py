"""cvxpy declarations to sparse rows. cvxpy is the language only: it never solves anything."""

from collections.abc import Container, Iterable, Sequence
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from lclr_torch.errors import LCLRError
from lclr_torch.spaces.declaring.leaves import kind_of, rewritten
from lclr_torch.spaces.declaring.logic import Formula, constraints_of
from lclr_torch.spaces.declaring.normal_form import normalised
from lclr_torch.spaces.program import Program, program_from


def listed_variables(variables: Any) -> list:
    return list(variables) if isinstance(variables, list | tuple) else [variables]


def blocks_of(variables: Sequence[cp.Variable]) -> dict[str, tuple[int, ...]]:
    """Each variable's name and shape, once it is clear that it can be a block of parts."""
    blocks: dict[str, tuple[int, ...]] = {}
    for variable in variables:
        if not isinstance(variable, cp.Variable):
            raise LCLRError(f"a block must be a cvxpy Variable, got {type(variable).__name__}")
        if kind_of(variable) is None:
            raise LCLRError(
                f"declare the block {variable.name()!r} with boolean=True, or with integer=True"
            )
        if variable.name() in blocks:
            raise LCLRError(f"two blocks are named {variable.name()!r}")
        blocks[variable.name()] = tuple(map(int, variable.shape))
    return blocks


def integers_of(variables: Sequence[cp.Variable]) -> frozenset[str]:
    return frozenset(variable.name() for variable in variables if kind_of(variable) == "integer")


def variables_for(
    blocks: Iterable[tuple[str, tuple[int, ...]]], integers: Container[str] = ()
) -> dict[str, cp.Variable]:
    return {
        name: cp.Variable(shape, name=name, boolean=name not in integers, integer=name in integers)
        for name, shape in blocks
    }


def compile_program(variables: Sequence[cp.Variable], constraints: list[cp.Constraint]) -> Program:
    """The rows of checked constraints, with the entries of `variables` as the leading columns."""
    return normalised(rows_of(variables, constraints))


def rows_of(variables: Sequence[cp.Variable], constraints: list[cp.Constraint]) -> Program:
    """Just as cvxpy writes them. An affine inequality has a row for each entry, in order."""
    problem = numbered_problem(variables, constraints, keep_parameters=False)
    return program_of(problem_data(problem, cp.HIGHS, ignore_dpp=True))


def numbered_problem(
    variables: Sequence[cp.Variable], constraints: list[cp.Constraint], *, keep_parameters: bool
) -> cp.Problem:
    """Part k gets the cost k + 1, which shows where cvxpy puts it.

    One more variable keeps cvxpy compiling when there are no parts.
    """
    variables, listed = rewritten(variables, constraints, keep_parameters=keep_parameters)
    entries = [cp.vec(variable, order="C") for variable in variables if variable.size]
    numbered = cp.hstack([*entries, cp.Variable(1)])
    objective = cp.Minimize(np.arange(1, numbered.size + 1) @ numbered)
    return cp.Problem(objective, listed)


def column_order(data: dict) -> np.ndarray:
    """cvxpy's column for each of ours: the parts, and then the auxiliary variables."""
    number = data["c"]
    parts = np.argsort(number)[np.count_nonzero(number == 0) : -1]
    return np.concatenate([parts, np.flatnonzero(number == 0)])


def program_of(data: dict) -> Program:
    order = column_order(data)
    lower, upper, integral = (values[order] for values in _columns(data))
    rows, row_upper = sparse.csr_array(data["A"])[:, order], data["b"]
    row_lower = np.where(np.arange(len(row_upper)) < data["dims"].zero, row_upper, -np.inf)
    return program_from(rows, row_lower, row_upper, lower=lower, upper=upper, integral=integral)


def checked_constraints(constraints: Any) -> list:
    """As cvxpy constraints, with those for any formulas last."""
    items = checked_items(constraints)
    formulas = [item for item in items if isinstance(item, Formula)]
    return [item for item in items if not isinstance(item, Formula)] + constraints_of(formulas)


def checked_items(constraints: Any) -> list:
    """Of a list of constraints and formulas, or of a single one."""
    try:
        items = iter([constraints] if isinstance(constraints, Formula) else constraints)
    except TypeError:
        items = iter([constraints])
    return list(map(_checked_item, items))


def _checked_item(item: object) -> cp.Constraint | Formula:
    if isinstance(item, bool | np.bool_):  # a comparison of plain numbers, such as an empty sum ≤ 1
        return cp.Constant(0) <= (0 if item else -1)
    if not isinstance(item, cp.Constraint | Formula):
        raise LCLRError(
            f"expected a list of cvxpy constraints or formulas, got a {type(item).__name__}"
        )
    return item


def problem_data(problem: cp.Problem, solver: Any, *, ignore_dpp: bool) -> dict:
    # cvxpy would take this backend for three axes anyway, but with a warning.
    backend = "SCIPY" if any(variable.ndim > 2 for variable in problem.variables()) else None
    try:
        return problem.get_problem_data(solver, ignore_dpp=ignore_dpp, canon_backend=backend)[0]
    except (cp.SolverError, cp.DCPError) as error:
        suspects = [c for c in problem.constraints if not (c.is_dcp() and c.args[0].is_pwl())]
        named = f": {suspects[0]}" if suspects else ""
        raise LCLRError(f"a constraint does not reduce to linear rows{named}") from error
    except (ValueError, NotImplementedError) as error:
        raise LCLRError(f"cvxpy cannot compile the constraints: {error}") from error


def _columns(data: dict) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Lower bounds, upper bounds and integrality, in cvxpy's order."""
    size, booleans = len(data["c"]), data["bool_vars_idx"]
    lower = np.full(size, -np.inf if data["lower_bounds"] is None else data["lower_bounds"])
    upper = np.full(size, np.inf if data["upper_bounds"] is None else data["upper_bounds"])
    lower[booleans] = np.maximum(lower[booleans], 0)
    upper[booleans] = np.minimum(upper[booleans], 1)
    integral = np.zeros(size, bool)
    integral[[*booleans, *data["int_vars_idx"]]] = True
    return lower, upper, integral
