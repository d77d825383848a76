"""A progress bar and epoch lines on stderr, and the closing table on stdout."""

import logging
import shlex
import shutil
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn
from rich.table import Table

from lclr_torch.reporting.events import Epoch, Reporter
from lclr_torch.reporting.metrics import shown

log = logging.getLogger(__name__)


class Terminal(Reporter):
    def __init__(self, folder: Path, *, bar: bool) -> None:
        self._folder = folder
        console = Console(stderr=True)
        animated = find_spec("ipywidgets") if console.is_jupyter else console.is_terminal
        self._bar = Progress(
            *Progress.get_default_columns()[:3],
            TimeElapsedColumn(),
            console=console,
            transient=True,
            disable=not (bar and animated),
        )
        self._task = self._bar.add_task("starting", total=None)
        self._bar.start()

    def progress(self, activity: str, done: int = 0, total: int | None = None) -> None:
        self._bar.update(self._task, description=activity, completed=done, total=total)

    def epoch(self, epoch: Epoch) -> None:
        words = []
        for subject, names in _by_subject(epoch.dev).items():
            figures = (f"{n.removeprefix(f'{subject}_')} {shown(n, epoch.dev[n])}" for n in names)
            words.append(f"{subject} {'  '.join(figures)}".lstrip())
        dev = "  ".join(words)
        log.info("epoch %2d  objective %9.1f  dev %s", epoch.number, epoch.objective, dev)

    def finish(self, metrics: Mapping[str, Any]) -> None:
        self.close()
        console = Console(markup=False, highlight=False, emoji=False)
        for subject, names in _by_subject(metrics["test"]).items():
            console.print(_closing_table(metrics, subject, names))
        solves = ", ".join(f"{n:,} {route}" for route, n in metrics["solves"].items() if n)
        folder = shlex.quote(str(self._folder))
        console.print(f"ILPs solved: {solves or 'none'}")
        console.print(f"Saved in {folder}. To see the curves and structures:", soft_wrap=True)
        console.print(f"  {_tensorboard()} --logdir {folder}", soft_wrap=True)

    def close(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()


def _by_subject(names: Iterable[str]) -> dict[str, list[str]]:
    """The metrics of structures are shown together, since their full names would fill a line."""
    subjects = defaultdict(list)
    for name in names:
        subject = "alignment" if name == "aer" else name.partition("_")[0]
        subjects[subject if subject in ("structure", "alignment") else ""].append(name)
    return subjects


def _closing_table(metrics: Mapping[str, Any], subject: str, names: list[str]) -> Table:
    table = Table(f"test {subject}s" if subject else "test set", box=box.SIMPLE_HEAD)
    for name in names:
        table.add_column(name.removeprefix(f"{subject}_"), justify="right")
    rows = {"two-stage": metrics["two_stage"]}
    if metrics["best_epoch"] is not None:
        rows[f"{metrics['learner']}, epoch {metrics['best_epoch']}"] = metrics["test"]
    for title, figures in rows.items():
        if figures:
            table.add_row(title, *(shown(name, figures[name]) for name in names))
    return table


def _tensorboard() -> str:
    """The command as it must be typed: `make run` does not activate its environment."""
    if shutil.which("tensorboard"):
        return "tensorboard"
    beside = Path(sys.executable).with_name("tensorboard")
    here = Path.cwd()
    return shlex.quote(str(beside.relative_to(here) if beside.is_relative_to(here) else beside))
