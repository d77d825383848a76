"""The ILP layer: an exact argmax in the forward pass."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from lclr_torch.errors import LCLRError
from lclr_torch.nn import operators
from lclr_torch.nn.by_example import example_numbers, scaled_by_example
from lclr_torch.nn.checks import check_flag, check_type, is_number, whole_number
from lclr_torch.nn.distribution import Distribution
from lclr_torch.nn.func_transforms import is_transformed, uncompiled
from lclr_torch.nn.operators import Problem
from lclr_torch.nn.scores import (
    Scores,
    check_ids,
    check_shapes,
    check_tensors,
    padded_shapes,
    spaces_for,
    tensors_of,
)
from lclr_torch.nn.solution import Choice, Solution
from lclr_torch.solvers.outcome import Argmax, Route
from lclr_torch.solvers.routing import Routing, route_of
from lclr_torch.solvers.solver import Solver
from lclr_torch.solvers.sums import MAX_NODES, Sums
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.spaces.narrowing import without
from lclr_torch.spaces.space import Space

_ROUTES = [route.name.lower() for route in Route]


class ILPLayer(nn.Module):
    """Finds each example's allowed structure h with the highest score, scores · h, exactly.

    The gradient of that score is h.

    Args:
        solver: "auto" tries a compiled kernel, then a decision diagram, and then HiGHS; "highs"
            sends everything to HiGHS.
        workers: solver threads. Without `warm_start`, h does not depend on it.
        warm_start: let HiGHS start from saved bases, and solve small programs together. Answers
            stay optimal, but history and batch-mates may then pick among ties.
        time_limit: seconds that HiGHS may spend on one example; a kernel that searches may take
            about half as long before it. If there is no structure by then, finding any may take
            half as long again, or a second. An unproven answer is flagged in `Solution.optimal`.

    Attributes:
        solves: how many examples each route has proven so far, under the keys `kernel`, `diagram`,
            `lp`, `branch` and `mip`, and how many stayed `unproven`.
        seconds: the time spent solving them.
    """

    def __init__(
        self,
        solver: str = "auto",
        *,
        workers: int = 1,
        warm_start: bool = False,
        time_limit: float | None = None,
    ) -> None:
        super().__init__()
        if not isinstance(solver, str) or solver not in ("auto", "highs"):
            raise LCLRError(f"solver must be 'auto' or 'highs', got {solver!r}")
        check_flag("warm_start", warm_start)
        if time_limit is not None and not is_number(time_limit):
            raise LCLRError(f"time_limit must be a number of seconds, got {time_limit!r:.60}")
        self.solver = Solver(
            kernels=solver == "auto", workers=workers, warm_start=warm_start, time_limit=time_limit
        )
        self.solves = dict.fromkeys(_ROUTES, 0)
        self.seconds = 0.0

    def forward(
        self, scores: Scores, spaces: Sequence[Space] | Space, *, ids: Sequence | None = None
    ) -> Solution:
        """Solve a batch.

        Args:
            scores: a padded (batch, ...) tensor for each block, of which each space reads the
                leading corner; a block left out scores zero. Or one flat tensor, by example, then
                block as declared, then row-major. −inf forbids a part.
            spaces: one for each example, and then lengths may be padded. Or one for all, and then
                the scores must have exactly its shapes.
            ids: what errors call the examples; by default their positions.
        """
        if torch.compiler.is_dynamo_compiling():
            from lclr_torch.nn.capture import captured_problem

            check_tensors(scores)
            if problem := captured_problem(self, scores, spaces, ids):
                check_shapes(scores, problem.spaces)
                check_ids(ids, problem.spaces)
                return _solution(scores, problem.spaces, *_argmax(scores, problem))
        return self._forward(scores, spaces, ids)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "diagram" not in self.solves:  # pickled before that route existed
            self.solves = dict.fromkeys(_ROUTES, 0) | self.solves
            self._use_diagrams(False)

    @uncompiled
    def k_best(self, scores: Scores, spaces: Sequence[Space] | Space, k: int) -> list[Solution]:
        """The k best structures of each example, best first, for k batches of solves.

        Where an example has no more, the value is −inf and h is zero. An answer is `optimal` only
        if those before it are too.
        """
        k = whole_number("k", k, 1)
        batch, blocks = spaces_for(scores, spaces), tuple(padded_shapes(scores))
        problem = Problem(partial(self._solve_k_best, k), batch, blocks, answers=(k,))
        answers = zip(*(result.unbind(-1) for result in _argmax(scores, problem)), strict=True)
        return [_solution(scores, batch, *answer) for answer in answers]

    @uncompiled
    def distribution(
        self,
        scores: Scores,
        spaces: Sequence[Space] | Space,
        temperature: float = 1.0,
        *,
        max_nodes: int = MAX_NODES,
        ids: Sequence | None = None,
    ) -> Distribution:
        """P(h) ∝ exp(scores · h / temperature): log Z, marginals, entropy, `log_prob` and samples.

        It is exact under either solver. A space with neither a formula nor a decision diagram of
        `max_nodes` nodes is refused. The other arguments are those of `forward`.
        """
        batch = spaces_for(scores, spaces, ids)
        sums = Sums(batch, range(len(batch)) if ids is None else ids, max_nodes)
        return Distribution(scores, sums, temperature)

    def route(self, space: Space) -> Routing:
        """What solves this space, and why. It compiles the diagram, if there is one to try."""
        if not isinstance(space, Space):
            raise LCLRError(f"route takes one Space, got {type(space).__name__}")
        return route_of(space, kernels=self.solver.kernels, diagrams=self.solver.diagrams)

    @uncompiled
    def _forward(
        self, scores: Scores, spaces: Sequence[Space] | Space, ids: Sequence | None
    ) -> Solution:
        batch, blocks = spaces_for(scores, spaces, ids), tuple(padded_shapes(scores))
        return _solution(scores, batch, *_argmax(scores, Problem(self._solve, batch, blocks, ids)))

    def _use_diagrams(self, use: bool) -> None:
        """A two-stage model must keep its routes, since another may pick another tied optimum."""
        self.solver = replace(self.solver, diagrams=use)

    def _solve(
        self, spaces: SpaceBatch, scores: np.ndarray, ids: Sequence | None, *, strict: bool = True
    ) -> Argmax:
        began = perf_counter()
        argmax = self.solver.solve(spaces, scores, ids, strict=strict)
        self.seconds += perf_counter() - began
        counts = np.bincount(argmax.routes[argmax.found]).tolist()
        for route, count in zip(_ROUTES, counts, strict=False):
            self.solves[route] += count
        return argmax

    def _solve_k_best(
        self, k: int, spaces: SpaceBatch, scores: np.ndarray, ids: Sequence | None
    ) -> Argmax:
        found = [self._solve(spaces, scores, ids)]
        while len(found) < k:
            spaces = SpaceBatch(map(without, spaces, spaces.split(found[-1].h)))
            found.append(self._solve(spaces, scores, ids, strict=False))
        ranked = Argmax.stacked(found)
        in_doubt = np.logical_or.accumulate(ranked.routes == Route.UNPROVEN, axis=-1)
        ranked.routes[in_doubt] = Route.UNPROVEN
        return ranked


def check_layer(layer: Any) -> None:
    check_type("layer", layer, ILPLayer, "an ILPLayer")


def layer_or_default(layer: ILPLayer | None) -> ILPLayer:
    check_layer(layer := ILPLayer() if layer is None else layer)
    return layer


def _argmax(scores: Scores, problem: Problem) -> tuple[Tensor, Tensor, Tensor]:
    if torch.jit.is_tracing():
        raise LCLRError(
            "torch.jit.trace cannot record an ILPLayer, whose solver is no part of TorchScript; "
            "use torch.compile"
        )
    detached = [tensor.detach() for tensor in tensors_of(scores)]
    return operators.argmax(detached, operators.handle_of(problem))


def _solution(
    scores: Scores, spaces: SpaceBatch, value: Tensor, optimal: Tensor, chosen: Tensor
) -> Solution:
    choice, tensors = Choice(chosen, spaces, padded_shapes(scores)), tensors_of(scores)
    if is_transformed():
        return Solution(value + _zero_with_gradient(choice, tensors), optimal, choice)
    return Solution(_Value.apply(choice, value, *tensors), optimal, choice)


class _Value(torch.autograd.Function):
    """Attaches the totals, which were summed in float64, to the scores that they came from."""

    @staticmethod
    def forward(ctx: Any, choice: Choice, totals: Tensor, *scores: Tensor) -> Tensor:
        ctx.choice = choice
        return totals.clone()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        choice: Choice = ctx.choice
        if not choice.padded_shapes:
            return None, None, scaled_by_example(choice.flat(grad), grad, choice.spaces)
        blocks = (choice.block(name, grad) for name in choice.padded_shapes)
        return None, None, *(grad.reshape(len(grad), *[1] * (h.ndim - 1)) * h for h in blocks)


def _zero_with_gradient(choice: Choice, scores: list[Tensor]) -> Tensor:
    """Zero for each example, with the gradient h.

    This costs more than `_Value`, but it is plain PyTorch, which every transform understands.
    """
    if not choice.padded_shapes:
        [flat] = scores
        zeros = (flat - flat.detach()).where(choice.flat(flat) > 0, 0)
        examples = example_numbers(choice.spaces, flat.device)
        return zeros.new_zeros(len(choice.spaces)).index_add(0, examples, zeros)
    total: Any = 0
    for name, block in zip(choice.padded_shapes, scores, strict=True):
        zeros = (block - block.detach()).where(choice.block(name, block) > 0, 0)
        total = total + zeros.unsqueeze(-1).flatten(1).sum(dim=1)
    return total
