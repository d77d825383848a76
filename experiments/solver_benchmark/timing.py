"""Timing methods against each other, and checking that they agree."""

from dataclasses import dataclass
from time import perf_counter

import numpy as np

from experiments.solver_benchmark.methods import SETTINGS, Call, Method, Peer
from experiments.solver_benchmark.workloads import Pair

_REPEAT_FOR = 1.0  # seconds; a shorter run is repeated, and the median taken
_MAX_REPEATS = 15
_PILOT = 6


@dataclass(frozen=True)
class Timing:
    """Seconds for each pair."""

    workload: str
    method: str
    pairs: int
    mean: float
    median: float | None = None  # of pairs that were solved one at a time
    worst: float | None = None
    timeouts: int = 0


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
        figures = seconds.mean(), np.median(seconds), seconds.max()
        return Timing(self.name, name, len(seconds), *figures, timeouts=timeouts)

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
