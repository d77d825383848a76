"""How this package compiles: cached on disk, and without the GIL so that workers are threads."""

from numba import njit

_ALWAYS = {"cache": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}

# A function that Python may call.
compiled = njit(**_ALWAYS, _nrt=True)

# The rest are for compiled callers only, which saves much of the time to compile.
internal = njit(**_ALWAYS, _nrt=True, no_cpython_wrapper=True)

# A function that allocates nothing can skip reference counting, whose atomic operations on every
# array in every tuple would cost more than its arithmetic. Small ones are also inlined.
lean = njit(**_ALWAYS, _nrt=False, no_cpython_wrapper=True)
inlined = njit(**_ALWAYS, _nrt=False, no_cpython_wrapper=True, forceinline=True)
