"""One program loaded into HiGHS, with every status checked."""

import threading
from time import monotonic
from typing import NamedTuple

import numpy as np
from highspy import Highs, HighsModelStatus, HighsStatus, MatrixFormat, ObjSense

from lclr_torch.errors import LCLRError
from lclr_torch.solvers.outcome import Route
from lclr_torch.solvers.tolerance import largest_size
from lclr_torch.spaces.program import Program
from lclr_torch.support.jit import compiled
from lclr_torch.support.memory import Memory

_OPTIONS: dict[str, float | str] = {
    "output_flag": False,
    "threads": 1,
    "presolve": "off",
    "mip_rel_gap": 0.0,
    "mip_abs_gap": 0.0,
    "mip_feasibility_tolerance": 1e-9,
    "mip_heuristic_run_feasibility_jump": False,  # it takes milliseconds, even on tiny programs
    # On programs this small, the plainest pricing is the fastest.
    "simplex_primal_edge_weight_strategy": 0,
    "primal_simplex_bound_perturbation_multiplier": 0.0,
}
_DUAL, _PRIMAL = 1, 4
_PIVOTS, _PIVOTS_PER_ROW = 1000, 2  # an LP seldom needs more, unless the simplex method stalls
_UNLIMITED = 2**31 - 1
_FORM = int(MatrixFormat.kRowwise), int(ObjSense.kMaximize), 0.0  # and no constant term
INTEGRAL = 1e-9  # how near to a whole number a column must be to count as one
_LARGEST_GAIN = 1e4
_SMALL = 0.01  # a coefficient
_MARGIN = 2.0**-18
_BYTES_PER_BASIS = 400  # besides a byte for each row and column
# Every column with a score is bounded, so "unbounded or infeasible" means infeasible.
_INFEASIBLE = HighsModelStatus.kInfeasible, HighsModelStatus.kUnboundedOrInfeasible
_STOPPED = HighsModelStatus.kTimeLimit, HighsModelStatus.kInterrupt

_local = threading.local()


class Deadline(NamedTuple):
    """One example's time limit, and the caller's way to call a solve off."""

    time: float  # on the clock of time.monotonic
    cancelled: threading.Event

    @classmethod
    def after(cls, seconds: float, cancelled: threading.Event) -> "Deadline":
        return cls(monotonic() + seconds, cancelled)

    @property
    def seconds(self) -> float:
        return 0.0 if self.cancelled.is_set() else max(self.time - monotonic(), 0.0)


class Outcome(NamedTuple):
    """The best point found. None is a proof of infeasibility, unless the route is UNPROVEN."""

    x: np.ndarray | None
    route: Route


class LPUnfinished(Exception):
    """The simplex method ran out of time, or into numerical trouble."""


