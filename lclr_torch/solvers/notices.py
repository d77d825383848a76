"""Telling the user that a solve is slow."""

import logging
from collections.abc import Callable
from math import inf
from time import monotonic

from lclr_torch.support.jit import seconds_since_compiling

log = logging.getLogger(__name__)

_SLOW = 3.0  # seconds
_BETWEEN_NOTICES = 60.0


class SlowNotices:
    """Speaks at most once a minute, so that a slow training loop is not flooded."""

    def __init__(self, advice: str = "") -> None:
        self._advice, self._last = advice, -inf

    def __reduce__(self) -> tuple[type, tuple]:
        return SlowNotices, (self._advice,)  # another process has another clock

    def check(self, began: float, doing: Callable[[], str]) -> None:
        """Call this while waiting for a batch. Time spent compiling has a notice of its own."""
        now = monotonic()
        if now - began <= _SLOW or now <= self._last + _BETWEEN_NOTICES:
            return
        if (seconds := min(now - began, seconds_since_compiling())) > _SLOW:
            self._last = now
            log.warning("still solving after %.0f s: %s%s", seconds, doing(), self._advice)
