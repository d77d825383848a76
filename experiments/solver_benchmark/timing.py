"""Timing methods against each other, and checking that they agree."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from time import perf_counter

import numpy as np

from experiments.solver_benchmark.methods import SETTINGS, Call, Method, Peer
from experiments.solver_benchmark.workloads import Pair

_REPEAT_FOR = 0.4  # seconds; a shorter run is repeated, and the median taken
_MAX_REPEATS = 9
_PILOT = 6


@dataclass(frozen=True)
class Timing:
    """Seconds for each pair."""

    workload: str
    method: str
    pairs: int
    mean: float
    singles: tuple[float, ...] = ()  # of pairs that were solved one at a time
    timeouts: int = 0


def pooled(timings: Iterable[Timing]) -> list[Timing]:
    """One timing for each method, from those of the parts of a workload."""
    pool: dict[str, Timing] = {}
    for new in timings:
        old = pool.get(new.method, replace(new, pairs=0, singles=(), timeouts=0))
        pairs = old.pairs + new.pairs
        mean = (old.mean * old.pairs + new.mean * new.pairs) / pairs
        singles, timeouts = old.singles + new.singles, old.timeouts + new.timeouts
        pool[new.method] = Timing(new.workload, new.method, pairs, mean, singles, timeouts)
    return list(pool.values())


class Bench:
    """One workload. The first method to solve a pair sets its optimum, if none is on record."""

    def __init__(self, name: str, pairs: list[Pair]) -> None:
        self.name, self.pairs = name, pairs
        self._optima = np.array([pair.optimum for pair in pairs], float)

    def batched(self, name: str, method: Method, batch: int, count: int | None = None) -> Timing:
        """The mean over batches, as training sees it."""
        pairs = self.pairs[:count]
        method(pairs[:2])()  # compiles
        totals: list[float] = []
        while sum(totals) < _REPEAT_FOR and len(totals) < _MAX_REPEATS:
            calls = [method(pairs[k : k + batch]) for k in range(0, len(pairs), batch)]
            seconds, timeouts = self._run(name, calls)
            totals.append(seconds.sum())
        return Timing(
            self.name, name, len(pairs), np.median(totals) / len(pairs), timeouts=timeouts
        )

    def singly(self, name: str, method: Method, count: int | None = None) -> Timing:
        """Each pair by itself, once."""
        method(self.pairs[:1])()  # compiles
        calls = [method([pair]) for pair in self.pairs[:count]]
        seconds, timeouts = self._run(name, calls)
        return Timing(self.name, name, len(seconds), seconds.mean(), tuple(seconds), timeouts)

    def parts(self, size: int) -> list["Bench"]:
        """Methods take turns on these, so that a machine whose speed drifts favours none."""
        starts = range(0, len(self.pairs), size)
        return [Bench(self.name, self.pairs[start : start + size]) for start in starts]

    def best_settings(self, peer: Peer) -> Peer:
        """The peer with the settings that are fastest on a few pairs from across the workload."""
        pilot = Bench(self.name, self.pairs[:: max(len(self.pairs) // _PILOT, 1)])
        candidates = [Peer(peer.load, settings) for settings in SETTINGS]
        return min(candidates, key=lambda candidate: pilot.singly("pilot", candidate).mean)

    def _run(self, name: str, calls: list[Call]) -> tuple[np.ndarray, int]:
        seconds, answers = [], []
        for call in calls:
            began = perf_counter()
            answers.append(call())
            seconds.append(perf_counter() - began)
        values = np.concatenate(answers)
        optima = self._optima[: len(values)]
        np.copyto(optima, values, where=np.isnan(optima))
        wrong = np.flatnonzero(np.abs(values - optima) > 1e-6 * np.maximum(np.abs(optima), 1))
        if len(wrong):
            k = wrong[0]
            raise RuntimeError(f"{name}, {self.name}, pair {k}: {values[k]} is not {optima[k]}")
        return np.array(seconds), int(np.isnan(values).sum())
