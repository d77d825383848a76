"""Arithmetic on flat tensors, example by example."""

import numpy as np
import torch
from torch import Tensor

from lclr_torch.spaces.batch import SpaceBatch


def example_numbers(spaces: SpaceBatch, device: torch.device) -> Tensor:
    """(parts,) the example that each part belongs to."""
    return torch.from_numpy(np.repeat(np.arange(len(spaces)), np.diff(spaces.offsets))).to(device)


def scaled_by_example(flat: Tensor, factors: Tensor, spaces: SpaceBatch) -> Tensor:
    """(parts,) each part times its example's factor."""
    if len(spaces.distinct) == 1:
        return (flat.reshape(len(spaces), spaces.distinct[0].n_parts) * factors[:, None]).flatten()
    return flat * factors[example_numbers(spaces, factors.device)]


def sum_by_example(flat: Tensor, spaces: SpaceBatch) -> Tensor:
    """(batch,) the sum over each example's parts."""
    if len(spaces.distinct) == 1:
        return flat.reshape(len(spaces), spaces.distinct[0].n_parts).sum(dim=1)
    return flat.new_zeros(len(spaces)).index_add(0, example_numbers(spaces, flat.device), flat)
