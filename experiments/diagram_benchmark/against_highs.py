"""The diagram route against `solver="highs"`, through the layer."""

from collections.abc import Callable
from functools import partial
from types import SimpleNamespace

import cvxpy as cp
import numpy as np
import torch
from scipy.optimize import Bounds, LinearConstraint, milp

import lclr_torch as lclr
from experiments.diagram_benchmark.shuffling import shuffle
from experiments.diagram_benchmark.timing import agree, duration, race, ratio, table
from lclr_torch.diagrams import cache
from lclr_torch.diagrams.argmax import argmax

_BATCH, _SMALL_BATCH = 1024, 32
_SHARED = [
    ("path", 5),
    ("path", 12),
    ("knapsack", 16),
    ("knapsack", 32),
    ("whole_knapsack", 50),
    ("matching", 8),
    ("addition", 4),
    ("addition", 15),
    ("sudoku", 2),
    ("rationale",),
    ("bio_tags",),
]
AUTO, HIGHS = lclr.ILPLayer(), lclr.ILPLayer("highs")


def _scores(name: str, size: int) -> torch.Tensor:
    return (torch.rand if "knapsack" in name else torch.randn)(size, dtype=torch.float64)


def _title(name: str, arguments: tuple[int, ...]) -> str:
    return f"`{name}({', '.join(map(str, arguments))})`"


def _cold(work: Callable) -> Callable:
    return lambda: (cache.memory.clear(), work())[1]


def shared(declared: SimpleNamespace) -> None:
    """One space for a whole batch. HiGHS solves only the first examples, since it takes so long."""

    def row(name: str, *arguments: int) -> list[str]:
        space = lclr.Space.from_cvxpy(*getattr(declared, name)(*arguments))
        scores = _scores(name, _BATCH * space.n_parts)
        [compiling], [diagram] = race(_cold(lambda: cache.diagram_of(space)))
        arrays = scores.numpy(), np.arange(_BATCH + 1) * space.n_parts, np.arange(_BATCH)
        h = np.zeros(len(scores), bool)
        [highs], [theirs] = race(
            lambda: HIGHS(scores[: _SMALL_BATCH * space.n_parts], space), rounds=1
        )
        (layer, bare), (ours, _) = race(
            lambda: AUTO(scores, space),
            lambda: argmax(diagram, *arrays, h),
            rounds=31,
        )
        agree(ours.value[:_SMALL_BATCH], theirs.value)
        times = highs / _SMALL_BATCH, layer / _BATCH, bare / _BATCH
        sizes = f"{len(diagram.children):,}", duration(compiling)
        return [_title(name, arguments), *sizes, *map(duration, times), ratio(times[0] / times[1])]

    header = ["space", "nodes", "compiling", "`highs`", "`auto`", "the pass alone", "gain"]
    table(header, (row(*space) for space in _SHARED))


def shuffled(declared: SimpleNamespace) -> None:
    """Each space in its own order, against the slowest of five shuffles of variables and rows."""

    def row(name: str, *arguments: int) -> list[str]:
        space = lclr.Space.from_cvxpy(*getattr(declared, name)(*arguments))
        scores = _scores(name, _SMALL_BATCH * space.n_parts).view(_SMALL_BATCH, -1)
        versions = [(space, slice(None))]
        versions += [shuffle(space, np.random.default_rng(seed)) for seed in range(5)]
        solves = [partial(AUTO, scores[:, parts].flatten(), each) for each, parts in versions]
        (declared_order, *others), (first, *answers) = race(*solves, rounds=301)
        for answer in answers:
            agree(answer.value, first.value)
        size, *sizes = (len(cache.diagram_of(each).children) for each, _ in versions)
        times = duration(declared_order), duration(max(others)), ratio(max(others) / declared_order)
        return [_title(name, arguments), f"{size:,}", f"{max(sizes):,}", *times]

    header = ["space", "nodes", "shuffled", "a batch", "shuffled", "ratio"]
    table(header, (row(*space) for space in _SHARED))


