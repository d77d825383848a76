"""python -m experiments.approximate.errors

Approximate sums against exact ones. `max_nodes=1` forces the approximation.
"""

from collections.abc import Callable
from itertools import combinations
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

import lclr_torch as lclr
from experiments.diagram_benchmark import papers
from experiments.diagram_benchmark.timing import table
from lclr_torch.solvers.beliefs.groups import groups_of

BATCH, SPREADS, WORDS = 16, (1, 3), 40
LAYER = lclr.ILPLayer()


def with_staying(scores: Tensor) -> dict[str, Tensor]:
    """A transition scores 3 if it keeps the tag."""
    _, n, k = scores.shape
    return {"tag": scores, "transition": 3 * torch.eye(k).double().expand(BATCH, n - 1, k, k)}


def with_clues(scores: Tensor) -> dict[str, Tensor]:
    """32 cells of a Sudoku are given."""
    line = torch.arange(9)
    solution = torch.eye(9)[(3 * line[:, None] + line[:, None] // 3 + line) % 9]
    is_clue = torch.rand(BATCH, 81).argsort(dim=1).view(BATCH, 9, 9, 1) < 32
    return {"x": scores.masked_fill(is_clue & (solution == 0), -torch.inf)}


def by_diagram(scores: dict[str, Tensor], space: lclr.Space) -> Tensor:
    return LAYER.distribution(scores, space, max_nodes=10_000_000).log_partition


def by_chart(scores: dict[str, Tensor], space: lclr.Space) -> Tensor:
    """The inside algorithm."""
    spans = dict(zip(combinations(range(WORDS + 1), 2), scores["x"].T, strict=True))
    for i, j in sorted(spans, key=lambda span: span[1] - span[0]):
        if splits := [spans[i, k] + spans[k, j] for k in range(i + 1, j)]:
            spans[i, j] = spans[i, j] + torch.stack(splits).logsumexp(0)
    return spans[0, WORDS]


class Case(NamedTuple):
    function: str  # of papers.py
    arguments: tuple
    scored: Callable[[Tensor], dict[str, Tensor]] = lambda scores: {"x": scores}
    log_z: Callable[[dict[str, Tensor], lclr.Space], Tensor] = by_diagram
    note: str = ""


CASES = [
    Case("permutation", (12,)),
    Case("hierarchy", (300, 0.4)),
    Case("hierarchy", (300, 0.4), lambda scores: {"x": scores - 1}, note=", scores less 1"),
    Case("semantic_roles", (30, 8, 4), lambda scores: {"tag": scores}),
    Case("citation", (15, 8), with_staying),
    Case("valency", (8, 2), lambda scores: {"arc": scores}),
    Case("multi_knapsack", (24, 4)),
    Case("multi_knapsack", (24, 4), lambda scores: {"x": scores.abs()}, note=", positive scores"),
    Case("bracketing", (WORDS,), log_z=by_chart),
    Case("sudoku", (3,), with_clues, note=", 32 clues"),
]


def row(case: Case) -> list[str]:
    """The errors are those of the first block."""
    space, cells, converged = getattr(papers, case.function)(*case.arguments), [], 0
    block, shape = next(iter(space.blocks.items()))
    for spread in SPREADS:
        torch.manual_seed(0)
        scores = case.scored(spread * torch.randn(BATCH, *shape).double())
        p = LAYER.distribution(scores, space, max_nodes=1, approximate=True)
        scores[block].requires_grad_()
        log_z = case.log_z(scores, space)
        errors = (p.marginals[block] - torch.autograd.grad(log_z.sum(), scores[block])[0]).abs()
        bias = (p.log_partition - log_z).mean()
        cells += [f"{errors.mean():.4f}", f"{errors.max():.2f}", f"{bias:+.2f}".replace("-", "−")]
        converged += p.converged.sum().item()
    name = f"`{case.function}({', '.join(map(str, case.arguments))})`{case.note}"
    return [name, str(len(groups_of(space))), *cells, f"{converged} of {len(SPREADS) * BATCH}"]


if __name__ == "__main__":
    figures = np.char.add(["mean", "largest", "log Z"], [[f", {spread}"] for spread in SPREADS])
    table(["space", "groups", *figures.ravel(), "converged"], map(row, CASES))
