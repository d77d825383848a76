"""Methods take turns, so that a machine whose speed drifts favours none."""

from collections.abc import Callable, Iterable
from time import perf_counter
from typing import Any

import numpy as np


def race(*methods: Callable[[], Any], rounds: int = 7) -> tuple[list[float], list[Any]]:
    """The median seconds of each method, and its result. A first round is not counted."""
    seconds, results = np.empty((rounds + 1, len(methods))), [None] * len(methods)
    for turn, k in np.ndindex(seconds.shape):
        began = perf_counter()
        results[k] = methods[k]()
        seconds[turn, k] = perf_counter() - began
    return np.median(seconds[1:], axis=0).tolist(), results


def agree(ours: Any, theirs: Any, tolerance: float = 1e-6) -> None:
    np.testing.assert_allclose(np.asarray(ours), np.asarray(theirs), rtol=tolerance, atol=tolerance)


def duration(seconds: float) -> str:
    unit, size = next((u for u in [("s", 1), ("ms", 1e-3)] if seconds >= u[1]), ("µs", 1e-6))
    return f"{float(f'{seconds / size:.3g}'):g} {unit}"


def ratio(times: float) -> str:
    return f"{float(f'{times:.3g}'):,g}×"


def table(header: list[str], rows: Iterable[list[str]]) -> None:
    print(f"| {' | '.join(header)} |\n|---{'|--:' * (len(header) - 1)}|")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
    print()
