"""Names that the framework still imports. They go once it uses `Layout`."""

from typing import Any

import torch

from lclr_torch.nn.layout import Layout, Scores, common_dtype, tensors_of


def flattened(scores: Scores, spaces: Any) -> torch.Tensor:
    return Layout.of(scores, spaces).flatten(scores)


def result_like(scores: Scores) -> torch.Tensor:
    tensors = tensors_of(scores)
    return torch.empty(0, dtype=common_dtype(tensors), device=tensors[0].device)
