"""The two forms of scores, flat and padded by block, and whether they fit their spaces."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np
from torch import Tensor

from lclr_torch.errors import LCLRError
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.spaces.space import Space

Scores = Tensor | Mapping[str, Tensor]


class OneSpace(SpaceBatch):
    """A batch for which the caller gave one space and not a list. Nothing in it is padded."""

    def __init__(self, space: Space, count: int) -> None:
        super().__init__([space], np.zeros(count, np.int64))


_one_space = lru_cache(maxsize=16)(OneSpace)  # so that a loop works its layout out once


def spaces_for(
    scores: Scores, spaces: Sequence[Space] | Space, ids: Sequence | None = None
) -> SpaceBatch:
    """A space for each example, once it is clear that the scores and the ids fit them."""
    check_tensors(scores)
    if isinstance(spaces, Space):
        batch: SpaceBatch = _one_space(spaces, count_examples(scores, spaces))
    elif not (batch := as_batch(spaces)).distinct:  # an empty batch has the blocks of its scores
        blocks = {name: shape[1:] for name, shape in padded_shapes(scores).items()}
        batch = OneSpace(Space(blocks), 0)
    check_shapes(scores, batch)
    check_ids(ids, batch)
    return batch


def as_batch(spaces: Sequence[Space]) -> SpaceBatch:
    try:
        return SpaceBatch.of(spaces)
    except TypeError as error:
        raise LCLRError(f"expected a Space for each example, got {spaces!r:.60}") from error


def count_examples(scores: Scores, space: Space) -> int:
    """Of a batch in which all have this space."""
    if isinstance(scores, Tensor):
        return scores.numel() // max(space.n_parts, 1)
    first = tensors_of(scores)[0]
    return first.shape[0] if first.ndim else 1


def tensors_of(scores: Scores) -> list[Tensor]:
    return list(scores.values()) if isinstance(scores, Mapping) else [scores]


def padded_shapes(scores: Scores) -> dict[str, tuple[int, ...]]:
    """The shape of each block's scores. Flat scores have none."""
    return {} if isinstance(scores, Tensor) else {k: tuple(v.shape) for k, v in scores.items()}


def check_tensors(scores: Scores) -> None:
    tensors = tensors_of(scores)
    if not tensors:
        raise LCLRError("scores must hold at least one block")
    for tensor in tensors:
        if not isinstance(tensor, Tensor) or not tensor.is_floating_point():
            got = tensor.dtype if isinstance(tensor, Tensor) else type(tensor).__name__
            raise LCLRError(f"scores must be floating-point tensors, got {got}")
        if tensor.is_sparse or tensor.is_nested:
            raise LCLRError("scores must be dense tensors, and not sparse or nested ones")


def check_ids(ids: Sequence | None, batch: SpaceBatch) -> None:
    if ids is None:
        return
    is_listed = isinstance(ids, Sequence) or getattr(ids, "ndim", None) == 1
    if not is_listed or len(ids) != len(batch):
        raise LCLRError(f"ids must list a name for each of {len(batch)} examples, got {ids!r:.60}")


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
        if shape != needed and (reason := _why_no_padding(shape, needed, batch, name)):
            raise LCLRError(
                f"the {what} of {name!r} need the shape {needed}, got {shape}: {reason}"
            )


def _why_no_padding(
    shape: tuple[int, ...], needed: tuple[int, ...], batch: SpaceBatch, block: str
) -> str:
    """Empty if `shape` is `needed` with more padding."""
    is_too_small = any(size < least for size, least in zip(shape, needed, strict=False))
    if len(shape) != len(needed) or is_too_small or shape[0] != len(batch):
        return "the batch axis comes first, and the others must hold every example"
    if isinstance(batch, OneSpace):
        return "one space for all examples takes no padding, though a list of spaces does"
    for letters in {space.length_axes(block) for space in batch.distinct if block in space.blocks}:
        for axis, letter in enumerate(letters, 1):
            if letter == "." and shape[axis] != needed[axis]:
                return f"only lengths may be padded, and axis {axis} is not one"
            if letter != "." and shape[axis] != shape[first := letters.index(letter) + 1]:
                return f"axes {first} and {axis} are one length, so they must be padded alike"
    return ""
