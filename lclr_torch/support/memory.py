"""Caches in memory that are bounded in bytes, and that threads may share."""

import os
from collections.abc import Hashable
from threading import Lock
from typing import Any

from cachetools import LRUCache

# One lock for all, so that a fork can wait until no cache is half changed.
_lock = Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


class Memory:
    """Forgets the least recently used first. A copy, or a pickled one, starts empty."""

    def __init__(self, most_bytes: int) -> None:
        self._most_bytes = most_bytes
        self.clear()

    def __reduce__(self) -> tuple[type, tuple]:
        return Memory, (self._most_bytes,)

    def __len__(self) -> int:
        return len(self._entries)

    def clear(self) -> None:
        self._entries: LRUCache = LRUCache(self._most_bytes, getsizeof=lambda entry: entry[1])

    def get(self, key: Hashable) -> Any:
        with _lock:
            try:
                return self._entries[key][0]
            except KeyError:
                return None

    def put(self, key: Hashable, value: Any, n_bytes: int) -> None:
        """A value that is larger than the bound is kept alone."""
        with _lock:
            self._entries[key] = value, min(n_bytes, self._most_bytes)
