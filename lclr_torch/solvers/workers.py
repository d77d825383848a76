"""Solver threads of our own.

HiGHS fixes its thread count once per calling thread, so solving on the caller's thread would clash
with other code that uses HiGHS. And a caller that only waits can answer Ctrl-C at once.
"""

import os
from collections.abc import Callable, Sequence
from queue import Empty, SimpleQueue
from threading import Event, Thread
from typing import TypeVar

Job = TypeVar("Job")
_POLL = 0.1  # seconds; on Windows, Ctrl-C does not interrupt a wait

# The inboxes of idle threads. The threads are daemons, so an abandoned solve cannot hold up exit.
_idle: list[SimpleQueue] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def run_jobs(
    work: Callable[[Job, Event], None],
    jobs: Sequence[Job],
    workers: int,
    waiting: Callable[[], None] = lambda: None,
) -> None:
    """Call `work(job, cancelled)` for every job, on up to `workers` threads.

    The caller's thread calls `waiting` several times a second until they are done.

    If a job raises, or the caller is interrupted, `cancelled` is set and the error is raised at
    once; threads that are still busy finish on their own.
    """
    pending, cancelled = iter(jobs), Event()
    outcomes: SimpleQueue[BaseException | None] = SimpleQueue()

    def drain() -> None:
        for job in pending:
            if cancelled.is_set():
                return
            work(job, cancelled)

    threads = min(workers, len(jobs))
    try:
        for _ in range(threads):
            _idle_inbox().put((drain, outcomes))
        while threads:
            try:
                error = outcomes.get(timeout=_POLL)
            except Empty:
                waiting()
                continue
            if error:
                raise error
            threads -= 1
    finally:
        cancelled.set()


def _idle_inbox() -> SimpleQueue:
    try:
        return _idle.pop()
    except IndexError:
        inbox: SimpleQueue = SimpleQueue()
        Thread(target=_serve, args=(inbox,), name="lclr-solver", daemon=True).start()
        return inbox


def _serve(inbox: SimpleQueue) -> None:
    while True:
        _serve_one(inbox)  # a call of its own, so that an idle thread holds on to no batch


def _serve_one(inbox: SimpleQueue) -> None:
    task, outcomes = inbox.get()
    outcome = None
    try:
        task()
    except BaseException as error:
        outcome = error
    _idle.append(inbox)
    outcomes.put(outcome)
