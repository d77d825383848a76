"""Moving values between padded blocks and flat order, in compiled code."""

from functools import lru_cache

import numpy as np

from lclr_torch.spaces.batch import BlockLayout
from lclr_torch.support.interpreter import interpreted_at_first
from lclr_torch.support.jit import compiled, inlined


def gather(padded: np.ndarray, layout: BlockLayout, flat: np.ndarray) -> None:
    """Copy each example's leading corner of `padded` (batch, ...) to its place in `flat`."""
    _copy(flat, padded.reshape(-1), layout.starts, layout.shapes, _axes(padded.shape), True)


def scatter(flat: np.ndarray, layout: BlockLayout, padded: np.ndarray) -> np.ndarray:
    """The reverse of `gather`, into a contiguous array, which it returns."""
    _copy(flat, padded.reshape(-1), layout.starts, layout.shapes, _axes(padded.shape), False)
    return padded


@lru_cache(maxsize=256)
def _axes(shape: tuple[int, ...]) -> np.ndarray:
    return np.array(shape[1:] or (1,), np.int64)


@interpreted_at_first
@compiled
def _copy(
    flat: np.ndarray,
    padded: np.ndarray,
    starts: np.ndarray,
    shapes: np.ndarray,
    axes: np.ndarray,
    to_flat: bool,
) -> None:
    """Copy one run along the last axis at a time, or all at once if only the first is padded."""
    stride = len(padded) // max(len(starts), 1)
    for example, start in enumerate(starts):
        width, runs, is_whole = shapes[example, -1], 1, True
        for axis in range(len(axes) - 1):
            runs *= shapes[example, axis]
            is_whole &= shapes[example, axis + 1] == axes[axis + 1]
        if is_whole:
            width, runs = width * runs, min(runs, 1)
        for run in range(runs):
            # Unsigned, so that the inner loop need not check for indices that wrap around.
            here = np.uint64(start + run * width)
            there = np.uint64(example * stride + _run_start(run, shapes, example, axes))
            if to_flat:
                for k in range(np.uint64(width)):
                    flat[here + k] = padded[there + k]
            else:
                for k in range(np.uint64(width)):
                    padded[there + k] = flat[here + k]


@inlined
def _run_start(run: int, shapes: np.ndarray, example: int, axes: np.ndarray) -> int:
    position, stride = 0, axes[-1]
    for axis in range(len(axes) - 2, 0, -1):
        run, index = divmod(run, shapes[example, axis])
        position += index * stride
        stride *= axes[axis]
    return position + run * stride
