"""The solvers' sums as differentiable functions of flat float64 scores on the CPU.

The gradient of log Z is the marginals, and their Jacobian is the covariance of h.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import inf
from numbers import Integral
from typing import Any
from warnings import warn

import numpy as np
import torch
from torch import Tensor

from lclr_torch.diagrams.cache import MAX_NODES
from lclr_torch.errors import LCLRError
from lclr_torch.nn.by_example import scaled_by_example, sum_by_example
from lclr_torch.nn.checks import check_positive
from lclr_torch.nn.func_transforms import Function, uncompiled, with_values
from lclr_torch.nn.transfers import as_float64
from lclr_torch.solvers.integers import IntegerSums
from lclr_torch.solvers.masks import HEADROOM
from lclr_torch.solvers.sums import EXACT, Sums
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.spaces.diagram import MOST_NODES

_LARGEST = torch.finfo(torch.float64).max


class LogSum:
    """log Z = ordinary + large · `HEADROOM`, as `Sums.partition` gives it with the rest."""

    def __init__(self, sums: Sums, scores: Tensor) -> None:
        self.sums, self.scores = sums, scores
        self.ordinary, self.marginals, self.large, self.accuracy = _Partition.apply(sums, scores)

    @property
    def value(self) -> Tensor:
        return torch.add(self.ordinary, self.large, alpha=HEADROOM)

    def minus(self, other: "LogSum") -> Tensor:
        """The difference of the values. What huge scores add to both cancels exactly."""
        return torch.add(self.ordinary - other.ordinary, self.large - other.large, alpha=HEADROOM)

    def entropy(self) -> Tensor:
        return _Entropy.apply(self.sums, self.scores)

    def without(self, forbidden: np.ndarray, **changes: Any) -> "LogSum":
        """Over the structures that have none of the bool (parts,). `changes` are to the sums."""
        return LogSum(replace(self.sums, **changes), _forbidding(self.scores, forbidden))

    def masked_scores(self) -> Tensor:
        """With −inf for the parts that the spaces forbid."""
        allowed = self.sums.spaces.allowed
        return self.scores if allowed is None else _forbidding(self.scores, ~allowed)

    def log_mass(self, forbidden: np.ndarray, required: np.ndarray | None = None) -> Tensor:
        """log P(h has no forbidden part and every required one). Both are as in `KnownParts`."""
        some = self.without(forbidden, required=required, strict=False)
        if self.sums.approximate:
            with_values(_warn_if_less_exact, self.accuracy, some.accuracy)
        difference = some.minus(self)
        # Rounding or an estimate may leave it above zero. Where it is −inf, no gradient flows.
        return (difference - difference.detach().clamp(min=0)).where(some.ordinary > -inf, -inf)


@uncompiled
def log_sum(
    scores: Tensor,
    spaces: SpaceBatch,
    ids: Sequence | None = None,
    temperature: float = 1.0,
    max_nodes: int = MAX_NODES,
    *,
    approximate: bool = False,
) -> LogSum:
    """log Σ_h exp(scores · h / temperature) of each example."""
    check_positive("temperature", temperature)
    if not isinstance(max_nodes, Integral) or not 0 < max_nodes <= MOST_NODES:
        raise LCLRError(
            f"max_nodes must be a whole number from 1 to {MOST_NODES:_}, got {max_nodes!r}"
        )
    ids = range(len(spaces)) if ids is None else ids
    kind = IntegerSums if spaces.has_integers else Sums
    return LogSum(
        kind(spaces, ids, max_nodes, approximate=approximate), _cooled(scores, temperature)
    )


def _forbidding(scores: Tensor, forbidden: np.ndarray) -> Tensor:
    return scores.masked_fill(torch.from_numpy(forbidden), -inf)


def _warn_if_less_exact(of_all: Tensor, of_some: Tensor) -> None:
    if ((of_all == EXACT) & (of_some != EXACT)).any():
        warn("the log_prob of an exact example is approximate", RuntimeWarning, stacklevel=1)


def _cooled(scores: Tensor, temperature: float) -> Tensor:
    """scores / temperature. A finite score, such as a mask of `finfo.min`, stays finite."""
    if not isinstance(temperature, Tensor) and temperature == 1:
        return scores
    finite = scores.isfinite()
    divisor = torch.as_tensor(temperature, dtype=scores.dtype, device="cpu").reshape(()).clone()
    return (scores.where(finite, 0) / divisor).clamp(-_LARGEST, _LARGEST).where(finite, scores)


class _OfScores(Function):
    """A function of (sums, scores, ...) whose derivatives need those two again."""

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple, output: Tensor) -> None:
        ctx.sums = inputs[0]
        ctx.save_for_backward(inputs[1])
        ctx.save_for_forward(inputs[1])


class _Partition(Function):
    @staticmethod
    def forward(sums: Sums, scores: Tensor) -> tuple[Tensor, ...]:
        return tuple(map(torch.from_numpy, sums.partition(as_float64(scores))))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple, output: tuple[Tensor, ...]) -> None:
        ctx.mark_non_differentiable(*output[2:])
        ctx.sums = inputs[0]
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(inputs[1], output[1])
        ctx.save_for_forward(inputs[1], output[1])

    @staticmethod
    def backward(ctx: Any, of_log_z: Tensor | None, of_marginals: Tensor | None, *_: None) -> tuple:
        marginals = ctx.saved_tensors[1]
        grad = None if of_log_z is None else scaled_by_example(marginals, of_log_z, ctx.sums.spaces)
        if of_marginals is not None:
            product = _covariance(ctx, of_marginals)
            grad = product if grad is None else grad + product
        return None, grad

    @staticmethod
    def jvp(ctx: Any, _: None, tangent: Tensor) -> tuple[Tensor, Tensor, None, None]:
        of_log_z = sum_by_example(ctx.saved_tensors[1] * tangent, ctx.sums.spaces)
        return of_log_z, _covariance(ctx, tangent), None, None

    @classmethod
    def vmap(cls, info: Any, axes: tuple, sums: Sums, scores: Tensor) -> tuple:
        joined, copies = scores.movedim(axes[1], 0).flatten(), info.batch_size
        results = cls.apply(sums.repeated(copies), joined)
        return tuple(result.view(copies, len(result) // copies) for result in results), (0, 0, 0, 0)


class _Entropy(_OfScores):
    """Its gradient is −Cov(h, scores · h)."""

    @staticmethod
    def forward(sums: Sums, scores: Tensor) -> Tensor:
        return torch.from_numpy(sums.entropy(as_float64(scores)))

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor]:
        return None, scaled_by_example(_covariance(ctx, None), -grad, ctx.sums.spaces)

    @staticmethod
    def jvp(ctx: Any, _: None, tangent: Tensor) -> Tensor:
        return -sum_by_example(tangent * _covariance(ctx, None), ctx.sums.spaces)


def _covariance(ctx: Any, direction: Tensor | None) -> Tensor:
    """Cov(h, h) · direction, at the scores that `ctx` has saved, and by default along them."""
    return _Covariance.apply(ctx.sums, _LastDerivative.apply(ctx.saved_tensors[0]), direction)


class _Covariance(_OfScores):
    """Linear and symmetric in the direction."""

    @staticmethod
    def forward(sums: Sums, scores: Tensor, direction: Tensor | None) -> Tensor:
        along = None if direction is None else as_float64(direction)
        return torch.from_numpy(sums.covariance(as_float64(scores), along))

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor, Tensor | None]:
        of_direction = _covariance(ctx, grad) if ctx.needs_input_grad[2] else None
        return None, torch.zeros_like(ctx.saved_tensors[0]), of_direction


class _LastDerivative(Function):
    """The identity. It raises only if a gradient is really asked for through it."""

    @staticmethod
    def forward(scores: Tensor) -> Tensor:
        return scores.view_as(scores)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Tensor:
        raise LCLRError("log Z has two derivatives here, and the marginals and the entropy one")

    jvp = backward
