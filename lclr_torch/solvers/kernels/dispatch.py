"""Sending each example of a batch to the kernel for its structure."""

import numpy as np

from lclr_torch.solvers.kernels import alignment, assignment
from lclr_torch.solvers.kernels.interface import Kernel, Problems
from lclr_torch.solvers.presolve import satisfies
from lclr_torch.solvers.workers import run_jobs
from lclr_torch.spaces.alignments import MonotoneAlignment
from lclr_torch.spaces.batch import SpaceBatch, offsets_of
from lclr_torch.spaces.matchings import Matching
from lclr_torch.spaces.space import Space

_KERNELS: dict[type, Kernel] = {
    Matching: assignment.KERNEL,
    MonotoneAlignment: alignment.KERNEL,
}
_NO_SPEC = np.empty(0, np.int64)


def run_kernels(spaces: SpaceBatch, scores: np.ndarray, h: np.ndarray, workers: int) -> np.ndarray:
    """Write the kernels' answers into h, and return which examples they proved."""
    kernels = [_kernel_for(space) for space in spaces.distinct]
    specs = [_NO_SPEC if s.structure is None else s.structure.spec for s in spaces.distinct]
    spec_starts = offsets_of(np.array([len(spec) for spec in specs]))[spaces.index]
    proven = np.zeros(len(spaces), bool)
    problems = Problems(scores, spaces.offsets, np.concatenate(specs), spec_starts, h, proven)

    for kernel in _KERNELS.values():
        chosen = np.array([candidate is kernel for candidate in kernels])
        if chosen.any():
            _run(kernel, problems, np.flatnonzero(chosen[spaces.index]), workers)

    # A kernel ignores added rows. If its optimum happens to satisfy them, it is theirs too.
    has_rows = np.array([space.added is not None for space in spaces.distinct])
    for example in np.flatnonzero(has_rows[spaces.index] & proven):
        own = h[spaces.offsets[example] : spaces.offsets[example + 1]]
        proven[example] = satisfies(spaces[example].added, own.astype(np.float64), 1e-9)
    return proven


def _kernel_for(space: Space) -> Kernel | None:
    has_auxiliaries = space.added is not None and len(space.added.lower) > space.n_parts
    return None if has_auxiliaries else _KERNELS.get(type(space.structure))


def _run(kernel: Kernel, problems: Problems, examples: np.ndarray, workers: int) -> None:
    n_jobs = min(len(problems.scores) // kernel.parts_per_job, len(examples))
    if n_jobs == 0:
        kernel.solve(problems, examples)
    else:
        jobs = np.array_split(examples, n_jobs)
        run_jobs(lambda job, _: kernel.solve(problems, job), jobs, workers)
