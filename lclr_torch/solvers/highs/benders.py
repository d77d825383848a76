"""Whether the integer columns of an answer leave room for continuous values that obey every row.

An LP looks for a step in the continuous columns that mends the rows. It is scaled to the size of
the violation, which HiGHS's tolerances then no longer hide. If there is no such step, its prices
add the rows up to one in which the continuous columns cancel: a Benders cut.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr

from lclr_torch.solvers.highs.model import Deadline, LPUnfinished, Model, unreliable
from lclr_torch.spaces.declaring.normal_form import rescaled
from lclr_torch.spaces.program import FEASIBILITY, Program, program_from

_STEPS = 4  # each takes off all but a millionth of the violation
_MENDED = 1e-6
_FAR = 1e9  # violations; a row with more room than this has no say
_FAILED = "its answer could be neither confirmed nor ruled out"


def cut_for(program: Program, x: np.ndarray, deadline: Deadline) -> Program | None:
    """A row over the integer columns that x breaks and no point does; None if x can be mended."""
    is_free, x = ~program.integral, x.copy()
    rows, limits = _inequalities(program)
    by_row, by_column = _balanced(rows[:, is_free])
    rows, limits = sparse.diags_array(by_row) @ rows, by_row * limits
    steps = rows[:, is_free] @ sparse.diags_array(by_column)
    for _ in range(_STEPS):
        room = limits - rows @ x
        violation = -room.min()
        step, left, prices = _least_violation(steps, np.minimum(room / violation, _FAR), deadline)
        if left > _MENDED:
            weights = np.where(is_free, 0, prices @ rows)[None]
            cut = rescaled(program.with_rows(weights, -np.inf, prices @ limits))
            return cut if cut.misses(x).any() else None  # then it was only rounding
        x[is_free] += violation * by_column * step
        x = np.clip(x, program.lower, program.upper)
        if not program.misses(x).any():
            return None
    raise unreliable(_FAILED)


def _inequalities(program: Program) -> tuple[sparse.csr_array, np.ndarray]:
    """rows · x ≤ limits, for each row and bound of a continuous column."""
    each = sparse.eye_array(len(program.lower), format="csr")
    rows = sparse.vstack([program.matrix, -program.matrix, each, -each], format="csr")
    slack = FEASIBILITY / 2  # the other half is for our own rounding
    sides = program.row_upper + slack, slack - program.row_lower, program.upper, -program.lower
    limits = np.concatenate(sides)
    kept = (limits < np.inf) & (abs(rows) @ ~program.integral > 0)
    return rows[kept], limits[kept]


def _balanced(matrix: sparse.csr_array) -> list[np.ndarray]:
    """Factors for the rows and the columns that bring the entries nearest to 1, in logarithms."""
    entries, n_rows = matrix.tocoo(), matrix.shape[0]
    at = np.tile(np.arange(entries.nnz), 2), np.concatenate([entries.row, n_rows + entries.col])
    incidence = sparse.csr_array((np.ones(2 * entries.nnz), at), (entries.nnz, sum(matrix.shape)))
    powers = lsqr(incidence, -np.log2(abs(entries.data)), atol=1e-4, btol=1e-4)[0]
    return np.split(2.0 ** np.rint(powers), [n_rows])


def _least_violation(
    steps: sparse.csr_array, room: np.ndarray, deadline: Deadline
) -> tuple[np.ndarray, float, np.ndarray]:
    """Minimise v ≥ 0 with steps · d ≤ room + v. Returns d, v and the rows' prices."""
    rows = sparse.hstack([steps, -np.ones((len(room), 1))])
    is_violation = np.arange(rows.shape[1]) == steps.shape[1]
    lower = np.where(is_violation, 0, -np.inf)
    program = program_from(rows, -np.inf, room, lower=lower, upper=np.inf, integral=False)
    model = Model(program, -1.0 * is_violation, deadline._replace(time=np.inf))
    try:
        answer = model.solve_lp()
    except LPUnfinished:
        answer = None
    if answer is None:
        raise unreliable(_FAILED)
    return answer[:-1], answer[-1], np.abs(model.prices())
