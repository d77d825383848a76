"""cvxpy declarations to sparse rows. cvxpy is the language only: it never solves anything."""

from collections.abc import Iterable, Sequence

import cvxpy as cp
import numpy as np
from scipy import sparse

from lclr_torch.errors import LCLRError
from lclr_torch.spaces.program import Program, program_from

_LARGEST_COEFFICIENT = 1e12
_ROUNDING = 1e-9


def blocks_of(variables: Sequence[cp.Variable]) -> dict[str, tuple[int, ...]]:
    """Each variable's name and shape, once it is clear that it can be a block of parts."""
    blocks: dict[str, tuple[int, ...]] = {}
    for variable in variables:
        if not isinstance(variable, cp.Variable):
            raise LCLRError(f"a block must be a cvxpy Variable, got {type(variable).__name__}")
        if variable.attributes["boolean"] is not True:
            raise LCLRError(f"declare the block {variable.name()!r} with boolean=True")
        if variable.name() in blocks:
            raise LCLRError(f"two blocks are named {variable.name()!r}")
        blocks[variable.name()] = tuple(map(int, variable.shape))
    return blocks


def variables_for(blocks: Iterable[tuple[str, tuple[int, ...]]]) -> dict[str, cp.Variable]:
    return {name: cp.Variable(shape, boolean=True, name=name) for name, shape in blocks}


def compile_program(
    variables: Sequence[cp.Variable], constraints: Iterable[cp.Constraint] | cp.Constraint
) -> Program:
    """The rows of `constraints`, with the entries of `variables` as the leading columns."""
    # Part k gets the cost k + 1, which shows where cvxpy put it. The extra variable keeps
    # cvxpy compiling when there are no parts.
    entries = [cp.vec(variable, order="C") for variable in variables if variable.size]
    numbered = cp.hstack([*entries, cp.Variable(1)])
    n_parts = numbered.size - 1
    objective = cp.Minimize(np.arange(1, n_parts + 2) @ numbered)
    data = _problem_data(cp.Problem(objective, checked_constraints(constraints)))

    number = data["c"]
    parts = np.argsort(number)[len(number) - n_parts - 1 : -1]
    order = np.concatenate([parts, np.flatnonzero(number == 0)])
    lower, upper, integral = (values[order] for values in _columns(data))
    rows = sparse.csr_array(data["A"])[:, order]
    row_upper = data["b"]
    row_lower = np.where(np.arange(len(row_upper)) < data["dims"].zero, row_upper, -np.inf)
    if np.isnan(row_upper).any() or not (np.abs(rows.data) <= _LARGEST_COEFFICIENT).all():
        raise LCLRError(
            f"a constraint holds a NaN, or a coefficient beyond {_LARGEST_COEFFICIENT:g}"
        )
    program = program_from(rows, row_lower, row_upper, lower=lower, upper=upper, integral=integral)
    return _rows_to_bounds(_scaled_up(program))


def checked_constraints(constraints: Iterable[cp.Constraint] | cp.Constraint) -> list:
    items = constraints if isinstance(constraints, Iterable) else [constraints]
    # A comparison of plain numbers, such as an empty sum ≤ 1, arrives as a truth value.
    checked = [bool(item) if isinstance(item, np.bool_) else item for item in items]
    for item in checked:
        if not isinstance(item, cp.Constraint | bool):
            raise LCLRError(f"expected a list of cvxpy constraints, got a {type(item).__name__}")
    return checked


def _problem_data(problem: cp.Problem) -> dict:
    for parameter in problem.parameters():
        if parameter.value is None:
            raise LCLRError(f"the Parameter {parameter.name()!r} has no value")
    try:
        return problem.get_problem_data(cp.HIGHS, ignore_dpp=True)[0]
    except (cp.SolverError, cp.DCPError) as error:
        suspects = [c for c in problem.constraints if not (c.is_dcp() and c.args[0].is_pwl())]
        named = f": {suspects[0]}" if suspects else ""
        raise LCLRError(f"a constraint does not reduce to linear rows{named}") from error
    except ValueError as error:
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


def _row_of_entry(program: Program) -> np.ndarray:
    return np.repeat(np.arange(len(program.row_lower)), np.diff(program.start))


def _scaled_up(program: Program) -> Program:
    """Rows of tiny coefficients would fall under the tolerances. Powers of two scale exactly."""
    row = _row_of_entry(program)
    largest = np.zeros(len(program.row_lower))
    np.maximum.at(largest, row, np.abs(program.coefficient))
    doublings = np.maximum(1 - np.frexp(largest)[1], 0)
    return program._replace(
        coefficient=np.ldexp(program.coefficient, doublings[row]),
        row_lower=np.ldexp(program.row_lower, doublings),
        row_upper=np.ldexp(program.row_upper, doublings),
    )


def _activity(program: Program) -> tuple[np.ndarray, np.ndarray]:
    """The least and the most that each row can sum to."""
    ends = program.coefficient * np.stack([program.lower, program.upper])[:, program.column]
    row, n_rows = _row_of_entry(program), len(program.row_lower)
    return np.bincount(row, ends.min(0), n_rows), np.bincount(row, ends.max(0), n_rows)


def _rows_to_bounds(program: Program) -> Program:
    """Fix the 0/1 columns that a row leaves no choice, and drop the rows that then always hold.

    So a constraint that only forbids parts leaves no row behind, however it was written.
    """
    lower = np.where(program.integral, np.ceil(program.lower - _ROUNDING), program.lower)
    upper = np.where(program.integral, np.floor(program.upper + _ROUNDING), program.upper)
    program = program._replace(lower=lower, upper=upper)
    least, most = _activity(program)
    row, weight = _row_of_entry(program), program.coefficient
    binary = (program.integral & (lower == 0) & (upper == 1))[program.column]
    step = np.abs(weight) - _ROUNDING
    cannot_rise = binary & (least[row] + step > program.row_upper[row])
    cannot_fall = binary & (most[row] - step < program.row_lower[row])
    upper[program.column[np.where(weight > 0, cannot_rise, cannot_fall)]] = 0
    lower[program.column[np.where(weight > 0, cannot_fall, cannot_rise)]] = 1

    least, most = _activity(program)
    binding = (least < program.row_lower) | (most > program.row_upper)
    return program_from(
        program.matrix[binding],
        program.row_lower[binding],
        program.row_upper[binding],
        lower=lower,
        upper=upper,
        integral=program.integral,
    )
