"""How this package compiles: cached on disk, and without the GIL so that workers are threads."""

import logging
from collections.abc import Callable
from time import monotonic
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core import event

from lclr_torch.support.jit_cache import cache_for
from lclr_torch.support.jit_results import Pipeline

log = logging.getLogger(__name__)

Function = TypeVar("Function", bound=Callable)

# Casts. numba compiles a function again for each constant and each type of integer that it is
# given, and checks a signed index for wrapping around.
signed: Any = np.int64
unsigned: Any = np.uint32


def _compiler(**options: Any) -> Callable[[Function], Function]:
    options.update(nogil=True, error_model="numpy", no_cfunc_wrapper=True)

    def decorate(function: Any) -> Any:
        dispatcher: Any = numba.njit(pipeline_class=Pipeline, **options)(function)
        dispatcher._cache = cache_for(function)  # noqa: SLF001  (numba has no public hook)
        return dispatcher

    return decorate


# A function that Python may call.
compiled = _compiler(_nrt=True)

# The same, for a sum whose order does not matter, and which can therefore be vectorised.
summing = _compiler(_nrt=True, fastmath={"reassoc"})

# The rest are for compiled callers only, which saves much of the time to compile.
internal = _compiler(_nrt=True, no_cpython_wrapper=True)

# A function that allocates nothing can skip reference counting, whose atomic operations on every
# array in every tuple would cost more than its arithmetic. Small ones are also inlined.
lean = _compiler(_nrt=False, no_cpython_wrapper=True)
inlined = _compiler(_nrt=False, no_cpython_wrapper=True, forceinline=True)


def announced(what: str, *, takes: str = "a few seconds") -> Callable[[Function], Function]:
    """As `compiled`, for a function that is slow enough to compile that the user is told."""

    def decorate(function: Function) -> Function:
        kept = "once per install"
        if cache_for(function).cache_path is None:
            kept = "in every process, until NUMBA_CACHE_DIR names a folder that can be written"
        _compiles.notices[function] = f"compiling {what}, which takes {takes}, {kept}"
        return compiled(function)

    return decorate


def seconds_since_compiling() -> float:
    """Zero while any thread is compiling."""
    return 0.0 if _compiles.depth else monotonic() - _compiles.ended


class _Compiles(event.Listener):
    """numba calls this for what it did not find in the cache, one thread at a time."""

    def __init__(self) -> None:
        self.notices: dict[Callable, str] = {}
        self.depth, self.ended = 0, -np.inf

    def on_start(self, event: Any) -> None:
        self.depth += 1
        if notice := self.notices.pop(event.data["dispatcher"].py_func, None):
            log.warning(notice)

    def on_end(self, event: Any) -> None:
        self.depth, self.ended = self.depth - 1, monotonic()


_compiles = _Compiles()
event.register("numba:compile", _compiles)
