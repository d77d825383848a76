"""SparseMAP: a differentiable mixture of a few structures, for any space."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from lclr_torch.nn.by_example import sum_by_example
from lclr_torch.nn.checks import whole_number
from lclr_torch.nn.flattening import flattened, result_like
from lclr_torch.nn.func_transforms import Function, each_mapped, uncompiled, with_values
from lclr_torch.nn.layer import ILPLayer, layer_or_default
from lclr_torch.nn.scores import Scores, padded_shapes, spaces_for
from lclr_torch.nn.solution import Mixture, Solution
from lclr_torch.nn.transfers import as_float64, like
from lclr_torch.solvers.active_set import Face, nearest
from lclr_torch.solvers.outcome import Argmax
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.spaces.space import Space


class SparseMAP(nn.Module):
    """max of scores · h − ½‖h‖² over the convex hull of each example's space, and that h.

    Niculae, Martins, Blondel and Cardie, "SparseMAP: Differentiable Sparse Structured Inference",
    ICML 2018. It needs only the argmax, once for each step. The value and h both have exact
    gradients. Larger scores give a sparser h, and in the limit the argmax.

    Args:
        layer: by default `ILPLayer()`.
        max_steps: `Solution.optimal` is False for an example that needs more.
    """

    def __init__(self, layer: ILPLayer | None = None, *, max_steps: int = 1000) -> None:
        super().__init__()
        self.layer: ILPLayer = layer_or_default(layer)
        self.max_steps: int = whole_number("max_steps", max_steps, 1)

    @uncompiled
    def forward(
        self, scores: Scores, spaces: Sequence[Space] | Space, *, ids: Sequence | None = None
    ) -> Solution:
        """The arguments are those of `ILPLayer`. ‖h‖² also covers the blocks that are left out."""
        batch, result = spaces_for(scores, spaces, ids), result_like(scores)
        names = range(len(batch)) if ids is None else ids

        def solve(some: SpaceBatch, residuals: np.ndarray, examples: list[int]) -> Argmax:
            return self.layer._solve(some, residuals, [names[k] for k in examples])

        flat = flattened(scores, batch)
        faces, optimal, found = nearest(batch, with_values(as_float64, flat), solve, self.max_steps)
        fixed = torch.from_numpy(np.concatenate([np.zeros(0), *(face.h for face in faces)]))
        used = flat.where(fixed > 0, 0)
        shift = used - used.detach()  # zero, with the scores' gradient
        h = fixed + _Projection.apply(faces, batch, shift)
        # The value is quadratic on the face, so this has its first and its second derivative.
        terms = (used.detach() - fixed / 2) * fixed + (fixed + h) / 2 * shift
        value = sum_by_example(terms, batch).where(torch.from_numpy(found), -torch.inf)
        mixture = Mixture(h, batch, padded_shapes(scores))
        return Solution(like(value, result), torch.from_numpy(optimal).to(result.device), mixture)


class _Projection(Function):
    """Onto each example's face. It is linear and symmetric, and so its own backward pass."""

    @staticmethod
    def forward(faces: list[Face], spaces: SpaceBatch, direction: Tensor) -> Tensor:
        projected = map(Face.project, faces, spaces.split(as_float64(direction)))
        return torch.from_numpy(np.concatenate([np.zeros(0), *projected]))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple, output: Tensor) -> None:
        ctx.faces, ctx.spaces, _ = inputs

    @staticmethod
    def vmap(info: Any, axes: tuple, *arguments: Any) -> tuple[Tensor, int]:
        return each_mapped(_Projection, info, axes, *arguments)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[None, None, Tensor]:
        return None, None, _Projection.apply(ctx.faces, ctx.spaces, grad)

    @staticmethod
    def jvp(ctx: Any, *tangents: Tensor) -> Tensor:
        return _Projection.apply(ctx.faces, ctx.spaces, tangents[-1])
