"""How this package compiles: cached on disk, and without the GIL so that workers are threads."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba
import numpy as np

Function = TypeVar("Function", bound=Callable)

# Casts. numba compiles a function again for each constant and each type of integer that it is
# given, and checks a signed index for wrapping around.
signed: Any = np.int64
unsigned: Any = np.uint32


def _compiler(**options: Any) -> Callable[[Function], Function]:
    options.update(cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    decorator: Any = numba.njit(**options)
    return decorator


# A function that Python may call.
compiled = _compiler(_nrt=True)

# The rest are for compiled callers only, which saves much of the time to compile.
internal = _compiler(_nrt=True, no_cpython_wrapper=True)

# A function that allocates nothing can skip reference counting, whose atomic operations on every
# array in every tuple would cost more than its arithmetic. Small ones are also inlined.
lean = _compiler(_nrt=False, no_cpython_wrapper=True)
inlined = _compiler(_nrt=False, no_cpython_wrapper=True, forceinline=True)
