"""The constraints of `papers.py`, each against the peer that it should match or beat."""

from collections.abc import Callable
from functools import partial
from inspect import unwrap
from time import perf_counter
from typing import NamedTuple

import cvxpy as cp
import numpy as np
import torch
from scipy.optimize import linear_sum_assignment

import lclr_torch as lclr
from experiments.diagram_benchmark import papers as spaces
from experiments.diagram_benchmark.timing import agree, duration, race, ratio, table
from lclr_torch.solvers.outcome import Route
from lclr_torch.spaces.batch import SpaceBatch

_BATCH = 32
_LIMIT = 60.0  # seconds, which is also what an unfinished solve counts as
AUTO, HIGHS = lclr.ILPLayer(), lclr.ILPLayer("highs", time_limit=_LIMIT)

Solve = Callable[[torch.Tensor], float]  # one example's optimum, or NaN if it is unfinished


def _normal(space: lclr.Space) -> torch.Tensor:
    return torch.randn(_BATCH, space.n_parts, dtype=torch.float64)


def _tags(space: lclr.Space, *, staying: float) -> torch.Tensor:
    """Normal scores for the tags, and a score for keeping a tag."""
    words, tags = space.blocks["tag"]
    transitions = staying * torch.eye(tags).repeat(_BATCH, words - 1, 1, 1)
    scores = torch.randn(_BATCH, words * tags, dtype=torch.float64)
    return torch.cat([scores, transitions.flatten(1)], dim=1)


class _Workload(NamedTuple):
    declare: Callable[[], lclr.Space]
    peer: str
    sample: int  # how many examples the peer solves or, if that is the marginals, HiGHS checks
    draw: Callable[[lclr.Space], torch.Tensor] = _normal


_WORKLOADS = {
    "hierarchy": _Workload(spaces.hierarchy, "marginals", _BATCH),
    "shuffled": _Workload(partial(spaces.hierarchy, shuffled=True), "marginals", _BATCH),
    "ctc": _Workload(spaces.ctc, "marginals", 1),
    "regular": _Workload(spaces.regular, "marginals", 4),
    "bio": _Workload(spaces.bio, "marginals", _BATCH),
    "entities_and_relations": _Workload(spaces.entities_and_relations, "marginals", _BATCH),
    "semantic_roles": _Workload(spaces.semantic_roles, "highs", 1, partial(_tags, staying=0)),
    "valency": _Workload(spaces.valency, "highs", 2),
    "citation": _Workload(spaces.citation, "highs", 4, partial(_tags, staying=3)),
    "wide_hierarchy": _Workload(partial(spaces.hierarchy, 4000, 0.4), "highs", _BATCH),
    "permutation": _Workload(spaces.permutation, "SciPy", _BATCH),
    "bracketing": _Workload(spaces.bracketing, "cvxpy", 4),
    "multi_knapsack": _Workload(spaces.multi_knapsack, "cvxpy", 16, lambda s: _normal(s).abs()),
    "sudoku": _Workload(spaces.sudoku, "cvxpy", 6),
}


def papers(workloads: list[str]) -> None:
    """Times are for one example. The ratio is the peer's time over ours."""
    if unknown := [name for name in workloads if name not in _WORKLOADS]:
        raise SystemExit(
            f"there is no workload {unknown[0]!r}; choose from {', '.join(_WORKLOADS)}"
        )
    HIGHS(torch.randn(15), lclr.spaces.matching(3, 3))  # so that no timed solve compiles
    header = ["workload", "route", "argmax", "peer", "its time", "ratio", "optima that agree"]
    table([*header, "marginals", "converged"], map(_row, workloads or _WORKLOADS))


