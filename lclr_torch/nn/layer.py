"""The ILP layer: an exact argmax in the forward pass."""

from collections.abc import Mapping, Sequence
from functools import reduce
from numbers import Integral
from time import perf_counter
from typing import Any

import numpy as np
import torch
from numba import njit
from torch import Tensor, nn

from lclr_torch.errors import LCLRError
from lclr_torch.nn.padding import gather
from lclr_torch.nn.solution import Choice, Solution
from lclr_torch.solvers.outcome import Route
from lclr_torch.solvers.solver import Solver
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.spaces.narrowing import without
from lclr_torch.spaces.space import Space

Scores = Tensor | Mapping[str, Tensor]
_ROUTES = [route.name.lower() for route in Route]


class ILPLayer(nn.Module):
    """max over h in each example's space of scores · h, with h as its gradient.

    Args:
        solver: "auto" tries a compiled kernel first; "highs" sends everything to HiGHS.
        workers: solver threads. Without `warm_start`, h does not depend on it.
        warm_start: let HiGHS start from saved bases, and solve small programs together. Answers
            stay optimal, but history and batch-mates may then pick among ties.
        time_limit: seconds that HiGHS may spend on one example; a kernel that searches may take
            about half as long before it. An answer that is not proven by then is flagged in
            `Solution.optimal`.

    Attributes:
        solves: how many examples each route has proven so far, and how many stayed unproven.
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
        if solver not in ("auto", "highs"):
            raise LCLRError(f"solver must be 'auto' or 'highs', got {solver!r}")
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
            spaces: one for each example, or one for all.
            ids: what errors call the examples; by default their positions.
        """
        return self._solve(scores, spaces_for(scores, spaces), ids, strict=True)

    def k_best(self, scores: Scores, spaces: Sequence[Space] | Space, k: int) -> list[Solution]:
        """The k best structures of each example, best first, for k batches of solves.

        Where an example has no more, the value is −inf and h is zero.
        """
        if not isinstance(k, Integral) or k < 1:
            raise LCLRError(f"k must be a whole number from 1, got {k!r}")
        batch = spaces_for(scores, spaces)
        found = [self._solve(scores, batch, None, strict=True)]
        while len(found) < k:
            chosen = np.split(found[-1].flat.bool().numpy(force=True), batch.offsets[1:-1])
            batch = SpaceBatch.of(map(without, batch, chosen))
            found.append(self._solve(scores, batch, None, strict=False))
        return found

    def _solve(
        self, scores: Scores, batch: SpaceBatch, ids: Sequence | None, *, strict: bool
    ) -> Solution:
        if isinstance(scores, Tensor):
            tensors, flat, shapes = [scores], _float64(scores), {}
        else:
            tensors, flat = list(scores.values()), _read_padded(scores, batch)
            shapes = {name: tuple(block.shape) for name, block in scores.items()}

        began = perf_counter()
        argmax = self.solver.solve(batch, flat, ids, strict=strict)
        self.seconds += perf_counter() - began
        counts = np.bincount(argmax.routes[argmax.found]).tolist()
        for route, count in zip(_ROUTES, counts, strict=False):
            self.solves[route] += count

        choice = Choice(argmax.h, batch, shapes)
        totals = np.where(argmax.found, _totals(flat, argmax.h, batch.offsets), -np.inf)
        value = _Value.apply(choice, totals, *tensors)
        optimal = torch.from_numpy(argmax.routes != Route.UNPROVEN.value).to(value.device)
        return Solution(value, optimal, choice)


