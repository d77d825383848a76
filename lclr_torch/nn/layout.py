"""The two forms of scores, flat and padded by block. No other module tells them apart.

Inside the layer everything is flat, in float64 or bool, and on the CPU. A `Layout` checks the
caller's tensors on entry, and gives results their padding, dtype and device on exit.
"""

from collections.abc import Collection, Mapping, Sequence
from copy import copy
from functools import lru_cache, partial, reduce
from math import prod
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lclr_torch.errors import LCLRError
from lclr_torch.nn import padding
from lclr_torch.nn.by_example import scaled_by_example, sum_by_example
from lclr_torch.nn.checks import as_batch, as_tensor, check_ids, check_tensors
from lclr_torch.nn.func_transforms import linear, uncompiled, with_values
from lclr_torch.nn.transfers import as_arrays, as_float64, cast, on_cpu
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.spaces.space import Space

Scores = Tensor | Mapping[str, Tensor]
Spaces = Sequence[Space] | Space

_MAPPING = dict | Mapping  # the usual case first, since its test is much quicker


class OneSpace(SpaceBatch):
    """A batch for which the caller gave one space and not a list. Nothing in it is padded."""

    def __init__(self, space: Space, count: int) -> None:
        super().__init__([space], np.zeros(count, np.int64))


_one_space = lru_cache(maxsize=16)(OneSpace)  # so that a loop works its offsets out once


class Layout:
    """How some tensors hold the parts of a batch. It keeps none of them.

    Args:
        what: names the tensors, in the plural, if their shapes do not fit the spaces.

    Attributes:
        ids: what errors call the examples.
        shapes: of the blocks that were given. Flat scores have none.
    """

    def __init__(
        self, scores: Scores, spaces: SpaceBatch, ids: Sequence | None = None, what: str = "scores"
    ) -> None:
        tensors = tensors_of(scores)
        self.spaces, self.shapes = spaces, padded_shapes(scores, spaces.distinct)
        self.dtype, self.device = common_dtype(tensors), tensors[0].device
        self.ids = range(len(spaces)) if ids is None else ids
        if not self.shapes and tensors[0].shape != (spaces.n_parts,):
            raise LCLRError(
                f"expected flat {what} of shape ({spaces.n_parts},), got {tuple(tensors[0].shape)}"
                f"; padded {what} go in a dict, under the blocks' names {list(spaces.layouts)}"
            )
        for name, shape in self.shapes.items():
            _check_block(name, shape, spaces, what)
        check_ids(ids, spaces)

    @staticmethod
    @uncompiled
    def of(scores: Scores, spaces: Spaces, ids: Sequence | None = None) -> "Layout":
        """From the arguments of `ILPLayer.forward`, whatever a user has put in them."""
        check_tensors(tensors_of(scores))
        if isinstance(spaces, Space):
            return Layout(scores, _one_space(spaces, count_examples(scores, spaces)), ids)
        if not (batch := as_batch(spaces)).distinct:  # an empty batch has the blocks of its scores
            shapes = padded_shapes(scores, [Space({"scores": ()})])  # a bare tensor has no name
            blocks = {name: shape[1:] for name, shape in shapes.items()}
            batch = OneSpace(Space(blocks), 0)
        return Layout(scores, batch, ids)

    def repeated(self, times: int) -> "Layout":
        """Of that many copies of the batch, one after the other."""
        layout = copy(self)
        layout.spaces, layout.ids = self.spaces.repeated(times), list(self.ids) * times
        layout.shapes = {name: (times * size, *rest) for name, (size, *rest) in self.shapes.items()}
        return layout

    def flatten(self, scores: Scores) -> Tensor:
        """A differentiable copy, which later edits leave alone. A block left out is zero."""
        tensors = on_cpu(tensors_of(scores))
        if _is_flat(self.spaces, list(self.shapes.values())):
            return tensors[0].to(torch.float64, copy=True).flatten()
        return self._gather(tuple(self.shapes), *tensors)

    def values(self, scores: Scores) -> np.ndarray:
        """As `flatten`, but an array, which may be the caller's memory."""
        return with_values(partial(flat_array, self.spaces, self.shapes), *tensors_of(scores))

    def given_parts(self) -> np.ndarray:
        """bool (parts,): False in the blocks that were left out."""
        if len(self.shapes) in (0, len(self.spaces.layouts)):
            return np.ones(self.spaces.n_parts, bool)
        given = np.zeros(self.spaces.n_parts, bool)
        for name, shape in self.shapes.items():
            padding.gather(np.ones(shape, bool), self.spaces.layouts[name], given)
        return given

    def cast(self, tensor: Tensor) -> Tensor:
        """To the dtype and the device of the scores."""
        return cast(tensor, self.dtype, self.device)

    def shape_of(self, name: str) -> tuple[int, ...]:
        """A block has the padding that it was given with, or else the least."""
        return self.shapes.get(name) or self.spaces.padded_shape(name)

    @uncompiled
    def block(self, flat: Tensor, name: str) -> Tensor:
        """One block, padded with zeros, differentiable, and ready for `cast`."""
        if _is_flat(self.spaces, [shape := self.shape_of(name)]):
            return flat.reshape(shape).clone()

        def pad(flat: Tensor) -> Tensor:
            values = np.ascontiguousarray(flat.numpy(force=True))
            dtype = np.float64 if self.dtype == torch.float64 else np.float32
            block = np.zeros(shape, bool if values.dtype == bool else dtype)
            return torch.from_numpy(padding.scatter(values, self.spaces.layouts[name], block))

        return linear(pad, [partial(self._gather, (name,))], flat)

    def unflatten(self, flat: Tensor) -> list[Tensor]:
        """In the form of `tensors_of(scores)`, which the next two methods take."""
        if not self.shapes:
            return [self.cast(flat)]
        return [self.cast(self.block(flat, name)) for name in self.shapes]

    def scaled_by_example(self, tensors: list[Tensor], factors: Tensor) -> list[Tensor]:
        if not self.shapes:
            return [scaled_by_example(tensors[0], factors, self.spaces)]
        return [block * factors.reshape(-1, *[1] * (block.ndim - 1)) for block in tensors]

    def sum_by_example(self, tensors: list[Tensor]) -> Tensor:
        if not self.shapes:
            return sum_by_example(tensors[0], self.spaces)
        return reduce(torch.add, [block.unsqueeze(-1).flatten(1).sum(dim=1) for block in tensors])

    def _gather(self, names: Sequence[str], *blocks: Tensor) -> Tensor:
        def gather(*blocks: Tensor) -> Tensor:
            return torch.from_numpy(flat_array(self.spaces, names, *blocks))

        return linear(gather, [partial(self.block, name=name) for name in names], *blocks)