def _row(name: str) -> list[str]:
    torch.manual_seed(0)
    declare, peer, sample, draw = _WORKLOADS[name]
    route, scores = AUTO.route(space := declare()).name, draw(space)
    if peer == "cvxpy":  # both are slow, and so get the same few examples
        ours = _by_layer(lclr.ILPLayer(time_limit=_LIMIT), space)
        (argmax, seconds), (values, optima) = _singly(scores[:sample], ours, _by_cvxpy(declare))
    else:
        [argmax], [best] = race(lambda: AUTO(scores.ravel(), space), rounds=5)
        other = _by_scipy(space) if peer == "SciPy" else _by_layer(HIGHS, space)
        [seconds], [optima] = _singly(scores[:sample], other)
        argmax, values = argmax / _BATCH, best.value[:sample].numpy()
    are_finished = ~np.isnan(values + optima)
    agree(values[are_finished], optima[are_finished])
    marginals, converged = _marginals(space, scores)
    seconds = marginals if peer == "marginals" else seconds
    times = duration(argmax), peer, duration(seconds), ratio(seconds / argmax)
    checked = f"{are_finished.sum()} of {sample}" if are_finished.any() else "unfinished"
    return [f"`{name}`", route, *times, checked, duration(marginals), converged]


def _marginals(space: lclr.Space, scores: torch.Tensor) -> tuple[float, str]:
    def work(batch: torch.Tensor) -> tuple:
        p = AUTO.distribution(batch.ravel(), space, approximate=True)
        return p.marginals, p.exact, p.converged

    if work(scores[:1])[1].all():
        return race(partial(work, scores), rounds=5)[0][0] / _BATCH, "exact"
    began, (_, _, converged) = perf_counter(), work(scores)
    return (perf_counter() - began) / _BATCH, f"{converged.double().mean():.0%}"


def _singly(scores: torch.Tensor, *methods: Solve) -> tuple[np.ndarray, np.ndarray]:
    """The mean seconds of each method, and its optima. The methods take turns."""
    seconds, optima = np.empty((2, len(methods), len(scores)))
    for example, k in np.ndindex(len(scores), len(methods)):
        began = perf_counter()
        optima[k, example] = methods[k](scores[example])
        seconds[k, example] = perf_counter() - began
    return np.where(np.isnan(optima), _LIMIT, seconds).mean(axis=1), optima


def _by_layer(layer: lclr.ILPLayer, space: lclr.Space) -> Solve:
    def solve(scores: torch.Tensor) -> float:
        best = layer.solve(SpaceBatch([space]), scores.numpy(), strict=False)
        return np.nan if best.routes[0] == Route.UNPROVEN else best.values[0]

    return solve


def _by_scipy(space: lclr.Space) -> Solve:
    def solve(scores: torch.Tensor) -> float:
        gains = scores.numpy().reshape(space.blocks["x"])
        return gains[linear_sum_assignment(gains, maximize=True)].sum()

    return solve


def _by_cvxpy(declare: Callable) -> Solve:
    """Its compiling is left out, and its gaps are 0, as ours are."""
    [x], constraints = unwrap(declare)()
    gains = cp.Parameter(x.size, value=np.zeros(x.size))
    problem = cp.Problem(cp.Maximize(gains @ cp.vec(x, order="C")), constraints)
    problem.get_problem_data(cp.HIGHS, canon_backend="SCIPY")
    options = {"mip_rel_gap": 0, "mip_abs_gap": 0, "threads": 1, "time_limit": _LIMIT}

    def solve(scores: torch.Tensor) -> float:
        gains.value = scores.numpy()
        problem.solve(cp.HIGHS, warm_start=False, canon_backend="SCIPY", **options)
        return problem.value if problem.status == cp.OPTIMAL else np.nan

    return solve


def queries() -> None:
    """Questions that take many solves, each about one example."""
    many, few = lclr.spaces.tagging(40, 37), lclr.spaces.tagging(40, 9)
    scores, small = _normal(many)[0], 0.1 * _normal(few)[0]
    mixture = lclr.SparseMAP()
    methods = {
        "the 50 best of `tagging(40, 37)`": lambda: AUTO.k_best(scores, many, 50)[-1],
        "SparseMAP of `tagging(40, 9)`, with scores of size 0.1": lambda: mixture(small, few),
    }
    seconds, answers = race(*methods.values(), rounds=3)
    values = (f"{answer.value.item():.9f}" for answer in answers)
    table(
        ["query", "time", "value"],
        map(list, zip(methods, map(duration, seconds), values, strict=True)),
    )
