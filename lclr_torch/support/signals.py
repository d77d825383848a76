"""Stopping on request, but never in the middle of an update."""

import signal
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from threading import current_thread, main_thread
from typing import Any

# What a request to stop raises. submitit exits from its handler once Slurm has requeued the job.
STOPS = (KeyboardInterrupt, SystemExit)
_REQUESTS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGUSR2") if hasattr(signal, name)
]


class Terminated(KeyboardInterrupt):
    """SIGTERM arrived."""


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold back a request to stop until the block ends."""
    held: list[int] = []
    with _handling(_REQUESTS, lambda number, _: held.append(number)):
        yield
    for number in held:
        signal.raise_signal(number)


@contextmanager
def stopping_on_sigterm() -> Iterator[None]:
    """Treat SIGTERM as Ctrl-C, unless the caller has another use for it."""

    def stop(*_: Any) -> None:
        raise Terminated

    unclaimed = signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
    with _handling([signal.SIGTERM] if unclaimed else [], stop):
        yield


@contextmanager
def _handling(numbers: Iterable[int], handler: Callable[[int, Any], None]) -> Iterator[None]:
    handled = numbers if current_thread() is main_thread() else ()  # only it is given signals
    before = {number: signal.signal(number, handler) for number in handled}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)
