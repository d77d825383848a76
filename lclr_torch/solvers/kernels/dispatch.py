"""Sending each example of a batch to the kernel for its structure."""

from collections.abc import Callable, Iterator
from threading import Event

import numpy as np

from lclr_torch.solvers.kernels.interface import FOUND, KERNELS, PROVEN, UNSOLVED, Kernel, Problems
from lclr_torch.solvers.presolve import satisfies
from lclr_torch.solvers.workers import run_jobs
from lclr_torch.spaces.batch import SpaceBatch, offsets_of
from lclr_torch.spaces.program import FEASIBILITY
from lclr_torch.spaces.space import Space
from lclr_torch.support.discovery import modules_of

_BUILT_IN = list(modules_of("solvers.kernels"))  # each kernel registers itself on import
_NO_SPEC = np.empty(0, np.int64)

_Job = tuple[Kernel, np.ndarray]  # and the examples that it is to solve


def run_kernels(
    spaces: SpaceBatch,
    scores: np.ndarray,
    h: np.ndarray,
    *,
    workers: int,
    seconds: float,
    waiting: Callable[[], None],
) -> np.ndarray:
    """Write the kernels' answers into h, and return each example's status."""
    kinds = list(map(kind_of, spaces.distinct))
    if KERNELS.keys().isdisjoint(kinds):
        return np.zeros(len(spaces), np.int8)
    specs = [_NO_SPEC if s.structure is None else s.structure.spec for s in spaces.distinct]
    starts = offsets_of(np.fromiter(map(len, specs), np.int64, len(specs)))[spaces.index]
    status, stop = np.zeros(len(spaces), np.int8), np.zeros(1, bool)
    problems = Problems(
        scores, spaces.offsets, np.concatenate(specs), starts, h, status, seconds, stop
    )

    def run(job: _Job, _: Event | None = None) -> None:
        job[0].run(problems, spaces, job[1])

    with_rows = _having(spaces, [space.added is not None for space in spaces.distinct])
    jobs = list(_jobs(spaces, kinds, with_rows))
    if min(workers, len(jobs)) <= 1 and _are_brief(spaces, jobs):
        for job in jobs:
            run(job)
    else:
        try:
            run_jobs(run, jobs, workers, waiting)
        finally:
            stop[0] = True

    # Where a kernel ignores added rows, an optimum that happens to satisfy them is theirs too.
    for example in with_rows.tolist():
        own = h[spaces.offsets[example] : spaces.offsets[example + 1]]
        if status[example] in (FOUND, PROVEN) and not satisfies(
            spaces[example].added, own.astype(np.float64), FEASIBILITY
        ):
            status[example] = UNSOLVED
    return status


def _jobs(spaces: SpaceBatch, kinds: list[type | None], with_rows: np.ndarray) -> Iterator[_Job]:
    for kind in KERNELS.keys() & kinds:
        kernel, examples = KERNELS[kind], _having(spaces, [other is kind for other in kinds])
        alone = examples[:0]
        if kernel.searches:
            alone = np.intersect1d(examples, with_rows, assume_unique=True)
            examples = np.setdiff1d(examples, with_rows, assume_unique=True)
        for share in (*_shares(spaces, examples, kernel), *alone[:, None]):
            yield kernel, share


def kind_of(space: Space) -> type | None:
    """The key of its kernel. No kernel knows what auxiliary variables or lazy rules allow."""
    if space.separators or (space.added is not None and len(space.added.lower) > space.n_parts):
        return None
    return type(space.structure)


def _having(spaces: SpaceBatch, by_space: list[bool]) -> np.ndarray:
    """The examples whose distinct space is marked."""
    if not any(by_space):
        return np.arange(0)
    if all(by_space):
        return np.arange(len(spaces))
    return np.flatnonzero(np.array(by_space)[spaces.index])


def _shares(spaces: SpaceBatch, examples: np.ndarray, kernel: Kernel) -> list[np.ndarray]:
    size = max(kernel.parts_per_job * len(spaces) // max(int(spaces.offsets[-1]), 1), 1)
    return [examples[start : start + size] for start in range(0, len(examples), size)]


def _are_brief(spaces: SpaceBatch, jobs: list[_Job]) -> bool:
    """Whether the caller may do the work itself, and still answer Ctrl-C in good time."""
    largest = max([space.n_parts for space in spaces.distinct])
    return all(not kernel.searches and largest <= kernel.parts_per_job for kernel, _ in jobs)
