"""Computing in NumPy while autograd, `torch.func` or `torch.compile` is at work."""

from collections.abc import Callable, Iterator, Sequence
from functools import wraps
from typing import Any, ClassVar, TypeVar, cast

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.distributions import utils

from lclr_torch.errors import LCLRError

Wrapped = TypeVar("Wrapped", bound=Callable)
Value = TypeVar("Value")


def is_transformed() -> bool:
    """Whether tensors may be stand-ins, whose values Python cannot read."""
    # PyTorch has no public way to ask about `torch.func`.
    return torch.compiler.is_compiling() or torch._C._are_functorch_transforms_active()  # noqa: SLF001


def is_plain(*tensors: Tensor) -> bool:
    """Whether nothing records what is done to these tensors, so that NumPy may do it."""
    if is_transformed() or (torch.is_grad_enabled() and any(t.requires_grad for t in tensors)):
        return False
    return all(forward_ad.unpack_dual(tensor).tangent is None for tensor in tensors)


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
    """A function that `torch.func` can transform. By default, `vmap` calls it in a loop."""

    _eager: ClassVar[type[torch.autograd.Function]]

    def __init_subclass__(cls) -> None:
        def forward(ctx: Any, *inputs: Any) -> Any:
            cls.setup_context(ctx, inputs, output := cls.forward(*inputs))
            return output

        methods = {"forward": forward, "backward": cls.backward, "jvp": cls.jvp}
        members = {name: staticmethod(method) for name, method in methods.items()}
        cls._eager = type(cls.__name__, (torch.autograd.Function,), members)

    @classmethod
    def apply(cls, *inputs: Any) -> Any:
        """Outside a transform, the form without `setup_context` costs half as much to call."""
        return super().apply(*inputs) if is_transformed() else cls._eager.apply(*inputs)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple, output: Any) -> None:
        pass

    @classmethod
    def vmap(cls, info: Any, axes: tuple, *arguments: Any) -> Any:
        def entry(k: int) -> Iterator[Any]:
            for argument, axis in zip(arguments, axes, strict=True):
                yield argument.select(axis, k) if isinstance(axis, int) else argument

        return torch.stack([cls.apply(*entry(k)) for k in range(info.batch_size)]), 0


def linear(
    function: Callable[..., Tensor], transposes: Sequence[Callable[..., Tensor]], *tensors: Tensor
) -> Tensor:
    """function(*tensors), where the function is linear, and may read their values.

    Args:
        transposes: for each tensor, the differentiable map from the result's gradient to its own.
    """
    if is_plain(*tensors):
        return function(*tensors)
    return _Linear.apply(function, transposes, *tensors)


class _Linear(Function):
    @staticmethod
    def forward(function: Callable, transposes: Sequence, *tensors: Tensor) -> Tensor:
        return function(*tensors)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple, output: Tensor) -> None:
        ctx.function, ctx.transposes = inputs[:2]

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        wanted = zip(ctx.transposes, ctx.needs_input_grad[2:], strict=True)
        return None, None, *(transpose(grad) if needed else None for transpose, needed in wanted)

    @staticmethod
    def jvp(ctx: Any, *tangents: Tensor) -> Tensor:
        return linear(ctx.function, ctx.transposes, *tangents[2:])


def with_values(read: Callable[..., Value], *tensors: Tensor) -> Value:
    """read(*tensors), where their values can be read even under `torch.func.grad`."""
    if not is_transformed():
        return read(*tensors)
    results: list[Value] = []
    _Unwrapping.apply(lambda *plain: results.append(read(*plain)), *map(Tensor.detach, tensors))
    return results[0]


class _Unwrapping(Function):
    @staticmethod
    def forward(read: Callable, *tensors: Tensor) -> Tensor:
        read(*tensors)
        return torch.empty(0)

    @classmethod
    def vmap(cls, *_: Any) -> None:
        raise LCLRError(
            "vmap cannot map over a gold structure, samples, SparseMAP or a loss on structures; "
            "give them one larger batch instead"
        )
