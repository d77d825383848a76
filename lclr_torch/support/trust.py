"""What a run's folder may ask for, given that it may come from anyone.

Whatever it names is imported, downloaded or run only if the caller of `load` has allowed that.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from lclr_torch.errors import LCLRError
from lclr_torch.support.imports import imported

Allowed = Iterable[str | Callable]

_allowed: ContextVar[tuple[str | Callable, ...]] = ContextVar("allowed", default=())


@contextmanager
def allowing(allowed: Allowed) -> Iterator[None]:
    """Allow these too, as objects or by name, while a run is opened."""
    token = _allowed.set((*_allowed.get(), *allowed))
    try:
        yield
    finally:
        _allowed.reset(token)


def is_allowed(name: str) -> bool:
    return name in _allowed.get()


def granted(path: str) -> Any:
    """The code that a saved run names, if the caller has passed it in or allowed its import."""
    name = path.rpartition(".")[2]
    for item in _allowed.get():
        if item == path:
            return imported(path)
        if getattr(item, "__name__", None) == name:
            return item
    raise LCLRError(
        f"this run was trained with {path}, which is never imported unasked. If you trust it, "
        f"add --allow {path}; in Python, lclr.load(path, allow=[{name}]) or allow=[{path!r}]"
    )
