"""Between padded blocks and flat order, differentiably. Flat tensors are float64 on the CPU."""

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lclr_torch.nn import padding
from lclr_torch.nn.func_transforms import Function, each_mapped, is_plain, with_values
from lclr_torch.nn.scores import Scores, padded_shapes, tensors_of
from lclr_torch.nn.transfers import as_arrays, as_float64, like, on_cpu
from lclr_torch.spaces.batch import SpaceBatch


def flattened(scores: Scores, spaces: SpaceBatch) -> Tensor:
    """A copy, which later edits of the scores leave alone. A block that is left out is zero."""
    tensors = on_cpu(tensors_of(scores))
    if isinstance(scores, Tensor):
        return tensors[0].to(torch.float64, copy=True)
    return _Gather.apply(spaces, tuple(padded_shapes(scores)), *tensors)


def flat_array(spaces: SpaceBatch, names: Sequence[str], tensors: Sequence[Tensor]) -> np.ndarray:
    """The values of `flattened`, from a tensor for each name, or with no names from a flat one."""
    if not names:
        return as_float64(tensors[0])
    flat = np.zeros(spaces.n_parts)
    for name, block in zip(names, as_arrays(tensors), strict=True):
        padding.gather(block, spaces.layouts[name], flat)
    return flat


def values_of(scores: Scores, spaces: SpaceBatch) -> np.ndarray:
    names = () if isinstance(scores, Tensor) else tuple(scores)
    return with_values(lambda *tensors: flat_array(spaces, names, tensors), *tensors_of(scores))


def padded(
    flat: Tensor, spaces: SpaceBatch, name: str, shape: Sequence[int] | None, result: Tensor
) -> Tensor:
    """One block, with the dtype and device of `result`. By default it has the least padding."""
    dtype = torch.promote_types(result.dtype, torch.float32)
    return like(
        _Pad.apply(spaces, name, tuple(shape or spaces.padded_shape(name)), dtype, flat), result
    )


def padded_blocks(
    flat: Tensor, spaces: SpaceBatch, shapes: Mapping[str, Sequence[int]], result: Tensor
) -> dict[str, Tensor]:
    """Every block, as `padded` gives it."""
    return {name: padded(flat, spaces, name, shapes.get(name), result) for name in spaces.layouts}


def result_like(scores: Scores) -> Tensor:
    """An empty tensor with the dtype and the device that results should have."""
    tensors = tensors_of(scores)
    return torch.empty(0, dtype=common_dtype(tensors), device=tensors[0].device)


def common_dtype(tensors: Sequence[Tensor]) -> torch.dtype:
    return reduce(torch.promote_types, [block.dtype for block in tensors])


def given_parts(scores: Scores, spaces: SpaceBatch) -> np.ndarray:
    """bool (parts,): whether a part's block is among those of `scores`."""
    if isinstance(scores, Tensor) or scores.keys() == spaces.layouts.keys():
        return np.ones(spaces.n_parts, bool)
    given = np.zeros(spaces.n_parts, bool)
    for name in scores:
        padding.gather(np.ones(spaces.padded_shape(name), bool), spaces.layouts[name], given)
    return given


class _Gather(Function):
    @staticmethod
    def forward(spaces: SpaceBatch, names: tuple[str, ...], *blocks: Tensor) -> Tensor:
        return torch.from_numpy(flat_array(spaces, names, blocks))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple, output: Tensor) -> None:
        ctx.spaces, ctx.names, *blocks = inputs
        ctx.forms = [(tuple(block.shape), block.dtype) for block in blocks]

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        pad: Any = _Pad.forward if is_plain(grad) else _Pad.apply
        blocks = zip(ctx.names, ctx.forms, ctx.needs_input_grad[2:], strict=True)
        return (
            None,
            None,
            *(
                pad(ctx.spaces, name, *form, grad) if needed else None
                for name, form, needed in blocks
            ),
        )

    @staticmethod
    def jvp(ctx: Any, *tangents: Tensor) -> Tensor:
        return _Gather.apply(ctx.spaces, ctx.names, *tangents[2:])

    @staticmethod
    def vmap(info: Any, axes: tuple, *arguments: Any) -> tuple[Tensor, int]:
        return each_mapped(_Gather, info, axes, *arguments)


class _Pad(Function):
    @staticmethod
    def forward(
        spaces: SpaceBatch, name: str, shape: tuple[int, ...], dtype: torch.dtype, flat: Tensor
    ) -> Tensor:
        block = np.zeros(shape, np.float64 if dtype == torch.float64 else np.float32)
        padding.scatter(as_float64(flat), spaces.layouts[name], block)
        return torch.from_numpy(block)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple, output: Tensor) -> None:
        ctx.form = inputs[:-1]

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        spaces, name, *_ = ctx.form
        return None, None, None, None, _Gather.apply(spaces, (name,), grad)

    @staticmethod
    def jvp(ctx: Any, *tangents: Tensor) -> Tensor:
        return _Pad.apply(*ctx.form, tangents[-1])

    @staticmethod
    def vmap(info: Any, axes: tuple, *arguments: Any) -> tuple[Tensor, int]:
        return each_mapped(_Pad, info, axes, *arguments)
