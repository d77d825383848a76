"""Between tensors on any device and arrays on the CPU.

Apple's MPS has no float64, and a move that also casts to or from it fails or gives zeros. So the
casts here happen on the CPU.
"""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

_WITHOUT_FLOAT64 = {"mps"}


def as_float64(tensor: Tensor) -> np.ndarray:
    if not tensor.is_cpu or tensor.dtype != torch.float64:
        tensor = tensor.detach().cpu().double()
    return np.ascontiguousarray(tensor.numpy(force=True))


def on_cpu(tensors: Sequence[Tensor]) -> list[Tensor]:
    """In float32 or float64, with at most one transfer from their device."""
    if not all(tensor.is_cpu for tensor in tensors):
        joined = torch.cat([tensor.reshape(-1) for tensor in tensors]).cpu()
        pieces = joined.split([tensor.numel() for tensor in tensors])
        tensors = [piece.view(tensor.shape) for piece, tensor in zip(pieces, tensors, strict=True)]
    return [tensor if tensor.dtype.itemsize >= 4 else tensor.float() for tensor in tensors]


def as_arrays(tensors: Sequence[Tensor]) -> list[np.ndarray]:
    return [tensor.numpy(force=True) for tensor in on_cpu(tensors)]


def cast(tensor: Tensor, dtype: torch.dtype, device: torch.device) -> Tensor:
    """As `tensor.to(device, dtype)`, which takes microseconds even when it does nothing."""
    if tensor.device == device:
        return tensor if tensor.dtype == dtype else tensor.type(dtype)
    if device.type == "cpu" or tensor.dtype == torch.bool:  # bits are the least to transfer
        return tensor.to(device).type(dtype)
    return tensor.type(dtype).to(device)


def kept_in_range(value: Tensor, dtype: torch.dtype, slack: Tensor) -> Tensor:
    """`value`, but at the edge of `dtype` where it lies beyond by at most `slack`.

    So what a method adds to a score of `finfo.min`, such as noise, does not make it infinite.
    """
    excess = (value.detach().abs() - torch.finfo(dtype).max).clamp(min=0)
    return value - value.detach().sign() * excess.where(excess <= slack, 0)


def like(tensor: Tensor, other: Tensor) -> Tensor:
    """`tensor` with the dtype and the device of `other`."""
    return cast(tensor, other.dtype, other.device)


def moved(tensor: Tensor, device: Any, *, non_blocking: bool = False) -> Tensor:
    """`tensor` on `device`, in float32 if it is in float64 and the device has none."""
    if tensor.dtype == torch.float64 and str(device).partition(":")[0] in _WITHOUT_FLOAT64:
        tensor = tensor.float()
    return tensor.to(device, non_blocking=non_blocking)


def map_tensors(value: Any, change: Callable[[Tensor], Tensor]) -> Any:
    """`value` with each tensor changed, at any depth of lists, tuples, dicts and dataclasses.

    What holds no tensor that changes is returned as it is.
    """
    if isinstance(value, Tensor):
        return change(value)
    if isinstance(value, list | tuple):
        items: dict[Any, Any] = dict(enumerate(value))
    elif isinstance(value, Mapping):
        items = dict(value)
    elif is_dataclass(value) and not isinstance(value, type):
        items = {field.name: getattr(value, field.name) for field in fields(value)}
    else:
        return value
    changed = {key: map_tensors(item, change) for key, item in items.items()}
    if all(changed[key] is item for key, item in items.items()):
        return value
    return _like_container(value, changed)


def _like_container(container: Any, items: dict[Any, Any]) -> Any:
    if isinstance(container, list | tuple):
        return getattr(container, "_make", type(container))(items.values())
    if not is_dataclass(container) and not hasattr(container, "update"):
        return items
    made: Any = copy(container)
    for key, item in items.items():
        if isinstance(made, Mapping):
            made.update({key: item})  # type: ignore[attr-defined]
        else:
            object.__setattr__(made, key, item)  # it may be frozen
    return made