def flat_array(spaces: SpaceBatch, names: Collection[str], *tensors: Tensor) -> np.ndarray:
    """From a padded tensor for each name or, with no names, from a flat one."""
    if not names or _is_flat(spaces, [tensor.shape for tensor in tensors]):
        return as_float64(tensors[0]).ravel()
    flat = np.zeros(spaces.n_parts)
    for name, block in zip(names, as_arrays(tensors), strict=True):
        padding.gather(block, spaces.layouts[name], flat)
    return flat


def as_tensors(target: Any, what: str, dtype: torch.dtype) -> Scores:
    """In the same form, on the CPU. What is not floating-point yet gets `dtype`."""

    def converted(block: Any) -> Tensor:
        tensor = as_tensor(f"the {what}", block).cpu()
        return tensor if tensor.is_floating_point() else tensor.to(dtype)

    if isinstance(target, _MAPPING):
        return {name: converted(block) for name, block in target.items()}
    return converted(target)


def tensors_of(scores: Scores) -> list[Tensor]:
    return list(scores.values()) if isinstance(scores, _MAPPING) else [scores]


def padded_shapes(scores: Scores, spaces: Sequence[Space] = ()) -> dict[str, tuple[int, ...]]:
    """A bare tensor of several axes is the spaces' block, if they have just one."""
    if not isinstance(scores, Tensor):
        return {name: tuple(block.shape) for name, block in scores.items()}
    if scores.ndim < 2:
        return {}
    names = list({name: None for space in spaces for name in getattr(space, "blocks", ())})
    return {names[0]: tuple(scores.shape)} if len(names) == 1 else {}


def common_dtype(tensors: Sequence[Tensor]) -> torch.dtype:
    return reduce(torch.promote_types, [tensor.dtype for tensor in tensors])


def count_examples(scores: Scores, space: Space) -> int:
    """Of a batch in which all have this space."""
    if isinstance(scores, Tensor) and scores.ndim < 2:
        return scores.numel() // max(space.n_parts, 1)
    first = tensors_of(scores)[0]
    return first.shape[0] if first.ndim else 1


def _is_flat(spaces: SpaceBatch, shapes: Sequence[Sequence[int]]) -> bool:
    """Whether blocks of these shapes are in flat order already, as one without padding is."""
    return not shapes or (len(spaces.layouts) == 1 and prod(shapes[0]) == spaces.n_parts)


def _check_block(name: str, shape: tuple[int, ...], batch: SpaceBatch, what: str) -> None:
    if name not in batch.layouts:
        raise LCLRError(f"no space has a block {name!r}; they have {list(batch.layouts)}")
    needed = batch.padded_shape(name)
    if shape != needed and (reason := _why_no_padding(shape, needed, batch, name)):
        raise LCLRError(f"the {what} of {name!r} need the shape {needed}, got {shape}: {reason}")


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
