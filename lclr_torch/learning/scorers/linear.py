"""The paper's scorer: a part s scores u · Φ_s(x)."""

from collections.abc import Mapping

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from lclr_torch.errors import LCLRError
from lclr_torch.learning.examples import Batch, Matrix, check_batch
from lclr_torch.learning.scorers.classes import for_classes
from lclr_torch.learning.scorers.sparse_product import BlockMatrix, SparseBlock
from lclr_torch.nn.checks import as_tensor, check_type
from lclr_torch.nn.func_transforms import uncompiled
from lclr_torch.nn.layout import Layout
from lclr_torch.nn.transfers import as_float64, like
from lclr_torch.spaces.batch import offsets_of
from lclr_torch.support.checks import whole_number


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
        check_type("blocks", blocks, Mapping, "a dict with the number of features of each block")
        check_type("tied", tied, Mapping | None, "a dict from block to block")
        global_features = whole_number("global_features", global_features, 0)
        class_axis = [] if classes is None else [whole_number("classes", classes, 1)]
        self.slices, start = {}, 0
        for block, width in blocks.items():
            width = whole_number(f"the number of features of {block!r}", width, 0)
            self.slices[block] = slice(start, start := start + width)
        self.tied = dict(tied or {})
        for owner in self.tied.values():
            check_type("each value of tied", owner, str, "the name of a block")
        if strays := [block for block in self.tied.values() if block not in blocks]:
            raise LCLRError(f"a block is tied to {strays[0]!r}, which has no weights")
        self.global_slice = slice(start, start + global_features)
        self.u = nn.Parameter(torch.zeros(start + global_features + 1, *class_axis))

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The parts' scores in flat order, and each example's offset."""
        check_batch(batch)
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
        check_batch(batch)
        Layout(h := as_tensor("the parts of h", h), batch.spaces, what="parts")  # checks its shape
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
        flat = BlockMatrix(blocks, batch.spaces.n_parts, len(u)).times(u)
        return flat + batch.flatten(dense) if dense else flat

    def extra_repr(self) -> str:
        return f"{len(self.u)} weights for {', '.join(self.slices)}"


def as_sparse(matrix: Matrix) -> sparse.csr_array:
    if isinstance(matrix, Tensor):
        return sparse.csr_array(as_float64(matrix))
    return matrix


def _check_width(what: str, expected: int, matrix: Matrix) -> None:
    if not (isinstance(matrix, Tensor) or sparse.issparse(matrix)) or matrix.ndim != 2:
        raise LCLRError(f"the {what} must be a 2-d tensor or sparse array, got {matrix!r:.60}")
    if matrix.shape[1] != expected:
        raise LCLRError(f"the scorer expects {expected} {what}, got {matrix.shape[1]}")
