"""A grid or a comparison as a table: one for people, and one for programs."""

from collections.abc import Iterable, Sequence
from typing import Any

from lclr_torch.reporting.metrics import is_fraction
from lclr_torch.reporting.sweeps.bootstrap import CONFIDENCE, RESAMPLES, Difference
from lclr_torch.reporting.sweeps.formats import Table
from lclr_torch.reporting.sweeps.grid import Cell, Grid, Summary
from lclr_torch.reporting.sweeps.jobs import Status

BASELINE = "two-stage"
_NOTHING = "–"
_EMPTY = Cell(jobs=())
_SETBACKS = (Status.FAILED, Status.UNFINISHED, Status.UNSUPPORTED)


def grid_table(grid: Grid) -> Table:
    shown = [(column, metric) for column in grid.columns for metric in grid.metrics(column) or [""]]
    firsts = dict(reversed(shown))
    figures, rows = [], [[label or _NOTHING for label in row] for row in grid.rows]
    for column, metric in shown:
        cells = [grid.cells.get((row, column), _EMPTY) for row in grid.rows]
        lost = [setbacks(cell) if metric == firsts[column] else "" for cell in cells]
        figures.append((grid.title(column=column), metric))
        for entries, cell, remark in zip(rows, cells, lost, strict=True):
            entries.append(_entry(metric, cell.summary(metric), remark))
        if grid.shows_baseline(column, metric):
            figures.append((grid.title(column=column), BASELINE))
            for entries, cell in zip(rows, cells, strict=True):
                entries.append(_entry(metric, cell.summary(metric, baseline=True)))
    seeds = sorted({len(cell.runs) for cell in grid.cells.values() if cell.runs}, reverse=True)
    caption = _units(metric for _, metric in shown)
    if seeds and seeds[0] > 1:
        caption += f" Mean ± standard deviation over {seeds[0]} seeds."
    if any(name == BASELINE for _, name in figures):
        caption += " Two-stage is the baseline of the figure to its left."
    notes = [
        f"{grid.title(row, column)}: {'; '.join(remarks)}"
        for row, column, cell in grid.in_order()
        if (remarks := _remarks(cell, seeds[0] if seeds else 0))
    ]
    notes += [f"{job.folder}: {why}" for *_, cell in grid.in_order() for job, why in cell.left_out]
    return Table(grid.row_keys, figures, rows, caption, notes)


def grid_records(grid: Grid) -> list[dict[str, Any]]:
    """One for each cell and metric, with the figures as fractions."""
    records = []
    for row, column, cell in grid.in_order():
        labels = dict(zip((*grid.row_keys, *grid.column_keys), (*row, *column), strict=True))
        setbacks = {str(status): cell.count(status) for status in _SETBACKS}
        for metric in grid.metrics(column) or [""]:
            summary = {"metric": metric, **cell.summary(metric)._asdict(), "picked": cell.picked}
            mean, std, _ = cell.summary(metric, baseline=True)
            baseline = {"two_stage_mean": mean, "two_stage_std": std}
            records.append(labels | summary | setbacks | baseline)
    return records


def difference_table(differences: Sequence[Difference], first: str, second: str) -> Table:
    rows = [
        [
            each.where,
            each.metric,
            _entry(each.metric, each.first),
            _entry(each.metric, each.second),
            _number(each.metric, each.mean, "+z"),
            " to ".join(_number(each.metric, end, "+z") for end in each.interval or ()) or _NOTHING,
        ]
        for each in differences
    ]
    figures = [("", name) for name in (first, second, "difference", f"{CONFIDENCE:.0%} interval")]
    caption = _units(each.metric for each in differences)
    caption += f" Paired bootstrap over test items, {RESAMPLES:,} resamples."
    if any(side.seeds > 1 for each in differences for side in (each.first, each.second)):
        caption += " It leaves out the spread over seeds, which ± shows."
    whole = dict.fromkeys(each.metric for each in differences if each.interval is None)
    notes = [f"{metric} cannot be taken apart into test items" for metric in whole]
    if any(each.where for each in differences):
        return Table(["where", "metric"], figures, rows, caption, notes)
    return Table(["metric"], figures, [row[1:] for row in rows], caption, notes)


def difference_records(differences: Sequence[Difference]) -> list[dict[str, Any]]:
    return [
        {"where": each.where, "metric": each.metric}
        | {"first": each.first.mean, "second": each.second.mean, "difference": each.mean}
        | dict(zip(("low", "high"), each.interval or (None, None), strict=True))
        for each in differences
    ]


def _number(metric: str, value: float, sign: str = "") -> str:
    return f"{100 * value:{sign}.1f}" if is_fraction(metric) else f"{value:{sign}.3f}"


def _units(metrics: Iterable[str]) -> str:
    fractions = {metric: is_fraction(metric) for metric in metrics}
    if not (plain := [metric for metric, fraction in fractions.items() if not fraction]):
        return "Test figures in percent."
    if len(plain) == len(fractions):
        return "Test figures."
    return f"Test figures in percent, except {', '.join(plain)}."


def setbacks(cell: Cell) -> str:
    if not cell.runs and len({job.status for job in cell.jobs}) == 1:
        return str(cell.jobs[0].status)
    return ", ".join(f"{cell.count(status)} {status}" for status in _SETBACKS if cell.count(status))


def _entry(metric: str, summary: Summary, lost: str = "") -> str:
    if summary.mean is None:
        return lost or _NOTHING
    entry = _number(metric, summary.mean)
    if summary.std is not None:
        entry += f" ± {_number(metric, summary.std)}"
    return f"{entry} ({lost})" if lost else entry


def _remarks(cell: Cell, usual_seeds: int) -> list[str]:
    remarks = [f"{cell.picked}, the best of {cell.choices} on dev"] if cell.picked else []
    if 0 < len(cell.runs) < usual_seeds:
        remarks.append(f"{len(cell.runs)} seeds" if len(cell.runs) > 1 else "1 seed")
    return remarks
