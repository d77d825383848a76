"""log Z and its gradient against KLay, on circuits that PySDD has compiled and minimised.

KLay gets whole batches, in its log semiring. ROAD-R and FunCat are read from a folder of data, as
road_r/requirements_dimacs.txt and hmc/eisen_FUN.train.arff.gz.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import combinations
from operator import or_
from pathlib import Path

import cvxpy as cp
import klay
import numpy as np
import torch
from pysdd.sdd import SddManager, Vtree
from torch import Tensor

import lclr_torch as lclr
from examples.hierarchy_data import read_arff
from experiments.diagram_benchmark.declared import sudoku
from experiments.diagram_benchmark.timing import duration, race, table
from experiments.diagram_benchmark.workload import BATCH, OURS, Workload, gradient_times
from lclr_torch.diagrams import cache

PEERS = ("KLay",)
_LAYER = lclr.ILPLayer()


@dataclass(frozen=True)
class _Rules:
    """One set of structures, in the form that each library takes."""

    title: str
    space: lclr.Space  # of one block
    clauses: list[list[int]]  # as in DIMACS: the parts are numbered from 1, and negated by a minus
    order: list[int]  # of the parts, for PySDD's first vtree; we are given none
    minimises_early: bool = False  # after each clause too, where that gives KLay a faster circuit


def circuits(data: Path | None, torch_compile: bool) -> None:
    def row(rules: _Rules) -> list[str]:
        def compile_ours() -> None:
            cache.memory.clear()
            _LAYER.route(rules.space)

        seconds, (_, circuit) = race(compile_ours, lambda: _circuit(rules), rounds=1)
        workload = _workload(rules, circuit, torch.device("cpu"), torch_compile)
        return [rules.title, *gradient_times(workload, PEERS), *map(duration, seconds)]

    header = [f"batches of {BATCH}", OURS, *PEERS, "compiling: ours", "PySDD and KLay"]
    table(header, map(row, _all_rules(data)))


def workloads(data: Path | None, device: torch.device, torch_compile: bool) -> Iterator[Workload]:
    for rules in _all_rules(data):
        yield _workload(rules, _circuit(rules), device, torch_compile)


def _workload(
    rules: _Rules, circuit: klay.Circuit, device: torch.device, torch_compile: bool
) -> Workload:
    module = circuit.to_torch_module("log", compile=torch_compile).to(device)
    [(block, shape)] = rules.space.blocks.items()

    def ours(scores: Tensor) -> Tensor:
        return _LAYER.distribution({block: scores}, rules.space).log_partition

    def theirs(scores: Tensor) -> Tensor:
        """A part's two weights must add up to 1, since the circuit is not smooth."""
        absent = torch.nn.functional.logsigmoid(-scores.flatten(1))
        return module(scores.flatten(1) + absent, absent)[:, 0] - absent.sum(dim=1)

    return Workload(rules.title, shape, {OURS: ours, "KLay": theirs})


def _circuit(rules: _Rules) -> klay.Circuit:
    manager = SddManager.from_vtree(Vtree(len(rules.order), rules.order, "balanced"))
    if rules.minimises_early:
        manager.auto_gc_and_minimize_on()
    formula = manager.true()
    for clause in rules.clauses:
        formula &= reduce(or_, map(manager.literal, clause))
    formula.ref()
    size = np.inf
    while formula.size() < size:
        size = formula.size()
        manager.minimize()
    circuit = klay.Circuit()
    circuit.add_sdd(formula)
    return circuit


def _all_rules(data: Path | None) -> Iterator[_Rules]:
    if data is None:
        print("ROAD-R and FunCat are left out, since no --data was given", file=sys.stderr)
    else:
        yield _road_r(data / "road_r/requirements_dimacs.txt")
        yield _funcat(data / "hmc/eisen_FUN.train.arff.gz")
    yield _sudoku()


def _road_r(path: Path) -> _Rules:
    header, *lines = (line.split() for line in path.read_text().strip().splitlines())
    clauses, n_labels = [list(map(int, line[:-1])) for line in lines], int(header[2])
    signs = np.zeros((len(clauses), n_labels))
    for row, clause in zip(signs, clauses, strict=True):
        row[np.abs(clause) - 1] = np.sign(clause)
    x = cp.Variable(n_labels, boolean=True, name="x")
    space = lclr.Space.from_cvxpy([x], [signs @ x + (signs < 0).sum(axis=1) >= 1])
    order = list(range(1, n_labels + 1))
    return _Rules(f"ROAD-R, {n_labels} labels", space, clauses, order, minimises_early=True)


def _funcat(path: Path) -> _Rules:
    hierarchy, _, _ = read_arff(path)
    clauses = np.c_[-1 - hierarchy.children, 1 + hierarchy.parents][::-1].tolist()
    depth_first = 1 + np.argsort([f"{label}/" for label in hierarchy.labels])
    title = f"FunCat, {len(depth_first)} labels"
    return _Rules(title, hierarchy.space(), clauses, depth_first.tolist())


def _sudoku() -> _Rules:
    parts = np.arange(1, 65).reshape(4, 4, 4)  # row, column and digit
    boxes = parts.reshape(2, 2, 2, 2, 4).transpose(0, 2, 4, 1, 3)
    clauses = []
    for groups in (parts, parts.transpose(0, 2, 1), boxes, parts.transpose(1, 2, 0)):
        for group in groups.reshape(16, 4).tolist():
            clauses += [group, *([-a, -b] for a, b in combinations(group, 2))]
    space = lclr.Space.from_cvxpy(*sudoku(2))
    return _Rules("4 × 4 Sudoku", space, clauses, parts.ravel().tolist())
