"""The locks that solving takes, and what a fork does with them.

A child process has only the thread that forked. A lock that another thread held would stay held.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from importlib import import_module
from threading import RLock

from numba.core.compiler_lock import global_compiler_lock

_importing, _declaring = RLock(), RLock()


@contextmanager
def using_cvxpy() -> Iterator[None]:
    """One thread at a time, since cvxpy is not thread-safe. The first use imports it."""
    with _importing:
        import_module("lclr_torch.spaces.family")  # and with it all that declaring needs
    with _declaring:
        yield


def _before_fork() -> None:
    """Wait for what a child could not finish: an import, or numba's compiling."""
    _importing.acquire()
    global_compiler_lock.acquire()


def _after_fork() -> None:
    global_compiler_lock.release()
    _importing.release()


def _in_child() -> None:
    """A fork does not wait for these locks, since users' code runs under them."""
    global _declaring
    _after_fork()
    _declaring = RLock()
    if sys.version_info < (3, 12):  # where all instances share one lock for each cached property
        for member in _members_of_our_classes():
            if isinstance(member, cached_property):
                vars(member)["lock"] = RLock()


def _members_of_our_classes() -> Iterator[object]:
    for name, module in list(sys.modules.items()):
        if name.startswith("lclr_torch."):
            for item in vars(module).values():
                if isinstance(item, type):
                    yield from vars(item).values()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_in_child)
