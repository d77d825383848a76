"""The paper's scorer: a part s scores u · Φ_s(x)."""

from collections.abc import Mapping

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from lclr_torch.errors import LCLRError
from lclr_torch.nn.classes import for_classes
from lclr_torch.nn.examples import Batch, Matrix
from lclr_torch.nn.sparse_product import BlockMatrix, SparseBlock, sparse_product
from lclr_torch.nn.transfers import as_float64, like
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
        weights = self.u[self.global_slice]
        _check_width("global features", len(weights), batch.global_features)
        offsets = (for_classes(batch.global_features, self.u) * weights).sum(dim=1) + self.u[-1]
        flat = self._learnt_scores(batch)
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

    @uncompiled
    def _learnt_scores(self, batch: Batch) -> Tensor:
        u, dense, blocks = self.u, {}, []
        for block, matrix in batch.features.items():
            span, parts = self.slices[self.owner(block)], batch.slots[block]
            _check_width(f"features for {block!r}", span.stop - span.start, matrix)
            if matrix.shape[0] != len(parts):
                raise LCLRError(
                    f"{block!r} has {len(parts)} parts, and features for {matrix.shape[0]}"
                )
            if isinstance(matrix, Tensor):
                dense[block] = (like(matrix, u) @ u[span]).to(u.dtype)
            else:
                blocks.append(SparseBlock(matrix.tocsr(), parts, span))
        if dense and not blocks:
            return batch.flatten(dense)
        flat = sparse_product(BlockMatrix(blocks, batch.spaces.n_parts, len(u)), u)
        return flat + batch.flatten(dense) if dense else flat

    def extra_repr(self) -> str:
        return f"{len(self.u)} weights for {', '.join(self.slices)}"


def as_sparse(matrix: Matrix) -> sparse.csr_array:
    if isinstance(matrix, Tensor):
        return sparse.csr_array(as_float64(matrix))
    return matrix


def _check_width(what: str, expected: int, matrix: Matrix) -> None:
    if matrix.shape[1] != expected:
        raise LCLRError(f"the scorer expects {expected} {what}, got {matrix.shape[1]}")
