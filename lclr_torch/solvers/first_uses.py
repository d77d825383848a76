"""A diagram that is slow to compile waits until its space has been used a few times.

Until then HiGHS solves it, so a space that is used once does not pay for a long compile. The two
may choose differently among tied optima, and so scores that are likely to tie never wait.
"""

from threading import Event

import numpy as np

from lclr_torch.diagrams.cache import ENTRY_BYTES, key_of, memory
from lclr_torch.solvers.engine import Attempt
from lclr_torch.solvers.highs.instance import Instance, solve
from lclr_torch.solvers.highs.model import Deadline
from lclr_torch.solvers.outcome import INFEASIBLE, PROVEN, Route

_USES = 6  # about as many solves by HiGHS as a long compile costs
_SECONDS = 1.0  # for each of them
_CHANCE = 2.0**-22  # that two float32 scores are equal, at most


def may_wait(attempt: Attempt, example: int) -> bool:
    """Counts one use of the example's space. Under a time limit, HiGHS has no time to spare."""
    uses = 1 + (memory.get(key := ("uses", key_of(attempt.spaces[example]))) or 0)
    memory.put(key, uses, ENTRY_BYTES)
    is_limited, span = attempt.settings.time_limit < np.inf, attempt.spaces.span(example)
    return uses <= _USES and not is_limited and not _may_tie(attempt.scores[span])


def _may_tie(scores: np.ndarray) -> bool:
    """Whether they are round numbers, or more of them are zero or alike than chance explains."""
    sizes = np.append(np.abs(scores[scores > -np.inf]), 0.0)
    are_round = (np.frexp(sizes)[0] * 2**16 % 1 == 0).all()
    return are_round or len(sizes) - len(np.unique(sizes)) > _CHANCE * len(sizes) ** 2


def solve_briefly(attempt: Attempt, example: int, cancelled: Event) -> None:
    """By HiGHS, which leaves the example unsolved if it has no proof in time."""
    span = attempt.spaces.span(example)
    instance = Instance(attempt.spaces[example], attempt.scores[span])
    h, route = solve(instance, Deadline.after(_SECONDS, cancelled))
    if route is not Route.UNPROVEN:
        attempt.routes[example] = route.value
        attempt.status[example] = INFEASIBLE if h is None else PROVEN
        attempt.h[span] = False if h is None else h
