"""Checks of what users pass in. Each raises `LCLRError`, and names the argument."""

from collections.abc import Callable, Sequence
from math import inf
from numbers import Real
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from lclr_torch.errors import LCLRError
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.spaces.space import Space

Value = TypeVar("Value")


def check_type(name: str, value: Any, kind: Any, expected: str) -> None:
    if not isinstance(value, kind):
        raise LCLRError(f"{name} must be {expected}, got {type(value).__name__}")


def converted(name: str, value: Any, convert: Callable[[Any], Value], expected: str) -> Value:
    """For a value whose test is whether a library can convert it."""
    try:
        return convert(value)
    except (TypeError, ValueError, RuntimeError) as error:
        raise LCLRError(f"{name} must be {expected}, got {value!r:.60}") from error


def as_tensor(name: str, value: Any) -> Tensor:
    """A dense tensor as it is, or a dense copy of anything else that holds real numbers."""
    if not isinstance(value, Tensor):
        value = converted(name, value, _copied, "tensors or arrays of numbers")
    if value.is_complex():
        raise LCLRError(f"{name} must be real numbers, got {value.dtype}")
    return value if value.layout == torch.strided else value.to_dense()


def is_number(value: Any) -> bool:
    """An array or a tensor of one number counts too. A tensor may have a gradient."""
    if isinstance(value, int | float):  # the usual case, and a quicker test than that for `Real`
        return True
    if isinstance(value, Tensor):
        return value.numel() == 1 and not value.is_complex()
    if isinstance(value, np.ndarray | np.generic):
        return value.size == 1 and value.dtype.kind in "biuf"
    return isinstance(value, Real)


def at_least_zero(name: str, value: Any) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) < inf:
        raise LCLRError(f"{name} must be a finite number from 0, got {value!r:.60}")
    return float(value)


def check_flag(name: str, value: Any) -> None:
    if value is not None and not is_number(value):
        raise LCLRError(f"{name} must be True or False, got {value!r:.60}")


def check_positive(name: str, value: Any) -> None:
    if not is_number(value) or not 0 < value < inf:
        raise LCLRError(f"{name} must be positive, finite and one number, got {value!r:.60}")


def check_tensors(scores: Sequence[Any]) -> None:
    if torch.jit.is_tracing():
        raise LCLRError(
            "torch.jit.trace cannot record an ILPLayer, whose solver is no part of TorchScript; "
            "use torch.compile"
        )
    if not scores:
        raise LCLRError("scores must hold at least one block")
    for tensor in scores:
        if not isinstance(tensor, Tensor) or not tensor.is_floating_point():
            got = tensor.dtype if isinstance(tensor, Tensor) else type(tensor).__name__
            raise LCLRError(f"scores must be floating-point tensors, got {got}")
        if tensor.is_sparse or tensor.is_nested:
            raise LCLRError("scores must be dense tensors, and not sparse or nested ones")


def as_batch(spaces: Sequence[Space]) -> SpaceBatch:
    try:
        return SpaceBatch.of(spaces)
    except TypeError as error:
        raise LCLRError(f"expected a Space for each example, got {spaces!r:.60}") from error


def check_ids(ids: Sequence | None, batch: SpaceBatch) -> None:
    if ids is None:
        return
    is_listed = isinstance(ids, Sequence) or getattr(ids, "ndim", None) == 1
    if not is_listed or len(ids) != len(batch):
        raise LCLRError(f"ids must list a name for each of {len(batch)} examples, got {ids!r:.60}")


def _copied(values: Any) -> Tensor:
    return torch.from_numpy(np.array(values))
