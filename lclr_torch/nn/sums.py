"""The solvers' sums as differentiable functions of flat float64 scores on the CPU.

The gradient of log Z is the marginals, and their Jacobian is the covariance of h.
"""

from typing import Any

import torch
from torch import Tensor

from lclr_torch.errors import LCLRError
from lclr_torch.nn.by_example import scaled_by_example, sum_by_example
from lclr_torch.nn.transfers import as_float64
from lclr_torch.solvers.sums import Sums
from lclr_torch.transforms import Function, each_mapped


class Partition(Function):
    """Gives log Z and the marginals."""

    @staticmethod
    def forward(sums: Sums, scores: Tensor) -> tuple[Tensor, ...]:
        return tuple(map(torch.from_numpy, sums.partition(as_float64(scores))))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple, output: tuple[Tensor, Tensor]) -> None:
        ctx.sums = inputs[0]
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(inputs[1], output[1])
        ctx.save_for_forward(inputs[1], output[1])

    @staticmethod
    def backward(ctx: Any, of_log_z: Tensor | None, of_marginals: Tensor | None) -> tuple:
        scores, marginals = ctx.saved_tensors
        grad = None if of_log_z is None else scaled_by_example(marginals, of_log_z, ctx.sums.spaces)
        if of_marginals is not None:
            product = covariance(ctx.sums, scores, of_marginals)
            grad = product if grad is None else grad + product
        return None, grad

    @staticmethod
    def jvp(ctx: Any, _: None, tangent: Tensor) -> tuple[Tensor, Tensor]:
        scores, marginals = ctx.saved_tensors
        of_log_z = sum_by_example(marginals * tangent, ctx.sums.spaces)
        return of_log_z, covariance(ctx.sums, scores, tangent)

    @staticmethod
    def vmap(info: Any, axes: tuple, sums: Sums, scores: Tensor) -> tuple:
        joined, copies = scores.movedim(axes[1], 0).flatten(), info.batch_size
        results = Partition.apply(sums.repeated(copies), joined)
        return tuple(result.view(copies, len(result) // copies) for result in results), (0, 0)


class Entropy(Function):
    """Its gradient is −Cov(h, scores · h). The marginals tell which parts can vary."""

    @staticmethod
    def forward(sums: Sums, scores: Tensor, marginals: Tensor) -> Tensor:
        return torch.from_numpy(sums.entropy(as_float64(scores)))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple, output: Tensor) -> None:
        ctx.sums = inputs[0]
        ctx.save_for_backward(*inputs[1:])
        ctx.save_for_forward(*inputs[1:])

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor, None]:
        return None, scaled_by_example(_entropy_gradient(ctx), grad, ctx.sums.spaces), None

    @staticmethod
    def jvp(ctx: Any, _: None, tangent: Tensor, __: Tensor) -> Tensor:
        return sum_by_example(tangent * _entropy_gradient(ctx), ctx.sums.spaces)

    @staticmethod
    def vmap(info: Any, axes: tuple, *arguments: Any) -> tuple[Tensor, int]:
        return each_mapped(Entropy, info, axes, *arguments)


def _entropy_gradient(ctx: Any) -> Tensor:
    scores, marginals = ctx.saved_tensors
    return -covariance(ctx.sums, scores, scores.where((marginals > 0) & (marginals < 1), 0))


def covariance(sums: Sums, scores: Tensor, direction: Tensor) -> Tensor:
    return _Covariance.apply(sums, _LastDerivative.apply(scores), direction)


class _Covariance(Function):
    """Linear and symmetric in the direction."""

    @staticmethod
    def forward(sums: Sums, scores: Tensor, direction: Tensor) -> Tensor:
        return torch.from_numpy(sums.covariance(as_float64(scores), as_float64(direction)))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple, output: Tensor) -> None:
        ctx.sums = inputs[0]
        ctx.save_for_backward(inputs[1])

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor, Tensor]:
        [scores] = ctx.saved_tensors
        return None, torch.zeros_like(scores), _Covariance.apply(ctx.sums, scores, grad)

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
