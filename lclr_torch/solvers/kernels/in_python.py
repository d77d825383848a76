"""Kernels that users write: a function that solves one example at a time."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from lclr_torch.errors import LCLRError
from lclr_torch.solvers.kernels.interface import FlatBatch, Kernel
from lclr_torch.solvers.outcome import PROVEN
from lclr_torch.solvers.plan import register
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.spaces.space import Space
from lclr_torch.spaces.structure import Structure
from lclr_torch.support.checks import check_function

Solve = TypeVar("Solve", bound=Callable[[Any, dict[str, np.ndarray]], Any])
_PARTS_PER_JOB = 5_000


def kernel_for(structure: type[Structure]) -> Callable[[Solve], Solve]:
    """Register a function as the exact solver of one class of structures, under `solver="auto"`.

    It is called as `solve(structure, scores)`, with a read-only float64 array for each block, in
    which −inf forbids a part. It returns a best h as 0/1 arrays by block, or None to leave the
    example to a diagram or HiGHS. These also take over if h has a forbidden part or breaks a rule.
    """
    if not (isinstance(structure, type) and issubclass(structure, Structure)):
        raise LCLRError(f"kernel_for takes a subclass of Structure, got {structure!r}")

    def decorate(solve: Solve) -> Solve:
        check_function("kernel_for", solve, ("the structure", "the scores"))
        register(structure, _ByExample(solve, parts_per_job=_PARTS_PER_JOB))
        return solve

    return decorate


class _ByExample(Kernel):
    def run(self, batch: FlatBatch, spaces: SpaceBatch, examples: np.ndarray) -> None:
        for example in examples.tolist():
            space, span = spaces[example], spaces.span(example)
            scores = batch.scores[span]
            scores.flags.writeable = False
            if (found := self.solve(space.structure, space.split(scores))) is not None:
                h = _flat(space, found)
                if np.isfinite(scores[h]).all():
                    batch.h[span], batch.status[example] = h, PROVEN


def _flat(space: Space, h: Mapping[str, ArrayLike]) -> np.ndarray:
    shapes = {name: np.shape(block) for name, block in h.items()} if hasattr(h, "items") else h
    if not isinstance(shapes, dict) or shapes != space.blocks:
        raise LCLRError(f"the kernel of {space} must return its blocks in a dict, got {shapes}")
    flat = np.concatenate([np.ravel(h[name]) for name in space.blocks])
    if not ((flat == 0) | (flat == 1)).all():
        raise LCLRError(f"the kernel of {space} returned a value other than 0 and 1")
    return flat.astype(bool)
