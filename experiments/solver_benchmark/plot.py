"""The benchmark's picture: mean times on each workload, and their growth with length."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from experiments.solver_benchmark.timing import Timing

# Colour and marker. Ours are strong and the peers muted.
_STYLES = {
    "auto": ("#0072b2", "o"),
    "highs": ("#009e73", "s"),
    "highspy MIP": ("#d55e00", "^"),
    "highspy MIP, tuned": ("#e69f00", "v"),
    "cvxpy, tuned": ("#999999", "D"),
    "scipy.optimize.milp, tuned": ("#555555", "x"),
}


def draw(workloads: list[Timing], growth: dict[str, dict[int, list[Timing]]], file: Path) -> None:
    figure = Figure(figsize=(4.2 * (1 + len(growth)), 4.2), layout="constrained")
    first, *others = figure.subplots(1, 1 + len(growth), squeeze=False)[0]
    _draw_workloads(first, workloads)
    for axes, (name, by_size) in zip(others, growth.items(), strict=True):
        _draw_growth(axes, name, by_size)
    for axes in figure.axes:
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*first.get_legend_handles_labels(), loc="outside lower center", ncols=6)
    figure.savefig(file, dpi=110)


def _draw_workloads(axes: Axes, timings: list[Timing]) -> None:
    for method, (colour, marker) in _STYLES.items():
        series = [timing for timing in timings if timing.method == method]
        means, names = (
            [1e3 * timing.mean for timing in series],
            [timing.workload for timing in series],
        )
        axes.plot(means, names, marker, color=colour, label=method)
    axes.set(xscale="log", xlabel="mean ms per pair", title="Workloads")
    axes.invert_yaxis()


def _draw_growth(axes: Axes, name: str, by_size: dict[int, list[Timing]]) -> None:
    for method, (colour, marker) in _STYLES.items():
        points = {
            size: 1e3 * timing.mean
            for size, timings in by_size.items()
            for timing in timings
            if timing.method == method and not timing.timeouts
        }
        axes.plot(list(points), list(points.values()), marker=marker, color=colour)
    axes.set(xscale="log", yscale="log", xlabel="tokens a side", ylabel="mean ms per pair")
    axes.set_title(f"Growth: {name}")
    axes.set_xticks(list(by_size), list(map(str, by_size)))
    axes.set_xticks([], minor=True)
