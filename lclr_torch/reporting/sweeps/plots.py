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
from lclr_torch.reporting.sweeps.tables import BASELINE, setbacks

_PANELS_PER_LINE = 4
_TITLE_WIDTH = 36
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")
_MARKERS = "osD^vP"
_LEARNER = {"color": _COLOURS[0], "marker": "o"}
_BASELINE = {"color": _COLOURS[1], "marker": "s", "markerfacecolor": "white"}
_ANY_MODEL, _ONE_SEED, _SPREAD = "trained model", "one seed", "mean ± standard deviation"
_SHIFT = 0.17  # of a row's height: a model is above its row's line, and its baseline below
_STYLE: Any = {
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "axes.grid": True,
    "grid.alpha": 0.25,
    "savefig.dpi": 120,
    "savefig.bbox": "tight",  # a key may be wider than the panels
}


@rc_context(_STYLE)
def plot_figures(grid: Grid, path: Path) -> None:
    """A panel for each column and metric: every seed and their mean, beside the baseline's."""
    shown = [(column, metric) for column in grid.columns for metric in grid.metrics(column)]
    names = [printable(grid.title(row)) for row in grid.rows]
    margin, height = 0.08 * max(map(len, names)), 1.5 + 0.45 * len(names)
    figure, panels = _panels(len(shown), (2.8, height), margin=margin, share_y=True)
    learners = {run.metrics.get("learner", _ANY_MODEL) for run in grid.runs()}
    learner = printable(learners.pop() if len(learners) == 1 else _ANY_MODEL)
    for axes, (column, metric) in zip(panels, shown, strict=True):
        scale, unit = (100, " (%)") if is_fraction(metric) else (1, "")
        shift = _SHIFT if grid.shows_baseline(column, metric) else 0
        for y, row in enumerate(grid.rows):
            if (cell := grid.cells.get((row, column))) is None:
                continue
            _draw_seeds(axes, scale * cell.figures(metric), y - shift, learner, _LEARNER)
            if shift:
                figures = scale * cell.figures(metric, baseline=True)
                _draw_seeds(axes, figures, y + shift, f"{BASELINE} baseline", _BASELINE)
            where = axes.get_yaxis_transform()
            axes.text(0.02, y - 0.25, setbacks(cell), transform=where, color="#b00020", size=8)
        axes.set_yticks(range(len(names)), names)
        axes.set(ylim=(len(names) - 0.5, -0.5), xlabel=f"test {printable(metric)}{unit}")
        axes.set_title(fill(printable(grid.title(column=column)), _TITLE_WIDTH))
    _add_key(figure, panels)
    _save(figure, path)


def _draw_seeds(axes: Axes, figures: np.ndarray, y: float, label: str, style: Any) -> None:
    if len(figures):
        axes.plot(figures.mean(), y, linestyle="", zorder=3, label=label, **style)
    if len(figures) > 1:
        ends = figures.mean() + figures.std(ddof=1) * np.array([-1, 1])
        axes.plot(figures, np.full(len(figures), y), "|", color="0.55", ms=11, label=_ONE_SEED)
        axes.plot(ends, [y, y], color="0.2", lw=1.2, label=_SPREAD)


def _add_key(figure: Figure, panels: Sequence[Axes]) -> None:
    """The models first, and then the marks that they share."""
    lines = {str(line.get_label()): line for axes in panels for line in axes.lines}
    labels = sorted(lines, key=lambda label: label in (_ONE_SEED, _SPREAD))
    columns = 4 if len(panels) > 1 else 2
    handles = [lines[label] for label in labels]
    figure.legend(handles, labels, loc="outside lower center", ncols=columns, frameon=False)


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
