"""Time `ILPLayer` against MIP solvers, print Markdown tables, and draw a plot."""

import argparse
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from experiments.solver_benchmark import methods, plot, workloads
from experiments.solver_benchmark.methods import Method, Peer, layer
from experiments.solver_benchmark.timing import Bench, Timing, pooled

_STOCK, _TUNED = "highspy MIP", "highspy MIP, tuned"
_PART = 100  # pairs on which the methods take turns
_MORE_NAMES = 40  # the kernel aligns this many times as many pairs as the slower methods
_WORKLOADS = "positive", "mixed", "pruned", "capped", "names"
_STAGES = "early", "late"
_SIZES = 10, 20, 50, 100, 200
_TOO_SLOW = 0.7  # a method whose mean is longer, in seconds, skips the larger sizes

_Entry = tuple[str, Method, int]  # a name, a method, and how many pairs of each part it solves


def main() -> None:
    parser = argparse.ArgumentParser("python -m experiments.solver_benchmark", description=__doc__)
    add = parser.add_argument
    add("--trees", type=Path, help="a folder of {positive,mixed,pruned}.jsonl.gz; default: random")
    add("--names", type=Path, help="a Wikidata transliteration file; default: random lengths")
    add("--run", type=Path, help="a run of a sentence task, for the workloads early and late")
    add("--workloads", nargs="+", choices=_WORKLOADS + _STAGES, help="default: all")
    add("--pairs", type=int, default=300, help="pairs of trees in each workload")
    add("--sample", type=int, default=10, help="how many in a hundred cvxpy and SciPy solve")
    add("--sizes", type=int, nargs="+", default=_SIZES, help="tokens a side, for the growth curves")
    add("--plot", type=Path, default=Path("solver_benchmark.png"))
    options = parser.parse_args()
    torch.set_num_threads(1)

    chosen = options.workloads or _WORKLOADS + (_STAGES if options.run else ())
    if not options.run and set(chosen) & set(_STAGES):
        parser.error("early and late need --run")
    timings = [t for name in chosen for t in _report(_time_workload(name, options))]
    draws = {
        "random trees": partial(workloads.random_trees, "positive"),
        "alignment": lambda size, rng: workloads.random_alignment(size, size, rng),
    }
    growth = {name: _grow(name, draw, options.sizes) for name, draw in draws.items()}
    plot.draw(timings, growth, options.plot)


def _time_workload(name: str, options: argparse.Namespace) -> Iterator[Timing]:
    if name == "names":
        pairs = workloads.names(options.names, _MORE_NAMES * options.pairs)
    elif name in _STAGES:
        pairs = workloads.training(options.run, name, options.pairs)
    elif name == "capped":
        pairs = workloads.at_most(5, workloads.trees("positive", options.trees, options.pairs))
    else:
        pairs = workloads.trees(name, options.trees, options.pairs)
    bench = Bench(name, pairs)
    peers = _peers(bench, options.sample)
    time_part, size = (
        (_time_names, _MORE_NAMES * _PART) if name == "names" else (_time_trees, _PART)
    )
    for part in bench.parts(size):
        yield from time_part(part, peers)


def _peers(bench: Bench, sample: int) -> list[_Entry]:
    stock = Peer(methods.with_highspy, {})
    tuned = bench.best_settings(stock)
    return [
        (_STOCK, stock, _PART),
        (_TUNED, tuned, _PART),
        ("cvxpy, tuned", replace(tuned, load=methods.with_cvxpy), sample),
        ("scipy.optimize.milp, tuned", replace(tuned, load=methods.with_scipy), sample),
    ]


def _time_ours(bench: Bench, name: str, method: Method, count: int | None = None) -> Timing:
    """The mean in one batch; the median and the worst case one pair at a time."""
    in_batch = bench.batched(name, method, len(bench.pairs), count)
    return replace(in_batch, singles=bench.singly(name, method, count).singles)


def _time_trees(bench: Bench, peers: list[_Entry]) -> Iterator[Timing]:
    everything = len(bench.pairs)
    yield from (bench.singly(*peer) for peer in peers)
    yield _time_ours(bench, "auto", layer("auto"))
    yield bench.batched("auto, 2 workers", layer("auto", workers=2), everything)
    yield _time_ours(bench, "highs", layer("highs"))
    yield bench.batched("highs, 2 workers", layer("highs", workers=2), everything)
    yield bench.batched("highs, warm_start", layer("highs", warm_start=True), everything)


def _time_names(bench: Bench, peers: list[_Entry]) -> Iterator[Timing]:
    everything, count = len(bench.pairs), -(-len(bench.pairs) // _MORE_NAMES)
    yield from (bench.singly(name, peer, min(cap, count)) for name, peer, cap in peers)
    yield _time_ours(bench, "highs", layer("highs"), count)
    yield bench.batched("highs, warm_start", layer("highs", warm_start=True), everything, count)
    yield _time_ours(bench, "auto", layer("auto"))
    yield bench.batched("auto, padded", layer("auto", padded=True), everything)
    for batch in (256, 64):
        yield bench.batched(f"auto, batches of {batch}", layer("auto"), batch)
        yield bench.batched(f"auto, padded, batches of {batch}", layer("auto", padded=True), batch)
    yield bench.batched("bare DP", methods.bare_dp, everything)


def _grow(name: str, draw: Callable, sizes: Iterable[int]) -> dict[int, list[Timing]]:
    running = {
        _STOCK: Peer(methods.with_highspy, {}),
        _TUNED: Peer(methods.with_highspy, methods.SETTINGS[-1]),
        "highs": layer("highs"),
    }
    by_size, rng = {}, np.random.default_rng(0)
    for size in sizes:
        bench = Bench(f"{name}, {size}", [draw(size, rng) for _ in range(max(200 // size, 3))])
        timings = [bench.singly(*item) for item in running.items()]
        running = {t.method: running[t.method] for t in timings if t.mean < _TOO_SLOW}
        by_size[size] = _report([*timings, _time_ours(bench, "auto", layer("auto"))])
    return by_size


def _report(timings: Iterable[Timing]) -> list[Timing]:
    """Print one workload's table."""
    timings = pooled(timings)
    means = {timing.method: timing.mean for timing in timings}
    print(f"\n| {timings[0].workload} | pairs | mean, ms | median | worst | × MIP | × tuned MIP |")
    print("|---|" + "--:|" * 6)
    for timing in timings:
        cells = [_figure(1e3 * timing.mean)]
        cells += [
            _figure(1e3 * f(timing.singles)) if timing.singles else "" for f in (np.median, max)
        ]
        cells += [_figure(means[p] / timing.mean) if p in means else "" for p in (_STOCK, _TUNED)]
        note = f" ({timing.timeouts} out of time)" if timing.timeouts else ""
        print(f"| {timing.method}{note} | {timing.pairs} | {' | '.join(cells)} |", flush=True)
    return timings


def _figure(number: float) -> str:
    return f"{float(f'{number:.3g}'):,g}"


if __name__ == "__main__":
    main()
