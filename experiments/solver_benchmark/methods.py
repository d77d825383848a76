"""The ways to solve a batch. Each prepares off the clock, and returns the call that is timed."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import cvxpy as cp
import highspy
import numpy as np
import torch
from scipy import optimize

import lclr_torch as lclr
from experiments.solver_benchmark.workloads import Pair
from lclr_torch.solvers.highs.presolve import postsolve, presolve
from lclr_torch.solvers.kernels.interface import FlatBatch
from lclr_torch.solvers.plan import plan
from lclr_torch.spaces.batch import offsets_of
from lclr_torch.spaces.program import Program

Call = Callable[[], np.ndarray]  # gives each pair's optimum, or NaN where time ran out
Method = Callable[[list[Pair]], Call]

TIME_LIMIT = 10.0
DRIFT = 0.02
_EXACT = {"mip_rel_gap": 0.0, "mip_abs_gap": 0.0, "threads": 1, "time_limit": TIME_LIMIT}
_NO_JUMP = {"mip_heuristic_run_feasibility_jump": False}
_NO_SUB_MIPS = {
    f"mip_heuristic_run_{name}": False for name in ("rins", "rens", "root_reduced_cost")
}
# The settings of HiGHS's MIP solver among which a pilot run picks each peer's best.
SETTINGS = [
    _NO_JUMP,
    _NO_JUMP | {"presolve": "off"},
    _NO_JUMP | _NO_SUB_MIPS | {"presolve": "off"},
]


def layer(solver: str, *, padded: bool = False, **options: object) -> Method:
    """`ILPLayer` on a plain list of spaces."""

    def prepare(pairs: list[Pair]) -> Call:
        module = lclr.ILPLayer(solver, time_limit=TIME_LIMIT, **options)
        spaces = [pair.space for pair in pairs]
        scores = _padded(pairs) if padded else torch.tensor(_flat(pairs))
        if options.get("warm_start"):  # an earlier epoch, with slightly different scores
            noise = np.random.default_rng(0).normal(size=len(scores))
            module(scores * torch.from_numpy(1 + DRIFT * noise), spaces)

        def call() -> np.ndarray:
            best = module(scores, spaces)
            return np.where(best.optimal.numpy(), best.value.numpy(), np.nan)

        return call

    return prepare


def _flat(pairs: list[Pair]) -> np.ndarray:
    return np.concatenate([pair.scores for pair in pairs])


def _padded(pairs: list[Pair]) -> dict[str, torch.Tensor]:
    blocks = {}
    for name in pairs[0].space.blocks:
        shapes = [pair.space.blocks[name] for pair in pairs]
        block = np.zeros((len(pairs), *np.max(shapes, axis=0)))
        for row, pair, shape in zip(block, pairs, shapes, strict=True):
            row[tuple(map(slice, shape))] = pair.scores[pair.space.slices[name]].reshape(shape)
        blocks[name] = torch.from_numpy(block)
    return blocks


@dataclass(frozen=True)
class Peer:
    """A MIP per pair. It gets our tight rows, already through our presolve, for free."""

    load: Callable[[Program, np.ndarray, dict], Callable[[], float]]
    settings: dict

    def __call__(self, pairs: list[Pair]) -> Call:
        loaded = [self._load(pair) for pair in pairs]
        return lambda: np.array([constant + solve() for constant, solve in loaded])

    def _load(self, pair: Pair) -> tuple[float, Callable[[], float]]:
        allowed = pair.space.mask
        scores = np.where(allowed, pair.scores, -np.inf)
        program = pair.space.program(scores)
        reduced = presolve(program, scores)
        # Choosing nothing is feasible in every workload, and shows what presolve has set aside.
        h = postsolve(program, reduced, np.zeros(len(reduced.gains)))[: len(scores)] > 0.5
        if len(reduced.gains) == 0:
            return scores[h].sum(), float
        # Whole node matches make the rest whole, so those need not be declared integer.
        rows = reduced.program._replace(integral=reduced.kept < pair.space.slices["match"].stop)
        return scores[h].sum(), self.load(rows, reduced.gains, _EXACT | self.settings)


def with_highspy(program: Program, gains: np.ndarray, options: dict) -> Callable[[], float]:
    highs = highspy.Highs()
    for option, value in ({"output_flag": False} | options).items():
        highs.setOptionValue(option, value)
    sizes = len(gains), len(program.row_lower), len(program.column)
    form = int(highspy.MatrixFormat.kRowwise), int(highspy.ObjSense.kMaximize), 0.0
    bounds = program.lower, program.upper, program.row_lower, program.row_upper
    matrix = program.start, program.column, program.coefficient

    def solve() -> float:
        highs.passModel(*sizes, *form, gains, *bounds, *matrix, program.integral.astype(np.int32))
        highs.run()
        proven = highs.getModelStatus() == highspy.HighsModelStatus.kOptimal
        return highs.getObjectiveValue() if proven else np.nan

    return solve


def with_cvxpy(program: Program, gains: np.ndarray, options: dict) -> Callable[[], float]:
    x = cp.Variable(len(gains), integer=program.integral.nonzero(), bounds=[0, 1])
    weights, floors = cp.Parameter(len(gains), value=gains), np.isfinite(program.row_lower)
    rows = [program.matrix @ x <= program.row_upper] if len(floors) else []
    rows += [program.matrix[floors] @ x >= program.row_lower[floors]] if floors.any() else []
    problem = cp.Problem(cp.Maximize(weights @ x), rows)
    problem.get_problem_data(cp.HIGHS)  # compiles, and keeps the result

    def solve() -> float:
        value = problem.solve(cp.HIGHS, warm_start=False, **options)
        return value if problem.status == cp.OPTIMAL else np.nan

    return solve


def with_scipy(program: Program, gains: np.ndarray, options: dict) -> Callable[[], float]:
    rows = optimize.LinearConstraint(program.matrix, program.row_lower, program.row_upper)
    bounds = optimize.Bounds(program.lower, program.upper)
    milp = partial(optimize.milp, integrality=program.integral, bounds=bounds, constraints=rows)
    warnings.filterwarnings("ignore", "Unrecognized options")  # which SciPy hands on to HiGHS

    def solve() -> float:
        result = milp(-gains, options=options | {"presolve": options.get("presolve") != "off"})
        return -result.fun if result.success else np.nan

    return solve


def bare_dp(pairs: list[Pair]) -> Call:
    """The alignment kernel alone: no checks, no torch, and nothing to look up."""
    scores, examples = _flat(pairs), np.arange(len(pairs))
    offsets = offsets_of(np.array([pair.space.n_parts for pair in pairs]))
    specs = np.concatenate([pair.space.structure.spec for pair in pairs])
    h, status, stop = np.zeros(len(scores), bool), np.zeros(len(pairs), np.int8), np.zeros(1, bool)
    kernel = plan(pairs[0].space, "auto")[0]
    batch = FlatBatch(scores, offsets, specs, 2 * examples, h, status, np.inf, stop)
    kernel.solve(batch, examples)
    values = np.add.reduceat(scores * h, offsets[:-1])

    def call() -> np.ndarray:
        kernel.solve(batch, examples)
        return values

    return call
