"""What every kernel is given, and how it registers for its structure."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba import njit

from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.spaces.program import unconstrained

# What is known of an example: nothing, an allowed structure, an optimal one, or that it has none.
UNSOLVED, FOUND, PROVEN, INFEASIBLE = range(4)
_NO_ROWS = unconstrained(0)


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

    A kernel that `searches` has no useful bound on its time. It takes the added rows as a third
    argument, and so gets an example that has any alone. The others ignore added rows.
    """

    solve: Callable
    parts_per_job: int  # enough work to be worth a thread, and little enough to interrupt
    searches: bool = False

    def run(self, problems: Problems, spaces: SpaceBatch, examples: np.ndarray) -> None:
        if self.searches:
            self.solve(problems, examples, spaces[examples[0]].added or _NO_ROWS)
        else:
            self.solve(problems, examples)


class Summands(NamedTuple):
    """A batch as flat arrays, for the sums over its structures."""

    scores: np.ndarray
    offsets: np.ndarray
    required: np.ndarray  # bool (parts,): only structures with these parts count; or empty


class Formula(NamedTuple):
    """The sums for one kind of space. `Sums` says what each is.

    Each function takes the structure's `spec` or its diagram, the `Summands` and the numbers of its
    examples. The arrays that it fills in come last, and are zero on entry.
    """

    partition: Callable  # (..., log_z, marginals)
    covariance: Callable  # (..., direction, product)
    entropy: Callable  # (..., entropy)
    sample: Callable  # (..., rng, h)


KERNELS: dict[type, Kernel] = {}
FORMULAS: dict[type, Formula] = {}  # for the structures that have no diagram
# A faster `Formula.partition`, which returns the examples that it has left to the diagram.
SHORTCUTS: dict[type, Callable] = {}


def register(structure: type, kernel: Kernel) -> None:
    """A subclass of the structure has other rules, and so does not inherit the kernel."""
    KERNELS[structure] = kernel


@njit(inline="always")
def pair_blocks(flat: np.ndarray, start: int, n: int, m: int) -> tuple[np.ndarray, ...]:
    """Views of `match` (n, m), `delete_a` and `delete_b` for the example at `start`."""
    a = start + n * m
    return flat[start:a].reshape(n, m), flat[a : a + n], flat[a + n : a + n + m]
