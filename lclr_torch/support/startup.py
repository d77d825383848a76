"""Importing torch and the rest is most of a short command's time."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def quick_imports() -> Iterator[None]:
    """Keep the garbage collector off the million objects that imports make, and never free."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
