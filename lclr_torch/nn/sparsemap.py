"""SparseMAP: a differentiable mixture of a few structures, for any space."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from lclr_torch.nn.by_example import sum_by_example
from lclr_torch.nn.func_transforms import linear, uncompiled, with_values
from lclr_torch.nn.known_gradient import with_gradient
from lclr_torch.nn.layer import ILPLayer, layer_or_default
from lclr_torch.nn.layout import Layout, Scores, Spaces
from lclr_torch.nn.solution import Solution
from lclr_torch.nn.transfers import as_float64, kept_in_range
from lclr_torch.solvers.active_set import Projection
from lclr_torch.solvers.outcome import Argmax
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.support.checks import whole_number


class SparseMAP(nn.Module):
    """max of scores · h − ½‖h‖² over the convex hull of each example's space, and that h.

    Niculae, Martins, Blondel and Cardie, "SparseMAP: Differentiable Sparse Structured Inference",
    ICML 2018. It needs only the argmax, once for each step. The value and h both have exact
    gradients. Larger scores give a sparser h, and in the limit the argmax.

    Args:
        layer: by default `ILPLayer()`.
        max_steps: `Solution.optimal` is False for an example that needs more. The gradient of h
            may take as many again, and warns if it needs more.
    """

    def __init__(self, layer: ILPLayer | None = None, *, max_steps: int = 1000) -> None:
        super().__init__()
        self.layer: ILPLayer = layer_or_default(layer)
        self.max_steps: int = whole_number("max_steps", max_steps, 1)

    @uncompiled
    def forward(self, scores: Scores, spaces: Spaces, *, ids: Sequence | None = None) -> Solution:
        """The arguments are those of `ILPLayer`. ‖h‖² also covers the blocks that are left out."""
        layout = Layout.of(scores, spaces, ids)
        layout.spaces.check_boolean("SparseMAP")
        batch, flat = layout.spaces, layout.flatten(scores)

        def solve(some: SpaceBatch, residuals: np.ndarray, examples: list[int]) -> Argmax:
            return self.layer.solve(some, residuals, [layout.ids[k] for k in examples])

        nearest = Projection(batch, with_values(as_float64, flat), solve, self.max_steps)
        fixed, found = torch.from_numpy(nearest.h), torch.from_numpy(nearest.found)
        used = flat.where(fixed > 0, 0)
        h = fixed + _derivative(nearest, used - used.detach())
        totals = sum_by_example((used.detach() - fixed / 2) * fixed, batch)
        totals = kept_in_range(totals, layout.dtype, torch.from_numpy(np.diff(batch.offsets)) / 2)
        value = with_gradient(totals.where(found, -torch.inf), h, scores, layout)
        return Solution(value, torch.tensor(nearest.optimal).to(layout.device), h, layout)


def _derivative(nearest: Projection, direction: Tensor) -> Tensor:
    """The Jacobian of h is symmetric, and so is its own transpose."""

    def derivative(direction: Tensor) -> Tensor:
        return torch.from_numpy(nearest.derivative(as_float64(direction)))

    return linear(derivative, [partial(_derivative, nearest)], direction)
