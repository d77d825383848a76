"""Telling whether `torch.func` or `torch.compile` is at work, and stepping out of the compiler."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import torch
from torch.autograd import forward_ad
from torch.distributions import utils

from lclr_torch.errors import LCLRError

Wrapped = TypeVar("Wrapped", bound=Callable)
Value = TypeVar("Value")


def is_transformed() -> bool:
    """Whether tensors may be stand-ins, whose values Python cannot read."""
    return torch.compiler.is_compiling() or torch._C._are_functorch_transforms_active()


def uncompiled(function: Wrapped) -> Wrapped:
    """As `torch.compiler.disable`, but that imports the compiler, which takes seconds."""

    def wrapper(*args: Any, **kwargs: Any) -> Any:
        if torch.compiler.is_dynamo_compiling():
            return torch.compiler.disable(function)(*args, **kwargs)
        return function(*args, **kwargs)

    # The compiler counts its attempts for each code object, and warns after a few.
    wrapper.__code__ = wrapper.__code__.replace(co_name=function.__name__)
    return wraps(function)(wrapper)  # type: ignore[return-value]


def lazy_property(method: Callable[[Any], Value]) -> Value:
    """As in `torch.distributions`: computed on first use, with gradients on, and then kept."""
    return cast(Value, utils.lazy_property(uncompiled(method)))


class Function(torch.autograd.Function):
    """For functions with a `setup_context`, whose signature torch would work out in every call."""

    def __init_subclass__(cls) -> None:
        cls.forward.__signature__ = inspect.signature(cls.forward)  # type: ignore[attr-defined]


def with_values(read: Callable[..., Value], *tensors: torch.Tensor) -> Value:
    """read(*tensors), where their values can be read even under `torch.func.grad`."""
    if not torch._C._are_functorch_transforms_active():
        return read(*tensors)
    results: list[Value] = []
    _Unwrapping.apply(
        lambda *plain: results.append(read(*plain)), *(own.detach() for own in tensors)
    )
    return results[0]


class _Unwrapping(Function):
    @staticmethod
    def forward(read: Callable, *tensors: torch.Tensor) -> torch.Tensor:
        read(*tensors)
        return torch.empty(0)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple, output: torch.Tensor) -> None:
        ctx.mark_non_differentiable(output)

    @staticmethod
    def vmap(*_: Any) -> None:
        raise LCLRError(
            "vmap cannot map over a gold structure, samples, SparseMAP or a loss on structures; "
            "give them one larger batch instead"
        )


def each_mapped(function: Any, info: Any, axes: tuple, *arguments: Any) -> tuple[torch.Tensor, int]:
    """A rule for `vmap` that calls the function once for each mapped entry."""
    calls = (
        [
            own.select(axis, k) if isinstance(axis, int) else own
            for own, axis in zip(arguments, axes, strict=True)
        ]
        for k in range(info.batch_size)
    )
    return torch.stack([function.apply(*call) for call in calls]), 0


def is_plain(*tensors: torch.Tensor) -> bool:
    """Whether nothing records what is done to these tensors, so that NumPy may do it."""
    if torch.is_grad_enabled() or is_transformed():
        return False
    return all(forward_ad.unpack_dual(own).tangent is None for own in tensors)
