"""Rules that may be broken, as in a constrained conditional model (Chang, Ratinov and Roth, 2012).

Let a row be l ≤ s ≤ u, where s is a whole number from `least` to `most`. With 0/1 variables for
being over and under, whose sum is the row's part, s lies in one of three ranges:

    l + (u + 1 − l)·over − (l − least)·under  ≤  s  ≤  u + (most − u)·over − (u + 1 − l)·under

Only a row that can fail on both sides needs an auxiliary variable to tell the two apart.
"""

import cvxpy as cp
import numpy as np
from scipy import sparse

from lclr_torch.errors import LCLRError
from lclr_torch.spaces.combining.intersections import intersection
from lclr_torch.spaces.combining.joint import moved
from lclr_torch.spaces.declaring import compiler
from lclr_torch.spaces.declaring.leaves import stands_for_a_block
from lclr_torch.spaces.declaring.logic import Formula
from lclr_torch.spaces.declaring.normal_form import check_numbers, rescaled
from lclr_torch.spaces.locks import using_cvxpy
from lclr_torch.spaces.program import Program, program_from
from lclr_torch.spaces.space import Rule, SoftRows, Space

# The bounds on a constraint's expression.
_SIDES: dict[type, tuple[float, float]] = {
    cp.constraints.Equality: (0, 0),
    cp.constraints.Zero: (0, 0),
    cp.constraints.Inequality: (-np.inf, 0),
    cp.constraints.NonNeg: (0, np.inf),
}


def softened(space: Space, rule: Rule, name: str) -> Space:
    if not isinstance(name, str) or name in space.blocks:
        raise LCLRError(f"softly needs a new name for its block, got {name!r:.60}")
    variables, items = space.declared("softly", rule)
    with using_cvxpy():
        rows, count = _rows(space, variables, items)
    wider = intersection(space, Space({name: (count,)}))
    if not count:
        return wider
    rows, broken = moved(rows, np.arange(space.n_parts), wider.box), wider.positions([name])
    rule_rows, soft_rows = _linearised(rows, broken), dict(wider.soft_rows)
    rows.upper[broken] = 0
    soft_rows[rule_rows.digest] = SoftRows(rows, broken.tolist())
    return wider.within(rule_rows).replace(soft_rows=soft_rows)


def _rows(space: Space, variables: list[cp.Variable], items: list) -> tuple[Program, int]:
    """In whole numbers. A count of soft rows come first, and the others define auxiliaries."""
    soft: list[tuple[cp.Expression, tuple[float, float]]] = []
    hard = soft.copy()
    for item in items:
        if not all(stands_for_a_block(variable, variables) for variable in item.variables()):
            raise LCLRError(f"a soft rule may use only the space's blocks, unlike {item}")
        if isinstance(item, Formula):
            excess, definitions = item.as_rows()
            soft.append((excess, (-np.inf, 0)))
            hard.append((definitions, (-np.inf, 0)))
        elif type(item) in _SIDES and item.expr.is_affine():
            soft.append((cp.vec(item.expr, order="C"), _SIDES[type(item)]))
        else:
            raise LCLRError(
                f"a soft rule must be affine, or a formula of lclr.logic, unlike {item}"
            )
    listed = [(expression, sides) for expression, sides in soft + hard if expression.size]
    if not listed:
        return space.box, 0
    expressions, sides = zip(*listed, strict=True)
    stacked, by_name = cp.hstack(expressions), {each.name(): each for each in variables}
    # The variable that declared a block may have attributes, whose rows would come in between.
    plain = {id(each): by_name.get(each.name(), each) for each in stacked.variables()}
    program = compiler.rows_of(variables, [stacked.tree_copy(plain) <= 0])
    limits = np.repeat(sides, [each.size for each in expressions], axis=0).T + program.row_upper
    box, parts = space.box, slice(space.n_parts)
    program.lower[parts], program.upper[parts] = box.lower, box.upper
    check_numbers(program := program.with_rows(program.matrix, *limits))
    return rescaled(program), sum(expression.size for expression, _ in soft)


def _linearised(rows: Program, broken: np.ndarray) -> Program:
    count, n_columns, matrix = len(broken), len(rows.lower), rows.matrix
    sums, rises, falls = matrix[:count], matrix[:count].maximum(0), matrix[:count].minimum(0)
    least, most = rises @ rows.lower + falls @ rows.upper, rises @ rows.upper + falls @ rows.lower
    lower = np.clip(rows.row_lower[:count], least, most + 1)
    upper = np.clip(rows.row_upper[:count], least - 1, most)
    is_either = (lower > least) & (upper < most)
    shape = count, n_columns + is_either.sum()

    def picked(which: np.ndarray, columns: np.ndarray) -> sparse.coo_array:
        return sparse.coo_array((np.ones(len(columns)), (np.flatnonzero(which), columns)), shape)

    over = picked(lower <= least, broken[lower <= least])
    over += picked(is_either, np.arange(n_columns, shape[1]))
    under = picked(np.ones(count), broken) - over
    sums.resize(shape)
    matrix.resize(matrix.shape[0], shape[1])
    gap = (upper + 1 - lower)[:, None]
    pieces = [
        (sums - (most - upper)[:, None] * over + gap * under, -np.inf, upper),
        (sums - gap * over + (lower - least)[:, None] * under, lower, np.inf),
        (sparse.csr_array(under)[is_either], 0, np.inf),
        (matrix[count:], rows.row_lower[count:], rows.row_upper[count:]),
    ]
    limits = (np.concatenate([np.full(p[0].shape[0], p[side]) for p in pieces]) for side in (1, 2))
    extra = np.ones(is_either.sum())
    columns = {"lower": np.append(rows.lower, 0 * extra), "upper": np.append(rows.upper, extra)}
    return program_from(sparse.vstack([piece[0] for piece in pieces]), *limits, **columns)
