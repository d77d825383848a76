"""A grid as pictures: the test figures, and the objective against time."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter

from lclr_torch.errors import LCLRError
from lclr_torch.reporting.metrics import is_fraction
from lclr_torch.reporting.run_files import HISTORY_FILE
from lclr_torch.reporting.sweeps.formats import printable
from lclr_torch.reporting.sweeps.grid import Grid, Labels
from lclr_torch.reporting.sweeps.jobs import Job
from lclr_torch.reporting.sweeps.tables import setbacks

_PANELS_PER_LINE = 4
_TITLE_WIDTH = 36
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")
_MARKERS = "osD^vP"
_STYLE: Any = {
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "axes.grid": True,
    "grid.alpha": 0.25,
    "savefig.dpi": 120,
}


@rc_context(_STYLE)
def plot_figures(grid: Grid, path: Path) -> None:
    """A panel for each column and metric: every seed, and their mean ± standard deviation."""
    shown = [(column, metric) for column in grid.columns for metric in grid.metrics(column)]
    names = [printable(grid.title(row)) for row in grid.rows]
    margin, height = 0.08 * max(map(len, names)), 1.2 + 0.3 * len(names)
    figure, panels = _panels(len(shown), (2.8, height), margin=margin, share_y=True)
    for axes, (column, metric) in zip(panels, shown, strict=True):
        scale, unit = (100, " (%)") if is_fraction(metric) else (1, "")
        for y, row in enumerate(grid.rows):
            if (cell := grid.cells.get((row, column))) is None:
                continue
            if len(figures := scale * cell.figures(metric)):
                spread = figures.std(ddof=1) if len(figures) > 1 else None
                axes.plot(figures, np.full(len(figures), y), "|", color="0.55", markersize=11)
                axes.errorbar(figures.mean(), y, xerr=spread, fmt="o", color=_COLOURS[0])
            where = axes.get_yaxis_transform()
            axes.text(0.02, y - 0.15, setbacks(cell), transform=where, color=_COLOURS[1], size=8)
        axes.set_yticks(range(len(names)), names)
        axes.set(ylim=(len(names) - 0.5, -0.5), xlabel=f"test {printable(metric)}{unit}")
        axes.set_title(fill(printable(grid.title(column=column)), _TITLE_WIDTH))
    _save(figure, path)


@rc_context(_STYLE)
def plot_curves(grid: Grid, path: Path) -> None:
    """A line for each run. Only runs that minimise the same objective share a panel."""
    alike: dict[str, list[tuple[Labels, Job]]] = defaultdict(list)
    for row, column, cell in grid.in_order():
        for run in cell.runs:
            if run.metrics.get("best_epoch") is not None:  # two-stage has no epochs
                alike[f"{grid.title(column=column)} {_objective(run)}".strip()].append((row, run))
    figure, panels = _panels(len(alike), (4.4, 3.6), margin=0.6, share_y=False)
    legend = {}
    for axes, (title, runs) in zip(panels, alike.items(), strict=True):
        for row, run in runs:
            history, k = run.lines(HISTORY_FILE), grid.rows.index(row)
            points = ([epoch[name] for epoch in history] for name in ("seconds", "objective"))
            colour, marker = _COLOURS[k % len(_COLOURS)], _MARKERS[k % len(_MARKERS)]
            [line] = axes.plot(*points, color=colour, marker=marker, ms=3, lw=1.2)
            legend[printable(grid.title(row))] = line
        axes.set(xlabel="seconds of training", ylabel="objective", yscale="log")
        axes.set_title(fill(printable(title), _TITLE_WIDTH + 14))
        axes.yaxis.set_major_formatter(LogFormatter())
        axes.yaxis.set_minor_formatter(LogFormatter(minor_thresholds=(2, 0.5)))
    figure.legend(legend.values(), legend, loc="outside lower center", ncols=3, frameon=False)
    _save(figure, path)


def _objective(run: Job) -> str:
    keys = "model", "loss", "trainer.C", "trainer.gold_C", "trainer.labels"
    named = zip(keys, run.values(keys), strict=True)
    return " ".join(f"{k.rpartition('.')[2]}={v}" for k, v in named if v not in ("", "linear"))


def _panels(
    count: int, size: tuple[float, float], *, margin: float, share_y: bool
) -> tuple[Figure, Sequence[Axes]]:
    if count == 0:
        raise LCLRError("there is nothing to plot: no run that has such figures has finished")
    lines = -(-count // _PANELS_PER_LINE)
    across = -(-count // lines)
    figure = Figure((margin + across * size[0], lines * size[1]), layout="constrained")
    panels = list(figure.subplots(lines, across, squeeze=False, sharey=share_y).flat)
    for spare in panels[count:]:
        spare.remove()
    return figure, panels[:count]


def _save(figure: Figure, path: Path) -> None:
    try:
        figure.savefig(path)
    except (OSError, ValueError) as error:
        raise LCLRError(f"cannot write {path}: {error}") from error