def once(declared: SimpleNamespace) -> None:
    """Declaring a space, and solving one example of it."""

    def sudoku(clues: int) -> tuple[list, list]:
        [cell], rows = declared.sudoku(3)
        row, column = np.divmod(given := np.random.default_rng(0).permutation(81)[:clues], 9)
        return [cell], [*rows, cell[given, (3 * row + row // 3 + column) % 9] == 1]

    def row(title: str, declare: Callable) -> list[str]:
        scores = _scores(title, lclr.Space.from_cvxpy(*declare()).n_parts)
        (highs, auto), (theirs, ours) = race(
            lambda: HIGHS(scores, lclr.Space.from_cvxpy(*declare())),
            _cold(lambda: AUTO(scores, lclr.Space.from_cvxpy(*declare()))),
            rounds=15,
        )
        agree(ours.value, theirs.value)
        route = AUTO.route(lclr.Space.from_cvxpy(*declare())).name
        return [title, route, duration(highs), duration(auto), ratio(auto / highs)]

    spaces = {
        "`knapsack(32)`": lambda: declared.knapsack(32),
        **{f"`matching({n})`": lambda n=n: declared.matching(n) for n in (8, 9, 10, 20)},
        **{f"`sudoku(3)`, {n} clues": lambda n=n: sudoku(n) for n in (25, 40)},
    }
    table(["used once", "route", "`highs`", "`auto`", "cost"], map(row, spaces, spaces.values()))


def family() -> None:
    """2,000 knapsacks of 32 items, each with weights of its own, declared and solved."""
    weights, scores = (
        np.random.default_rng(0).integers(1, 30, (2000, 32)),
        _scores("knapsack", 64_000),
    )
    item = cp.Variable(32, boolean=True, name="item")

    def together() -> lclr.Solution:
        knapsack = lclr.Family([item], [cp.Parameter(32, name="weight") @ item <= 128])
        return AUTO(scores, [knapsack(weight=weight) for weight in weights])

    def apart() -> lclr.Solution:
        return HIGHS(
            scores, [lclr.Space.from_cvxpy([item], [weight @ item <= 128]) for weight in weights]
        )

    seconds, (theirs, ours) = race(apart, _cold(together), rounds=1)
    agree(ours.value, theirs.value)
    row = ["2,000 knapsacks", *map(duration, seconds), ratio(seconds[0] / seconds[1])]
    table(["", "`from_cvxpy` and `highs`", "`Family` and `auto`", "gain"], [row])


def alignment() -> None:
    """Queries on a 100 × 100 alignment, compiling included, against one solve with no rule."""
    free = lclr.spaces.monotone_alignment(100, 100)
    scores = torch.cat([torch.randn(100 * 100), torch.zeros(200)]).double()
    rows = free.structure.exact_rows()
    is_part = np.arange(len(rows.lower)) < free.n_parts

    def plain_mip() -> float:
        costs = np.append(-scores.numpy(), np.zeros(np.count_nonzero(~is_part)))
        constraints = LinearConstraint(rows.matrix, rows.row_lower, rows.row_upper)
        options = {"mip_rel_gap": 0}
        return -milp(
            costs,
            constraints=constraints,
            integrality=is_part,
            bounds=Bounds(0, 1),
            options=options,
        ).fun

    def capped(layer: lclr.ILPLayer) -> torch.Tensor:
        return layer(scores, free.where(lambda h: [cp.sum(h["match"]) <= 30])).value

    def five_best() -> list[float]:
        return [best.value.item() for best in AUTO.k_best(scores, free, 5)]

    methods = (
        plain_mip,
        lambda: HIGHS(scores, free).value,
        _cold(five_best),
        _cold(lambda: capped(AUTO)),
    )
    seconds, (optimum, by_lp, five, under_cap) = race(*methods, rounds=3)
    agree([by_lp.item(), five[0]], optimum)
    agree(under_cap, capped(HIGHS))
    titles = (
        "the best, by one MIP",
        "the best, by `highs`",
        "the 5 best",
        "the best with at most 30 matches",
    )
    table(
        ["100 × 100 alignment", "time"],
        ([a, duration(b)] for a, b in zip(titles, seconds, strict=True)),
    )
