"""A copy of a run that can be handed on: what loading needs, and a model card."""

from dataclasses import replace
from pathlib import Path

from lclr_torch.data.text_files import path_of
from lclr_torch.errors import LCLRError
from lclr_torch.reporting.run_files import CARD
from lclr_torch.runs.card import model_card
from lclr_torch.runs.run import Run
from lclr_torch.runs.storage import save
from lclr_torch.support.files import write_atomically


def export(run: Run, path: str | Path) -> Path:
    """Write a run's model, its threshold and a model card, but no row of any data.

    Args:
        path: a new or empty folder. It may have hidden files, as a clone of a repository does.
    """
    if not isinstance(run, Run):
        raise LCLRError(f"expected a run, as lclr.load gives one, got {run!r:.60}")
    folder = path_of(path)
    if folder.is_file() or any(folder.glob("[!.]*")):
        raise LCLRError(f"{folder} is not an empty folder; choose another")
    folder.mkdir(parents=True, exist_ok=True)
    run.finish()  # a model of an earlier format may still hold rows
    write_atomically(folder / CARD, model_card(run).encode(errors="backslashreplace"))
    save(replace(run, predictions={}), folder)
    return folder
