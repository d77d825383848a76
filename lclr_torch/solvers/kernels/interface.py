"""What every kernel is given."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba import njit

# What a kernel has made of an example: nothing, an allowed structure, or an optimal one.
UNSOLVED, FOUND, PROVEN = 0, 1, 2


class Problems(NamedTuple):
    """A batch as flat arrays, with room for the answers."""

    scores: np.ndarray  # float64 (parts,); −inf forbids
    offsets: np.ndarray  # (batch + 1,)
    specs: np.ndarray  # the `spec` of every distinct structure, end to end
    spec_starts: np.ndarray  # (batch,)
    h: np.ndarray  # bool (parts,), all False on entry
    status: np.ndarray  # int8 (batch,), all UNSOLVED on entry
    seconds: float  # about how long a search may take for one example
    stop: np.ndarray  # bool (1,): set when the caller no longer waits


@dataclass(frozen=True)
class Kernel:
    """`solve(problems, examples)` fills in `h` and `status` for the examples numbered.

    A kernel that `searches` has no useful bound on its time, and takes the examples' added rows as
    a third argument. The others ignore added rows.
    """

    solve: Callable[..., None]
    parts_per_job: int  # enough work to be worth a thread, and little enough to interrupt
    searches: bool = False


@njit(inline="always")
def pair_blocks(flat: np.ndarray, start: int, n: int, m: int) -> tuple[np.ndarray, ...]:
    """Views of `match` (n, m), `delete_a` and `delete_b` for the example at `start`."""
    a = start + n * m
    return flat[start:a].reshape(n, m), flat[a : a + n], flat[a + n : a + n + m]
