"""The ILP layer: an exact argmax in the forward pass."""

from collections.abc import Sequence
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from lclr_torch.diagrams.cache import MAX_NODES
from lclr_torch.errors import LCLRError
from lclr_torch.nn import operators
from lclr_torch.nn.checks import check_flag, check_type
from lclr_torch.nn.distribution import Distribution
from lclr_torch.nn.func_transforms import uncompiled
from lclr_torch.nn.known_gradient import with_gradient
from lclr_torch.nn.layout import Layout, Scores, Spaces, tensors_of
from lclr_torch.nn.operators import Request
from lclr_torch.nn.solution import Solution
from lclr_torch.nn.sums import log_sum
from lclr_torch.solvers.outcome import Argmax, Route
from lclr_torch.solvers.routing import Routing
from lclr_torch.solvers.solver import Solver
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.spaces.space import Space
from lclr_torch.support.checks import whole_number

_ROUTES = [route.name.lower() for route in Route]


class ILPLayer(nn.Module):
    """Finds each example's allowed structure h with the highest score, scores · h, exactly.

    The gradient of that score is h.

    Args:
        solver: "auto" tries a compiled kernel, then a decision diagram, and then HiGHS; "kernels"
            leaves out the diagram; "highs" sends everything to HiGHS.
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
        check_flag("warm_start", warm_start)
        self.solver = Solver(
            name=solver, workers=workers, warm_start=warm_start, time_limit=time_limit
        )
        self.solves = dict.fromkeys(_ROUTES, 0)
        self.seconds = 0.0

    def forward(self, scores: Scores, spaces: Spaces, *, ids: Sequence | None = None) -> Solution:
        """Solve a batch.

        Args:
            scores: a padded (batch, ...) tensor for each block, of which each space reads the
                leading corner; a block left out scores zero. Or one flat tensor, by example, then
                block as declared, then row-major. If the spaces have just one block, its tensor
                needs no dict. −inf forbids a part.
            spaces: one for each example, and then lengths may be padded. Or one for all, and then
                the scores must have exactly its shapes.
            ids: what errors call the examples; by default their positions.
        """
        if torch.compiler.is_dynamo_compiling():
            from lclr_torch.nn.capture import captured

            if in_graph := captured(self, scores, spaces, ids):
                layout, request = in_graph
                return _solution(scores, layout, *_argmax(scores, request))
        return self._forward(scores, spaces, ids)

    @uncompiled
    def k_best(self, scores: Scores, spaces: Spaces, k: int) -> list[Solution]:
        """The k best structures of each example, best first.

        A space with a decision diagram takes one pass over it, and any other is solved k times.
        Where an example has no more, the value is −inf and h is zero. An answer is `optimal` only
        if those before it are too.
        """
        k, layout = whole_number("k", k, 1), Layout.of(scores, spaces)
        solve = partial(self._solve_k_best, k)
        request = Request(solve, layout.spaces, tuple(layout.shapes), layout.ids, answers=(k,))
        answers = zip(*(result.unbind(-1) for result in _argmax(scores, request)), strict=True)
        return [_solution(scores, layout, value.clone(), *rest) for value, *rest in answers]

    @uncompiled
    def distribution(
        self,
        scores: Scores,
        spaces: Spaces,
        temperature: float = 1.0,
        *,
        max_nodes: int = MAX_NODES,
        approximate: bool = False,
        ids: Sequence | None = None,
    ) -> Distribution:
        """P(h) ∝ exp(scores · h / temperature): log Z, marginals, entropy, `log_prob` and samples.

        It is exact under every solver. A space with neither a formula nor a decision diagram of
        `max_nodes` nodes is refused. With `approximate=True` it gets estimates by belief
        propagation instead, which `Distribution.exact` flags. The other arguments are those of
        `forward`.
        """
        check_flag("approximate", approximate)
        layout = Layout.of(scores, spaces, ids)
        flat, spaces = layout.flatten(scores), layout.spaces
        total = log_sum(flat, spaces, ids, temperature, max_nodes, approximate=bool(approximate))
        return Distribution(total, layout, self)

    def route(self, space: Space) -> Routing:
        """What solves this space, and why. It compiles the diagram, if there is one to try."""
        if not isinstance(space, Space):
            raise LCLRError(f"route takes one Space, got {type(space).__name__}")
        return self.solver.route(space)

    def solve(
        self,
        spaces: SpaceBatch,
        scores: np.ndarray,
        ids: Sequence | None = None,
        *,
        strict: bool = True,
    ) -> Argmax:
        """As `Solver.solve`, and counted in `solves` and `seconds`."""
        began = perf_counter()
        argmax = self.solver.solve(spaces, scores, ids, strict=strict)
        self._count(began, argmax.routes[argmax.found])
        return argmax

    @uncompiled
    def _forward(self, scores: Scores, spaces: Spaces, ids: Sequence | None) -> Solution:
        layout = Layout.of(scores, spaces, ids)
        request = Request(self.solve, layout.spaces, tuple(layout.shapes), layout.ids)
        return _solution(scores, layout, *_argmax(scores, request))

    def _solve_k_best(
        self, k: int, spaces: SpaceBatch, scores: np.ndarray, ids: Sequence
    ) -> Argmax:
        best, began = self.solve(spaces, scores, ids), perf_counter()
        ranked = self.solver.k_best(spaces, scores, best, k)
        self._count(began, ranked.routes[:, 1:][ranked.found[:, 1:]])
        return ranked

    def _count(self, began: float, routes: np.ndarray) -> None:
        self.seconds += perf_counter() - began
        for route, count in zip(_ROUTES, np.bincount(routes).tolist(), strict=False):
            self.solves[route] += count


def check_layer(layer: Any) -> None:
    check_type("layer", layer, ILPLayer, "an ILPLayer")


def layer_or_default(layer: ILPLayer | None) -> ILPLayer:
    check_layer(layer := ILPLayer() if layer is None else layer)
    return layer


def _argmax(scores: Scores, request: Request) -> tuple[Tensor, Tensor, Tensor]:
    detached = [tensor.detach() for tensor in tensors_of(scores)]
    return operators.argmax(detached, operators.handle_of(request))


def _solution(
    scores: Scores, layout: Layout, value: Tensor, optimal: Tensor, h: Tensor
) -> Solution:
    return Solution(with_gradient(value, h, scores, layout), optimal, h, layout)
