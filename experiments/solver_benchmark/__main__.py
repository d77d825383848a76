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
from experiments.solver_benchmark.timing import Bench, Timing

_STOCK, _TUNED = "highspy MIP", "highspy MIP, tuned"
_SIZES = 10, 20, 50, 100, 200
_TOO_SLOW = 0.7  # a method whose mean is longer, in seconds, skips the larger sizes


def main() -> None:
    parser = argparse.ArgumentParser("python -m experiments.solver_benchmark", description=__doc__)
    add = parser.add_argument
    add("--trees", type=Path, help="a folder of {positive,mixed,pruned}.jsonl.gz; default: random")
    add("--names", type=Path, help="a Wikidata transliteration file; default: random lengths")
    add("--pairs", type=int, default=300, help="pairs of trees in each workload")
    add("--sample", type=int, default=30, help="how many of them cvxpy and SciPy solve")
    add("--sizes", type=int, nargs="+", default=_SIZES, help="tokens a side, for the growth curves")
    add("--plot", type=Path, default=Path("solver_benchmark.png"))
    options = parser.parse_args()
    torch.set_num_threads(1)

    trees = partial(workloads.trees, folder=options.trees, count=options.pairs)
    benches = [Bench(kind, trees(kind)) for kind in ("positive", "mixed", "pruned")]
    benches.append(Bench("positive, at most 5", workloads.at_most(5, benches[0].pairs)))
    timings = [t for bench in benches for t in _report(_time_trees(bench, options.sample))]
    names = Bench("names", workloads.names(options.names, 14 * options.pairs))
    timings += _report(_time_names(names, options.pairs, options.sample))
    draws = {
        "random trees": partial(workloads.random_trees, "positive"),
        "alignment": lambda size, rng: workloads.random_alignment(size, size, rng),
    }
    growth = {name: _grow(name, draw, options.sizes) for name, draw in draws.items()}
    plot.draw(timings, growth, options.plot)


def _time_peers(bench: Bench, count: int | None, sample: int) -> Iterator[Timing]:
    stock = Peer(methods.with_highspy, {})
    tuned = bench.best_settings(stock)
    yield bench.singly(_STOCK, stock, count)
    yield bench.singly(_TUNED, tuned, count)
    yield bench.singly("cvxpy, tuned", replace(tuned, load=methods.with_cvxpy), sample)
    yield bench.singly(
        "scipy.optimize.milp, tuned", replace(tuned, load=methods.with_scipy), sample
    )


def _time_ours(bench: Bench, name: str, method: Method, count: int | None = None) -> Timing:
    """The mean in one batch; the median and the worst case one pair at a time."""
    in_batch = bench.batched(name, method, len(bench.pairs), count)
    return replace(bench.singly(name, method, count), mean=in_batch.mean)


def _time_trees(bench: Bench, sample: int) -> Iterator[Timing]:
    everything = len(bench.pairs)
    yield from _time_peers(bench, None, sample)
    yield _time_ours(bench, "auto", layer("auto"))
    yield bench.batched("auto, 2 workers", layer("auto", workers=2), everything)
    yield _time_ours(bench, "highs", layer("highs"))
    yield bench.batched("highs, 2 workers", layer("highs", workers=2), everything)
    yield bench.batched("highs, warm_start", layer("highs", warm_start=True), everything)


def _time_names(bench: Bench, count: int, sample: int) -> Iterator[Timing]:
    everything = len(bench.pairs)
    yield from _time_peers(bench, count, sample)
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
    timings = list(timings)
    means = {timing.method: timing.mean for timing in timings}
    print(f"\n| {timings[0].workload} | pairs | mean, ms | median | worst | × MIP | × tuned MIP |")
    print("|---|" + "--:|" * 6)
    for timing in timings:
        seconds = timing.mean, timing.median, timing.worst
        cells = ["" if s is None else _figure(1e3 * s) for s in seconds]
        cells += [_figure(means[p] / timing.mean) if p in means else "" for p in (_STOCK, _TUNED)]
        note = f" ({timing.timeouts} out of time)" if timing.timeouts else ""
        print(f"| {timing.method}{note} | {timing.pairs} | {' | '.join(cells)} |", flush=True)
    return timings


def _figure(number: float) -> str:
    return f"{float(f'{number:.3g}'):,g}"


if __name__ == "__main__":
    main()
