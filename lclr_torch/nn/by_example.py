"""Arithmetic on flat tensors, example by example."""

import numpy as np
import torch
from torch import Tensor

from lclr_torch.nn.func_transforms import is_plain
from lclr_torch.nn.transfers import as_float64
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.support.interpreter import interpreted_at_first
from lclr_torch.support.jit import compiled


def example_numbers(spaces: SpaceBatch, device: torch.device | str = "cpu") -> Tensor:
    """(parts,) the example that each part belongs to."""
    return torch.from_numpy(np.repeat(np.arange(len(spaces)), np.diff(spaces.offsets))).to(device)


def scaled_by_example(flat: Tensor, factors: Tensor, spaces: SpaceBatch) -> Tensor:
    """(parts,) each part times its example's factor."""
    if flat.is_cpu and flat.dtype == torch.float64 and is_plain(flat, factors):
        # NumPy gets large arrays from the system several times faster than torch does.
        return torch.from_numpy(
            _scaled(as_float64(flat), as_float64(factors), spaces.offsets, np.empty(len(flat)))
        )
    if len(spaces.distinct) == 1:
        return (flat.reshape(len(spaces), spaces.distinct[0].n_parts) * factors[:, None]).flatten()
    return flat * factors[example_numbers(spaces, factors.device)]


def sum_by_example(flat: Tensor, spaces: SpaceBatch) -> Tensor:
    """From (parts, ...) to (batch, ...): the sum over each example's parts."""
    if len(spaces.distinct) == 1:
        return flat.unflatten(0, (len(spaces), spaces.distinct[0].n_parts)).sum(dim=1)
    examples = example_numbers(spaces, flat.device)  # first, since the compiler may break here
    return flat.new_zeros(len(spaces), *flat.shape[1:]).index_add(0, examples, flat)


@interpreted_at_first
@compiled
def _scaled(
    flat: np.ndarray, factors: np.ndarray, offsets: np.ndarray, out: np.ndarray
) -> np.ndarray:
    for example, factor in enumerate(factors):
        for part in range(np.uint64(offsets[example]), np.uint64(offsets[example + 1])):
            out[part] = factor * flat[part]
    return out
