"""A line of JSON for each epoch, from which `lclr report` draws its curves."""

import json
from pathlib import Path

from lclr_torch.reporting.events import Epoch, Reporter

HISTORY_FILE = "history.jsonl"


class History(Reporter):
    def __init__(self, folder: Path) -> None:
        self._path = folder / HISTORY_FILE
        self._path.write_text("")

    def epoch(self, epoch: Epoch) -> None:
        figures = {key: getattr(epoch, key) for key in ("seconds", "objective", "loss", "dev")}
        with self._path.open("a") as lines:
            print(json.dumps({"epoch": epoch.number} | figures, default=float), file=lines)
