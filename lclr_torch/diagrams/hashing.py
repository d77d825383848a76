"""What the compiler's hash tables share. They are plain arrays, probed linearly."""

import numpy as np

from lclr_torch.support.jit import inlined, unsigned

_ODD = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio
_HALF = np.uint64(32)


@inlined
def table_size(entries: int) -> int:
    """A power of two that leaves the table at least half empty."""
    size = 4
    while size < 2 * entries:
        size *= 2
    return size


@inlined
def mixed(code: np.uint64, word: np.uint64) -> np.uint64:
    """The hash code of one more word. Whole floats differ only in their high bits."""
    return (code ^ word ^ (word >> _HALF)) * _ODD


@inlined
def bucket(code: np.uint64, size: int) -> int:
    return unsigned(((code >> _HALF) * np.uint64(size)) >> _HALF)