class _Value(torch.autograd.Function):
    """Attaches the totals, which were summed in float64, to the scores that they came from."""

    @staticmethod
    def forward(ctx: Any, choice: Choice, totals: np.ndarray, *scores: Tensor) -> Tensor:
        ctx.choice = choice
        dtype = reduce(torch.promote_types, (block.dtype for block in scores))
        return torch.from_numpy(totals).to(scores[0].device, dtype)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        choice: Choice = ctx.choice
        if not choice.padded_shapes:
            sizes = torch.from_numpy(np.diff(choice.spaces.offsets)).to(grad.device)
            return None, None, grad.repeat_interleave(sizes) * choice.flat(grad)
        blocks = (choice.block(name, grad) for name in choice.padded_shapes)
        return None, None, *(grad.reshape(-1, *[1] * (h.ndim - 1)) * h for h in blocks)


@njit(cache=True, nogil=True, fastmath={"reassoc"})  # a sum in any order vectorises
def _totals(scores: np.ndarray, h: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    totals = np.zeros(len(offsets) - 1)
    for example in range(len(totals)):
        own = slice(offsets[example], offsets[example + 1])
        own_scores, own_h, total = scores[own], h[own], 0.0
        for part in range(len(own_h)):
            score = own_scores[part]
            total += score if own_h[part] else 0.0
        totals[example] = total
    return totals


def spaces_for(scores: Scores, spaces: Sequence[Space] | Space) -> SpaceBatch:
    """A space for each example, once it is clear that the scores fit them."""
    _check_tensors(scores)
    if isinstance(spaces, Space):
        spaces = [spaces] * _batch_size(scores, spaces)
    batch = SpaceBatch.of(spaces)
    if not isinstance(scores, Tensor):
        for name, block in scores.items():
            _check_block(name, tuple(block.shape), batch)
    elif scores.shape != (batch.offsets[-1],):
        raise LCLRError(
            f"expected flat scores of shape ({batch.offsets[-1]},), got {tuple(scores.shape)}"
        )
    return batch


def _check_tensors(scores: Scores) -> None:
    tensors = list(scores.values()) if isinstance(scores, Mapping) else [scores]
    if not tensors:
        raise LCLRError("scores must hold at least one block")
    for tensor in tensors:
        if not isinstance(tensor, Tensor) or not tensor.is_floating_point():
            got = tensor.dtype if isinstance(tensor, Tensor) else type(tensor).__name__
            raise LCLRError(f"scores must be floating-point tensors, got {got}")


def _batch_size(scores: Scores, space: Space) -> int:
    if isinstance(scores, Tensor):
        return scores.numel() // max(space.n_parts, 1)
    return len(torch.atleast_1d(next(iter(scores.values()))))


def _read_padded(scores: Mapping[str, Tensor], batch: SpaceBatch) -> np.ndarray:
    flat = np.zeros(batch.offsets[-1])
    for name, array in zip(scores, _on_cpu(list(scores.values())), strict=True):
        gather(array, batch.layouts[name], flat)
    return flat


def _on_cpu(blocks: list[Tensor]) -> list[np.ndarray]:
    """The blocks as float32 or float64 arrays, with at most one transfer from their device."""
    if not all(block.is_cpu for block in blocks):
        joined = torch.cat([block.detach().reshape(-1) for block in blocks]).cpu()
        pieces = joined.split([block.numel() for block in blocks])
        blocks = [piece.view(block.shape) for piece, block in zip(pieces, blocks, strict=True)]
    return [(b if b.dtype.itemsize >= 4 else b.detach().float()).numpy(force=True) for b in blocks]


def _check_block(name: str, shape: tuple[int, ...], batch: SpaceBatch) -> None:
    if name not in batch.layouts:
        raise LCLRError(f"no space has a block {name!r}; they have {list(batch.layouts)}")
    needed = (len(batch), *batch.layouts[name].largest)
    fits = len(shape) == len(needed) and all(map(int.__ge__, shape, needed))
    if not fits or shape[0] != len(batch):
        raise LCLRError(
            f"the scores of {name!r} need the shape {needed}, batch first and with any further "
            f"padding, got {shape}"
        )


def _float64(tensor: Tensor) -> np.ndarray:
    return np.ascontiguousarray(tensor.detach().to("cpu", torch.float64).numpy(force=True))
