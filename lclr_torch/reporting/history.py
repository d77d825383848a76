"""A line of JSON for each epoch, from which `lclr report` draws its curves."""

import json
from pathlib import Path

from lclr_torch.reporting.events import Epoch, Reporter
from lclr_torch.reporting.run_files import HISTORY_FILE
from lclr_torch.support.files import json_line, write_atomically


class History(Reporter):
    def __init__(self, folder: Path) -> None:
        self._path = folder / HISTORY_FILE
        lines = self._path.read_bytes().splitlines(keepends=True) if self._path.exists() else []
        self._lines = {json.loads(line)["epoch"]: line.decode() for line in lines}  # if resumed

    def epoch(self, epoch: Epoch) -> None:
        figures = {key: getattr(epoch, key) for key in ("seconds", "objective", "loss", "dev")}
        self._lines[epoch.number] = json_line({"epoch": epoch.number} | figures)
        write_atomically(self._path, "".join(self._lines.values()).encode())