class Model:
    """Maximise gains · x on this thread's HiGHS object, which holds one model at a time.

    Attributes:
        usual_pivots: how many one LP of this size may take before it counts as stalled.
    """

    def __init__(self, program: Program, gains: np.ndarray, deadline: Deadline) -> None:
        self.program, self.gains, self.deadline = program, gains, deadline
        self._highs = _thread_highs()
        self._lower, self._upper = program.lower, program.upper
        self._load(np.zeros(len(gains), np.int32))
        self.usual_pivots = _PIVOTS + _PIVOTS_PER_ROW * len(program.row_lower)
        self._set("simplex_strategy", _PRIMAL)
        self._set("simplex_iteration_limit", self.usual_pivots)

    def solve_lp(self) -> np.ndarray | None:
        """An optimal vertex under the current bounds, or None if they are infeasible."""
        if (status := self._run()) == HighsModelStatus.kIterationLimit:
            status = self._run_from_inside()
        if status in _INFEASIBLE:
            return None
        if status != HighsModelStatus.kOptimal:
            raise LPUnfinished
        self._solution = self._highs.getSolution()
        return np.array(self._solution.col_value)

    def solve_root(self, bases: Memory | None) -> np.ndarray | None:
        """The first `solve_lp`. With `bases`, it starts from a saved one and saves its own."""
        if bases is None:
            return self.solve_lp()
        # Two matrices that share a key by chance only get a poor start, since the sizes are exact.
        sizes = len(self.program.row_lower), len(self.program.lower)
        key = sizes, hash((self.program.start.tobytes(), self.program.column.tobytes()))
        if (basis := bases.get(key)) is not None:
            _check(self._highs.setBasis(basis))
        x = self.solve_lp()
        if x is not None and (basis := self._highs.getBasis()).valid:
            bases.put(key, basis, _BYTES_PER_BASIS + sum(sizes))
        return x

    def pivots(self) -> int:
        """How many the last LP took."""
        return int(self._highs.getInfoValue("simplex_iteration_count")[1])

    def reduced_costs(self) -> np.ndarray:
        """How fast the last LP's value changes as each column leaves its bound."""
        return np.array(self._solution.col_dual)

    def prices(self) -> np.ndarray:
        """How fast the last LP's value changes with each row's bound."""
        return np.array(self._solution.row_dual)

    def set_bounds(self, lower: np.ndarray, upper: np.ndarray) -> None:
        """Change the bounds and keep the basis, which the dual simplex method then mends."""
        changed = np.flatnonzero((lower != self._lower) | (upper != self._upper)).astype(np.int32)
        _check(self._highs.changeColsBounds(len(changed), changed, lower[changed], upper[changed]))
        self._lower, self._upper = lower, upper
        self._set("simplex_strategy", _DUAL)

    def solve_mip(self, incumbent: np.ndarray | None) -> Outcome:
        """Hand the whole program to HiGHS's MIP solver."""
        self.program = _with_margins(self.program)
        # HiGHS's presolve substitutes continuous columns out, which multiplies small coefficients
        # until they vanish. And now and then it calls a feasible program infeasible.
        if self.program.integral.all() or (abs(self.program.coefficient) >= _SMALL).all():
            outcome = self._solve_mip(incumbent, presolve="on")
            if outcome.x is not None or outcome.route is not Route.MIP:
                return outcome
        return self._solve_mip(incumbent, presolve="off")

    def _solve_mip(self, incumbent: np.ndarray | None, *, presolve: str) -> Outcome:
        self._highs = highs = _new_highs()
        self._set("presolve", presolve)
        self._load(self.program.integral.astype(np.int32))
        if incumbent is not None:
            columns = np.arange(len(incumbent), dtype=np.int32)
            _check(highs.setSolution(len(incumbent), columns, incumbent))
        cancelled = self.deadline.cancelled
        highs.cbMipInterrupt.subscribe(lambda event: event.interrupt(cancelled.is_set()))
        status = self._run()
        if status in _INFEASIBLE:
            return Outcome(None, Route.MIP)
        if status != HighsModelStatus.kOptimal and status not in _STOPPED:
            raise unreliable(highs.modelStatusToString(status))
        solution = highs.getSolution()
        found = highs.getInfo().primal_solution_status == 2
        x = rounded(self.program.integral, np.array(solution.col_value))[0] if found else incumbent
        return Outcome(x, Route.UNPROVEN if status in _STOPPED else Route.MIP)

    def _run_from_inside(self) -> HighsModelStatus:
        """For an LP that has stalled, as a flow does, whose vertices have very many bases each.

        The interior-point method only proposes a basis. The simplex method still gives the proof.
        """
        self._set("simplex_iteration_limit", _UNLIMITED)
        self._set("simplex_strategy", _DUAL)
        self._set("solver", "ipx")
        _check(self._highs.clearSolver())  # or the simplex method would go back to its own basis
        try:
            self._run()
        finally:
            self._set("solver", "simplex")
        return self._run()

    def _load(self, integrality: np.ndarray) -> None:
        program = self.program
        sizes = len(program.lower), len(program.row_lower), len(program.column)
        bounds = program.lower, program.upper, program.row_lower, program.row_upper
        matrix = program.start, program.column, program.coefficient
        _check(self._highs.passModel(*sizes, *_FORM, self.gains, *bounds, *matrix, integrality))

    def _run(self) -> HighsModelStatus:
        # The limit is on a clock that adds up over everything this object has solved.
        self._set("time_limit", self._highs.getRunTime() + self.deadline.seconds)
        failed = self._highs.run() == HighsStatus.kError
        return HighsModelStatus.kSolveError if failed else self._highs.getModelStatus()

    def _set(self, option: str, value: float | str) -> None:
        _check(self._highs.setOptionValue(option, value))


def _with_margins(program: Program) -> Program:
    """Widen the rows that scale a continuous column. The caller checks the answer in any case.

    Where a point misses such a row by about the MIP solver's tolerance, it drops good ones too.
    """
    is_scaled = ~program.integral[program.column] & (abs(program.coefficient) != 1)
    margin = _MARGIN * (np.diff(np.append(0, is_scaled.cumsum())[program.start]) > 0)
    return program._replace(
        row_lower=program.row_lower - margin, row_upper=program.row_upper + margin
    )


def unreliable(symptom: str) -> LCLRError:
    return LCLRError(
        f"HiGHS failed ({symptom}). The numbers in the constraints probably span too many orders "
        "of magnitude; round them, or leave out the negligible ones"
    )


def scaled(gains: np.ndarray) -> np.ndarray:
    """HiGHS's tolerances are absolute, so the largest gain is scaled to a size that suits them."""
    return gains / (largest_size(gains) or 1.0) * _LARGEST_GAIN


@compiled
def rounded(integral: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, float]:
    """x with its integer columns rounded, and the farthest that any of them moved."""
    point, farthest = np.empty(len(x)), 0.0
    for column, value in enumerate(x):
        point[column] = np.rint(value) if integral[column] else value
        farthest = max(farthest, abs(point[column] - value))
    return point, farthest


def _new_highs() -> Highs:
    highs = Highs()
    for option, value in _OPTIONS.items():
        _check(highs.setOptionValue(option, value))
    return highs


def _thread_highs() -> Highs:
    if not hasattr(_local, "highs"):
        _local.highs = _new_highs()
    _check(_local.highs.clearSolver())  # or its history would pick among tied optima
    return _local.highs


def _check(status: HighsStatus) -> None:
    if status == HighsStatus.kError:
        raise RuntimeError("HiGHS refused a call")
