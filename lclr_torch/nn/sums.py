"""The solvers' sums as differentiable functions of flat float64 scores on the CPU.

The gradient of log Z is the marginals, and their Jacobian is the covariance of h.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from lclr_torch.errors import LCLRError
from lclr_torch.nn.by_example import scaled_by_example, sum_by_example
from lclr_torch.nn.func_transforms import Function, each_mapped
from lclr_torch.nn.transfers import as_float64
from lclr_torch.solvers.masks import HEADROOM
from lclr_torch.solvers.sums import Sums


class LogSum(NamedTuple):
    """log Z = ordinary + large · `HEADROOM`, as `Sums.partition` gives it."""

    ordinary: Tensor
    marginals: Tensor
    large: Tensor

    @property
    def value(self) -> Tensor:
        return torch.add(self.ordinary, self.large, alpha=HEADROOM)

    def minus(self, other: "LogSum") -> Tensor:
        return torch.add(self.ordinary - other.ordinary, self.large - other.large, alpha=HEADROOM)


def log_sum(sums: Sums, scores: Tensor) -> LogSum:
    return LogSum(*_Partition.apply(sums, scores))


class _Partition(Function):
    @staticmethod
    def forward(sums: Sums, scores: Tensor) -> tuple[Tensor, ...]:
        return tuple(map(torch.from_numpy, sums.partition(as_float64(scores))))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple, output: tuple[Tensor, ...]) -> None:
        ctx.mark_non_differentiable(output[2])
        ctx.sums = inputs[0]
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(inputs[1], output[1])
        ctx.save_for_forward(inputs[1], output[1])

    @staticmethod
    def backward(ctx: Any, of_log_z: Tensor | None, of_marginals: Tensor | None, _: None) -> tuple:
        scores, marginals = ctx.saved_tensors
        grad = None if of_log_z is None else scaled_by_example(marginals, of_log_z, ctx.sums.spaces)
        if of_marginals is not None:
            product = covariance(ctx.sums, scores, of_marginals)
            grad = product if grad is None else grad + product
        return None, grad

    @staticmethod
    def jvp(ctx: Any, _: None, tangent: Tensor) -> tuple[Tensor, Tensor, None]:
        scores, marginals = ctx.saved_tensors
        of_log_z = sum_by_example(marginals * tangent, ctx.sums.spaces)
        return of_log_z, covariance(ctx.sums, scores, tangent), None

    @staticmethod
    def vmap(info: Any, axes: tuple, sums: Sums, scores: Tensor) -> tuple:
        joined, copies = scores.movedim(axes[1], 0).flatten(), info.batch_size
        results = _Partition.apply(sums.repeated(copies), joined)
        return tuple(result.view(copies, len(result) // copies) for result in results), (0, 0, 0)


class Entropy(Function):
    """Its gradient is −Cov(h, scores · h)."""

    @staticmethod
    def forward(sums: Sums, scores: Tensor) -> Tensor:
        return torch.from_numpy(sums.entropy(as_float64(scores)))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple, output: Tensor) -> None:
        ctx.sums = inputs[0]
        ctx.save_for_backward(*inputs[1:])
        ctx.save_for_forward(*inputs[1:])

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor]:
        return None, scaled_by_example(_entropy_gradient(ctx), grad, ctx.sums.spaces)

    @staticmethod
    def jvp(ctx: Any, _: None, tangent: Tensor) -> Tensor:
        return sum_by_example(tangent * _entropy_gradient(ctx), ctx.sums.spaces)

    @staticmethod
    def vmap(info: Any, axes: tuple, *arguments: Any) -> tuple[Tensor, int]:
        return each_mapped(Entropy, info, axes, *arguments)


def _entropy_gradient(ctx: Any) -> Tensor:
    return -covariance(ctx.sums, ctx.saved_tensors[0], None)


def covariance(sums: Sums, scores: Tensor, direction: Tensor | None) -> Tensor:
    return _Covariance.apply(sums, _LastDerivative.apply(scores), direction)


class _Covariance(Function):
    """Linear and symmetric in the direction."""

    @staticmethod
    def forward(sums: Sums, scores: Tensor, direction: Tensor | None) -> Tensor:
        along = None if direction is None else as_float64(direction)
        return torch.from_numpy(sums.covariance(as_float64(scores), along))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple, output: Tensor) -> None:
        ctx.sums = inputs[0]
        ctx.save_for_backward(inputs[1])

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor, Tensor | None]:
        [scores] = ctx.saved_tensors
        of_direction = (
            _Covariance.apply(ctx.sums, scores, grad) if ctx.needs_input_grad[2] else None
        )
        return None, torch.zeros_like(scores), of_direction

    @staticmethod
    def vmap(info: Any, axes: tuple, *arguments: Any) -> tuple[Tensor, int]:
        return each_mapped(_Covariance, info, axes, *arguments)


class _LastDerivative(Function):
    """The identity. It raises only if a gradient is really asked for through it."""

    generate_vmap_rule = True

    @staticmethod
    def forward(scores: Tensor) -> Tensor:
        return scores.view_as(scores)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple, output: Tensor) -> None:
        pass

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Tensor:
        raise LCLRError("log Z has two derivatives here, and the marginals and the entropy one")

    jvp = backward
