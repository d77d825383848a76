"""Between tensors on any device and arrays on the CPU.

Apple's MPS has no float64, and a move that also casts to or from it fails or gives zeros. So the
casts here happen on the CPU.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

_WITHOUT_FLOAT64 = {"mps"}


def as_float64(tensor: Tensor) -> np.ndarray:
    return np.ascontiguousarray(tensor.detach().cpu().double().numpy(force=True))


def as_arrays(tensors: Sequence[Tensor]) -> list[np.ndarray]:
    """In float32 or float64, with at most one transfer from their device."""
    if not all(tensor.is_cpu for tensor in tensors):
        joined = torch.cat([tensor.detach().reshape(-1) for tensor in tensors]).cpu()
        pieces = joined.split([tensor.numel() for tensor in tensors])
        tensors = [piece.view(tensor.shape) for piece, tensor in zip(pieces, tensors, strict=True)]
    return [(t if t.dtype.itemsize >= 4 else t.detach().float()).numpy(force=True) for t in tensors]


def like(tensor: Tensor, other: Tensor) -> Tensor:
    """`tensor` with the dtype and the device of `other`."""
    if other.is_cpu:
        return tensor.cpu().to(other.dtype)
    return tensor.to(other.dtype).to(other.device)


def moved(tensor: Tensor, device: Any, *, non_blocking: bool = False) -> Tensor:
    """`tensor` on `device`, in float32 if it is in float64 and the device has none."""
    if tensor.dtype == torch.float64 and str(device).partition(":")[0] in _WITHOUT_FLOAT64:
        tensor = tensor.float()
    return tensor.to(device, non_blocking=non_blocking)
