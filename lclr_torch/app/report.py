"""`lclr report`."""

import sys
from argparse import Namespace

from lclr_torch.pairs.item_statistics import pair_statistics
from lclr_torch.reporting.sweeps import tables
from lclr_torch.reporting.sweeps.bootstrap import differences
from lclr_torch.reporting.sweeps.formats import FORMATS, as_csv
from lclr_torch.reporting.sweeps.grid import arrange
from lclr_torch.reporting.sweeps.jobs import find_jobs
from lclr_torch.reporting.sweeps.plots import plot_curves, plot_figures


def report(options: Namespace) -> None:
    grid = arrange(
        find_jobs(options.folders),
        rows=options.rows,
        columns=options.cols or (),
        select=options.select,
        metrics=options.metrics,
    )
    if options.compare:
        first, second = options.compare
        found = differences(grid, first, second, pair_statistics)
        table = tables.difference_table(found, first, second)
        records = tables.difference_records(found)
    else:
        table, records = tables.grid_table(grid), tables.grid_records(grid)
    if options.plot:
        plot_figures(grid, options.plot)
    if options.curves:
        plot_curves(grid, options.curves)
    sys.stdout.write(as_csv(records) if options.format == "csv" else FORMATS[options.format](table))
