"""How this package compiles: cached on disk, and without the GIL so that workers are threads."""

from collections.abc import Callable
from typing import Any, TypeVar

from numba import njit

Function = TypeVar("Function", bound=Callable)


def _compiler(**options: Any) -> Callable[[Function], Function]:
    always: dict[str, Any] = {"cache": True, "nogil": True, "error_model": "numpy"}
    decorator: Any = njit(**always, no_cfunc_wrapper=True, **options)
    return decorator


# A function that Python may call.
compiled = _compiler(_nrt=True)

# The rest are for compiled callers only, which saves much of the time to compile.
internal = _compiler(_nrt=True, no_cpython_wrapper=True)

# A function that allocates nothing can skip reference counting, whose atomic operations on every
# array in every tuple would cost more than its arithmetic. Small ones are also inlined.
lean = _compiler(_nrt=False, no_cpython_wrapper=True)
inlined = _compiler(_nrt=False, no_cpython_wrapper=True, forceinline=True)
