"""The solve as a PyTorch operator, so that `torch.func` and `torch.compile` treat it as one step.

`lclr::argmax` solves, and `lclr::pad` pads one block of its answer in a compiled graph. An operator
takes only tensors and numbers, so a Python object travels as a *handle*: its key in a weak table.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import torch
from torch import Tensor

from lclr_torch.errors import LCLRError
from lclr_torch.nn import padding
from lclr_torch.nn.layout import common_dtype, flat_array
from lclr_torch.nn.transfers import cast
from lclr_torch.solvers.outcome import Argmax, Route
from lclr_torch.spaces.batch import BlockLayout, SpaceBatch

_objects: WeakValueDictionary[int, Any] = WeakValueDictionary()


@dataclass(eq=False)
class Request:
    """All that a solve needs beside the scores."""

    solve: Callable[[SpaceBatch, np.ndarray, Sequence], Argmax]
    spaces: SpaceBatch
    blocks: tuple[str, ...]  # the name of each tensor of scores; none for flat scores
    ids: Sequence
    answers: tuple[int, ...] = ()  # (k,) if `solve` gives k answers, along a last axis
    _repeats: dict[int, "Request"] = field(default_factory=dict, init=False)

    def repeated(self, times: int) -> "Request":
        """It lives as long as this one does, since a compiled graph may hold its handle."""
        spaces, ids = self.spaces.repeated(times), list(self.ids) * times
        return self._repeats.setdefault(times, replace(self, spaces=spaces, ids=ids))


def handle_of(thing: Request | BlockLayout) -> int:
    """Valid for as long as the caller keeps `thing`."""
    if not torch.compiler.is_dynamo_compiling():  # `capture` has entered it
        _objects[id(thing)] = thing
    return id(thing)


def _object(handle: int) -> Any:
    if handle not in _objects:
        raise LCLRError("a graph that holds an ILPLayer runs only in the process that made it")
    return _objects[handle]


def _argmax(scores: list[Tensor], handle: int) -> tuple[Tensor, Tensor, Tensor]:
    request: Request = _object(handle)
    flat = flat_array(request.spaces, request.blocks, *scores)
    found = request.solve(request.spaces, flat, request.ids)
    device, proven = scores[0].device, found.routes != Route.UNPROVEN.value
    value = cast(torch.from_numpy(found.values), common_dtype(scores), device)
    optimal = cast(torch.from_numpy(proven), torch.bool, device)
    return value, optimal, torch.from_numpy(found.h)


def _argmax_shapes(scores: list[Tensor], handle: int) -> tuple[Tensor, Tensor, Tensor]:
    spaces, answers = _object(handle).spaces, _object(handle).answers
    value = scores[0].new_empty((len(spaces), *answers), dtype=common_dtype(scores))
    dtype = torch.float64 if spaces.has_integers else torch.bool
    chosen = value.new_empty((spaces.n_parts, *answers), dtype=dtype, device="cpu")
    return value, torch.empty_like(value, dtype=torch.bool), chosen


def _argmax_mapped(info: Any, axes: tuple, scores: list[Tensor], handle: int) -> tuple:
    """Under `vmap`, the mapped batches are solved as one."""
    request, copies = _object(handle), info.batch_size
    stacks = [
        tensor.expand(copies, *tensor.shape) if axis is None else tensor.movedim(axis, 0)
        for tensor, axis in zip(scores, axes[0], strict=True)
    ]
    spaces, joined = request.spaces, [stack.flatten(0, 1) for stack in stacks]
    sizes = len(spaces), len(spaces), spaces.n_parts
    results = zip(argmax(joined, handle_of(request.repeated(copies))), sizes, strict=True)
    return tuple(result.unflatten(0, (copies, size)) for result, size in results), (0, 0, 0)


def _pad(flat: Tensor, handle: int, shape: list[int]) -> Tensor:
    values = flat.contiguous().numpy()
    return torch.from_numpy(padding.scatter(values, _object(handle), np.zeros(shape, values.dtype)))


def _pad_shape(flat: Tensor, handle: int, shape: list[int]) -> Tensor:
    return flat.new_empty(shape)


def _pad_mapped(info: Any, axes: tuple, flat: Tensor, handle: int, shape: list[int]) -> tuple:
    return torch.stack([pad(h, handle, shape) for h in flat.unbind(axes[0])]), 0


def _define(name: str, schema: str, run: Callable, shapes: Callable, mapped: Callable) -> Any:
    """`torch.library.custom_op` would import the compiler, and doubles the cost of a small call."""
    torch.library.define(f"lclr::{name}", schema)
    torch.library.impl(f"lclr::{name}", "default", run)
    torch.library.register_fake(f"lclr::{name}", shapes)
    torch.library.register_vmap(f"lclr::{name}", mapped)
    return getattr(torch.ops.lclr, name).default


# Neither is differentiable. h is flat and on the CPU, as in `Argmax`.
argmax = _define(
    "argmax",
    "(Tensor[] scores, int request) -> (Tensor value, Tensor optimal, Tensor h)",
    _argmax,
    _argmax_shapes,
    _argmax_mapped,
)
pad = _define(
    "pad", "(Tensor h, int layout, SymInt[] shape) -> Tensor", _pad, _pad_shape, _pad_mapped
)
