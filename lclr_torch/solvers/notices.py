"""Telling the user that a solve is slow."""

import logging
from collections.abc import Callable
from math import inf
from time import monotonic

from lclr_torch.support.jit import seconds_since_compiling

log = logging.getLogger(__name__)

_SLOW = 3.0  # seconds
_BETWEEN_NOTICES = 60.0


class SlowSolves:
    """Speaks at most once a minute, so that a slow training loop is not flooded."""

    advice = (
        ". ILPLayer(time_limit=SECONDS) bounds HiGHS's time for each example, as solver.time_limit "
        "does for lclr train"
    )

    def __init__(self) -> None:
        self._last = -inf

    def __reduce__(self) -> tuple[type, tuple]:
        return SlowSolves, ()  # another process has another clock

    def check(self, began: float, doing: Callable[[], str]) -> None:
        """Call this while waiting for a batch. Time spent compiling has a notice of its own."""
        now = monotonic()
        seconds = min(now - began, seconds_since_compiling())
        if seconds > _SLOW and now > self._last + _BETWEEN_NOTICES:
            self._last = now
            log.warning("still solving after %.0f s: %s%s", seconds, doing(), self.advice)


class SlowSums(SlowSolves):
    advice = ""
