"""Why learn the structure? Match Hebrew city names to English ones, with a heuristic and without.

make run
"""

import contextlib
import io
import os
import shlex
import sys
from datetime import datetime
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table

import lclr_torch as lclr

JOBS = {"with": "task.sounds=true", "without": "task.sounds=false"}
LETTERS = range(7, 10)  # in a name that is drawn


def train(name: str, folder: str) -> lclr.Run:
    print(f"Training {name} a romanisation table", file=sys.stderr)
    with contextlib.redirect_stdout(io.StringIO()):  # each job's own closing table
        return lclr.train([JOBS[name], f"hydra.run.dir={folder}/{name}_table"])


def accuracies(runs: dict[str, lclr.Run]) -> Table:
    table = Table("test accuracy", "two-stage", "LCLR", box=box.SIMPLE_HEAD)
    for name, run in runs.items():
        figures = (f"{run.metrics[key]['accuracy']:.1%}" for key in ("two_stage", "test"))
        table.add_row(f"{name} a romanisation table", *figures)
    return table


def alignment(run: lclr.Run) -> str:
    """Of the first such test name whose two spellings differ in length, so that there is a choice.

    Each Hebrew letter ends a line of its own, where no terminal will reorder it.
    """
    record = next(
        own
        for own in run.predictions["test"]
        if len(own["tokens_b"]) + 1 < len(own["tokens_a"]) in LETTERS and own["a"].isalpha()
    )
    a, b = record["tokens_a"], record["tokens_b"]
    guess = run.two_stage(run.task.encode([(record["a"], record["b"])])).h["match"][0]
    grids = guess.nonzero().tolist(), record["alignment"]
    lines = [f"{'the heuristic':{2 * len(a)}}    LCLR", "     ".join([" ".join(a)] * 2)]
    for j, letter in enumerate(b):
        rows = (" ".join("●" if [i, j] in own else "·" for i in range(len(a))) for own in grids)
        lines.append(f"{'     '.join(rows)}   {letter}")
    return "\n".join(f"  {line}" for line in lines)


def main() -> None:
    folder = f"outputs/{datetime.now():%Y-%m-%d/%H-%M-%S.%f}"
    runs = {name: train(name, folder) for name in JOBS}
    Console().print(accuracies(runs))
    print("Two-stage aligns letters by a fixed heuristic. With no table it follows the diagonal.")
    print("LCLR learns the alignment from nothing but which names match:\n")
    print(alignment(runs["without"]))
    tensorboard = os.path.relpath(Path(sys.executable).with_name("tensorboard"))
    print("\nBoth runs are saved. To see their curves and more alignments:")
    print(" ", shlex.join([tensorboard, "--logdir", folder]))


if __name__ == "__main__":
    main()
