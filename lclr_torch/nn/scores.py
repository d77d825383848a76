"""The two forms of scores, flat and padded by block, and whether they fit their spaces."""

from collections.abc import Mapping, Sequence

import numpy as np
from torch import Tensor

from lclr_torch.errors import LCLRError
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.spaces.space import Space

Scores = Tensor | Mapping[str, Tensor]


def spaces_for(scores: Scores, spaces: Sequence[Space] | Space) -> SpaceBatch:
    """A space for each example, once it is clear that the scores fit them."""
    batch = SpaceBatch.of(listed_spaces(scores, spaces))
    if not batch.distinct:  # an empty batch still has blocks: its space's, or else its scores'
        blocks = {name: shape[1:] for name, shape in padded_shapes(scores).items()}
        batch = SpaceBatch([spaces if isinstance(spaces, Space) else Space(blocks)], np.arange(0))
    check_shapes(scores, batch)
    return batch


def listed_spaces(scores: Scores, spaces: Sequence[Space] | Space) -> Sequence[Space]:
    """Repeats a space that is given for all examples."""
    tensors = tensors_of(scores)
    if not tensors:
        raise LCLRError("scores must hold at least one block")
    for tensor in tensors:
        if not isinstance(tensor, Tensor) or not tensor.is_floating_point():
            got = tensor.dtype if isinstance(tensor, Tensor) else type(tensor).__name__
            raise LCLRError(f"scores must be floating-point tensors, got {got}")
    if not isinstance(spaces, Space):
        return spaces
    if isinstance(scores, Tensor):
        return [spaces] * (scores.numel() // max(spaces.n_parts, 1))
    return [spaces] * (tensors[0].shape[0] if tensors[0].ndim else 1)


def tensors_of(scores: Scores) -> list[Tensor]:
    return list(scores.values()) if isinstance(scores, Mapping) else [scores]


def padded_shapes(scores: Scores) -> dict[str, tuple[int, ...]]:
    """The shape of each block's scores. Flat scores have none."""
    return {} if isinstance(scores, Tensor) else {k: tuple(v.shape) for k, v in scores.items()}


def check_shapes(scores: Scores, batch: SpaceBatch, what: str = "scores") -> None:
    if isinstance(scores, Tensor) and scores.shape != (batch.n_parts,):
        raise LCLRError(
            f"expected flat {what} of shape ({batch.n_parts},), got {tuple(scores.shape)}; "
            f"padded {what} go in a dict, under the blocks' names {list(batch.layouts)}"
        )
    for name, shape in padded_shapes(scores).items():
        if name not in batch.layouts:
            raise LCLRError(f"no space has a block {name!r}; they have {list(batch.layouts)}")
        needed = batch.padded_shape(name)
        if shape == needed:
            continue
        too_small = [size < least for size, least in zip(shape, needed, strict=False)]
        if len(shape) != len(needed) or any(too_small) or shape[0] != len(batch):
            raise LCLRError(
                f"the {what} of {name!r} need the shape {needed}, batch first and with any "
                f"further padding, got {shape}"
            )
