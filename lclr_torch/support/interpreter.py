"""Running a numba function as plain Python, so that a first try on a toy need not compile it.

Both ways must give the same bits. So the function, and all that it calls, must not rely on what
numba alone does: it widens small integers and booleans before arithmetic, and checks no index.
It must also change nothing but the arrays that it is given.
"""

from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import cache, partial
from inspect import ismodule
from math import inf
from threading import current_thread, main_thread
from time import monotonic
from types import FunctionType, SimpleNamespace
from typing import Any

import numpy as np
from numba.extending import is_jitted

from lclr_torch.support.jit import Function

_MOST_ENTRIES = 100  # of any array in a call that is interpreted
_ALLOWANCE = 0.5  # seconds for each function; whoever uses more is better served by compiling
_deadline = ContextVar("deadline", default=inf)


def interpreted_at_first(function: Function) -> Function:
    """Goes above `compiled` or `announced`. Compiled callers, and loaded code, are not affected.

    A call from Python is interpreted if its arrays are tiny and its machine code is not on disk.
    One that outlasts the function's allowance is undone, and then compiled like all later ones.
    """
    if not is_jitted(function):  # under NUMBA_DISABLE_JIT
        return function
    dispatcher: Any = function
    # numba asks this for what to call when it has no code for the arguments. It has no public hook.
    compile_for, seconds_left = dispatcher._compile_for_args, _ALLOWANCE  # noqa: SLF001

    def choose(*arguments: Any) -> Callable:
        is_tiny = all(array.size <= _MOST_ENTRIES for array in _arrays(arguments))
        # Workers share arrays, so undoing one's call could undo another's.
        may_try = seconds_left > 0 and current_thread() is main_thread()
        if may_try and is_tiny and not _is_on_disk(dispatcher, arguments):
            return interpret
        return compile_for(*arguments)

    def interpret(*arguments: Any) -> Any:
        nonlocal seconds_left
        saved = [(array, array.copy()) for array in _arrays(arguments) if array.flags.writeable]
        token = _deadline.set(monotonic() + seconds_left)
        try:
            return interpreted(dispatcher, *arguments)
        except (TimeoutError, ArithmeticError):  # machine code would overflow without raising
            for array, before in saved:
                array[...] = before
        finally:
            seconds_left = _deadline.get() - monotonic()
            _deadline.reset(token)
        return compile_for(*arguments)(*arguments)

    dispatcher._compile_for_args = choose  # noqa: SLF001
    return function


def interpreted(function: Callable, *arguments: Any) -> Any:
    """function(*arguments), with it and all that it calls run as plain Python."""
    with np.errstate(all="ignore"):
        return _boxed(_call(function, *arguments))


def _call(function: Any, *arguments: Any, **keywords: Any) -> Any:
    if monotonic() > _deadline.get():
        raise TimeoutError
    return _in_python(function)(*arguments, **keywords)


@cache
def _in_python(function: Any) -> Callable:
    """Only machine code can give the bits of fastmath, so such a function stays compiled."""
    if not is_jitted(function):  # an intrinsic
        return function.py_func
    if function.targetoptions.get("fastmath"):
        if function.targetoptions.get("no_cpython_wrapper"):
            raise TypeError(f"{function.py_func.__name__} uses fastmath, and Python cannot call it")
        return partial(_off_the_clock, function)
    plain = function.py_func
    names = _with_plain_calls(plain.__globals__)
    return FunctionType(plain.__code__, names, None, plain.__defaults__, plain.__closure__)


def _off_the_clock(function: Callable, *arguments: Any) -> Any:
    began, result = monotonic(), function(*arguments)
    _deadline.set(_deadline.get() + monotonic() - began)
    return result


def _with_plain_calls(names: dict[str, Any]) -> dict[str, Any]:
    """A module's names. An intrinsic needs a `py_func`, as compiled functions have."""

    def replaced(value: Any) -> Any:
        if not ismodule(value):
            return partial(_call, value) if hasattr(value, "py_func") else value
        is_ours = value.__name__.startswith("lclr_torch.")
        return SimpleNamespace(**_with_plain_calls(vars(value))) if is_ours else value

    return {name: replaced(value) for name, value in names.items()}


def _is_on_disk(dispatcher: Any, arguments: tuple) -> bool:
    files, signature = dispatcher._cache, tuple(map(dispatcher.typeof_pyval, arguments))  # noqa: SLF001
    if files.cache_path is None:
        return False
    key = files._index_key(signature, dispatcher.targetctx.codegen())  # noqa: SLF001
    return files._cache_file.load(key) is not None  # noqa: SLF001


def _arrays(value: Any) -> Iterator[np.ndarray]:
    if isinstance(value, np.ndarray):
        yield value
    elif isinstance(value, tuple):
        for item in value:
            yield from _arrays(item)


def _boxed(value: Any) -> Any:
    """With Python's numbers in place of NumPy's, as machine code returns them."""
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(_boxed, value))
    return value.item() if isinstance(value, np.generic) else value
