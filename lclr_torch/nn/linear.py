"""The paper's scorer: a part s scores u · Φ_s(x)."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from lclr_torch.errors import LCLRError
from lclr_torch.nn.classes import for_classes
from lclr_torch.nn.examples import Batch, Matrix
from lclr_torch.nn.transfers import as_arrays, as_float64, like
from lclr_torch.spaces.batch import offsets_of
from lclr_torch.transforms import uncompiled


class LinearScorer(nn.Module):
    """Scores parts by their features, and the input as a whole by its global features and a bias.

    Args:
        blocks: the number of features of each block that is scored.
        global_features: the number of global features.
        tied: blocks that have no weights of their own, each with the block whose weights it uses.
        classes: if given, u and the scores gain a last axis with an entry for each class.

    Attributes:
        u: every weight, zero at first: each block's, the global features', and last the bias.
        slices: where each block's weights lie in u.
    """

    def __init__(
        self,
        blocks: Mapping[str, int],
        *,
        global_features: int = 0,
        tied: Mapping[str, str] | None = None,
        classes: int | None = None,
    ) -> None:
        super().__init__()
        self.slices, start = {}, 0
        for block, width in blocks.items():
            self.slices[block] = slice(start, start := start + width)
        self.tied = dict(tied or {})
        if strays := [block for block in self.tied.values() if block not in blocks]:
            raise LCLRError(f"a block is tied to {strays[0]!r}, which has no weights")
        self.global_slice = slice(start, start + global_features)
        self.u = nn.Parameter(torch.zeros(start + global_features + 1, *filter(None, [classes])))

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The parts' scores in flat order, and each example's offset."""
        scores = {
            block: _product(matrix, self._weights(block, matrix))
            for block, matrix in batch.features.items()
        }
        weights = self.u[self.global_slice]
        _check_width("global features", len(weights), batch.global_features)
        offsets = (for_classes(batch.global_features, self.u) * weights).sum(dim=1) + self.u[-1]
        if scores:
            flat = like(batch.flatten(scores), self.u)
        else:
            flat = self.u.new_zeros(batch.spaces.n_parts, *self.u.shape[1:])
        if batch.fixed_scores is not None:
            flat = flat + for_classes(batch.fixed_scores, flat)
        return flat, offsets

    def structure_features(self, batch: Batch, h: Tensor) -> sparse.csr_array:
        """Φ(x, h) of each example, (batch, len(u)), for a flat h.

        Φ(x, h) · u is f(x), but for the batch's fixed scores.
        """
        chosen, scale = h.numpy(force=True), 1 / batch.size.numpy(force=True)
        widths = {block: span.stop - span.start for block, span in self.slices.items()}
        phi = {block: sparse.csr_array((len(batch), width)) for block, width in widths.items()}
        for block, matrix in batch.features.items():
            rows = np.flatnonzero(chosen[batch.slots[block]])
            starts = offsets_of(batch.spaces.layouts[block].sizes)
            example = np.searchsorted(starts, rows, side="right") - 1
            sums = sparse.csr_array((scale[example], (example, rows)), (len(batch), starts[-1]))
            phi[self.owner(block)] += sums @ as_sparse(matrix)
        whole = as_sparse(batch.global_features), sparse.csr_array(np.ones((len(batch), 1)))
        return sparse.hstack([*phi.values(), *whole], format="csr")

    def owner(self, block: str) -> str:
        """The block whose weights score this one."""
        owner = self.tied.get(block, block)
        if owner not in self.slices:
            raise LCLRError(f"the scorer has weights for {list(self.slices)}, not for {block!r}")
        return owner

    def _weights(self, block: str, matrix: Matrix) -> Tensor:
        weights = self.u[self.slices[self.owner(block)]]
        _check_width(f"features for {block!r}", len(weights), matrix)
        return weights

    def extra_repr(self) -> str:
        return f"{len(self.u)} weights for {', '.join(self.slices)}"


def as_sparse(matrix: Matrix) -> sparse.csr_array:
    if isinstance(matrix, Tensor):
        return sparse.csr_array(as_float64(matrix))
    return matrix


def _check_width(what: str, expected: int, matrix: Matrix) -> None:
    if matrix.shape[1] != expected:
        raise LCLRError(f"the scorer expects {expected} {what}, got {matrix.shape[1]}")


@uncompiled
def _product(matrix: Matrix, weights: Tensor) -> Tensor:
    if isinstance(matrix, Tensor):
        return (like(matrix, weights) @ weights).to(weights.dtype)
    return _SparseProduct.apply(matrix, weights)


class _SparseProduct(torch.autograd.Function):
    """matrix @ vector in SciPy, which multiplies by the transpose without building it."""

    @staticmethod
    def forward(matrix: sparse.sparray, vector: Tensor) -> Tensor:
        return like(torch.from_numpy(matrix @ as_arrays([vector])[0]), vector)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple, output: Tensor) -> None:
        ctx.matrix = inputs[0]

    @staticmethod
    def vmap(info: Any, axes: tuple, matrix: sparse.sparray, vector: Tensor) -> tuple[Tensor, int]:
        vectors = vector.movedim(axes[1], -1)
        columns = _SparseProduct.apply(matrix, vectors.flatten(1))
        return columns.unflatten(1, vectors.shape[1:]), vectors.ndim - 1

    @staticmethod
    def jvp(ctx: Any, _: None, tangent: Tensor) -> Tensor:
        return _SparseProduct.apply(ctx.matrix, tangent)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor]:
        return None, _SparseProduct.apply(ctx.matrix.T, grad)
