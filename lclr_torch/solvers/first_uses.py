"""A diagram that is slow to compile waits until its space has been used a few times.

Until then HiGHS solves it, so a space that is used once does not pay for a long compile. The two
may choose differently among tied optima. So where the scores are likely to tie, HiGHS's answer
counts only if it is the sole optimum.
"""

from threading import Event

import numpy as np

from lclr_torch.diagrams.cache import ENTRY_BYTES, key_of, memory
from lclr_torch.solvers.engine import Attempt
from lclr_torch.solvers.highs.instance import Instance, solve
from lclr_torch.solvers.highs.model import Deadline
from lclr_torch.solvers.outcome import INFEASIBLE, PROVEN, Route
from lclr_torch.solvers.tolerance import largest_size

_USES = 6  # about as many solves by HiGHS as a long compile costs
_SECONDS = 1.0  # for each of them
_PUSH = 1e-7  # of the largest score; far above HiGHS's tolerance
_CHANCE = 2.0**-22  # that two float32 scores are equal, at most


def may_wait(attempt: Attempt, example: int) -> bool:
    """Counts one use of the example's space. Under a time limit, HiGHS has no time to spare."""
    uses = 1 + (memory.get(key := ("uses", key_of(attempt.spaces[example]))) or 0)
    memory.put(key, uses, ENTRY_BYTES)
    return uses <= _USES and attempt.settings.time_limit == np.inf


def may_tie(attempt: Attempt, example: int) -> bool:
    """Whether its scores are round numbers, or more are zero or alike than chance explains."""
    scores = attempt.scores[attempt.spaces.span(example)]
    sizes = np.append(np.abs(scores[scores > -np.inf]), 0.0)
    are_round = (np.frexp(sizes)[0] * 2**16 % 1 == 0).all()
    return are_round or len(sizes) - len(np.unique(sizes)) > _CHANCE * len(sizes) ** 2


def solve_briefly(attempt: Attempt, example: int, cancelled: Event) -> None:
    """By HiGHS, which leaves the example unsolved if it has no proof in time, or finds a tie."""
    space, span = attempt.spaces[example], attempt.spaces.span(example)
    scores, deadline = attempt.scores[span], Deadline.after(_SECONDS, cancelled)
    h, route = solve(Instance(space, scores), deadline)
    if h is not None and route is not Route.UNPROVEN and may_tie(attempt, example):
        # Any other optimum wins once the scores are pushed away from this one.
        pushed = scores - _PUSH * (largest_size(scores) or 1.0) * np.where(h, 1, -1)
        again, route = solve(Instance(space, pushed, h), deadline)
        route = route if again is not None and (again == h).all() else Route.UNPROVEN
    if route is not Route.UNPROVEN:
        attempt.routes[example] = route.value
        attempt.status[example] = INFEASIBLE if h is None else PROVEN
        attempt.h[span] = False if h is None else h
