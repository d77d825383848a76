"""What training tells the outside world."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from lclr_torch.data.splits import Splits
from lclr_torch.reporting.metrics import Metrics

Pictures = Callable[[], Mapping[str, np.ndarray]]  # RGB images by tag, drawn when asked for


@dataclass(frozen=True, eq=False)
class Epoch:
    """The state after an epoch. Number 0 is the start."""

    number: int
    seconds: float  # of training so far, without what is only done to report on it
    objective: float
    loss: float
    dev: Metrics
    solves: Mapping[str, int]  # since the last epoch, as is the time
    solver_seconds: float
    weights: Mapping[str, np.ndarray]
    pictures: Pictures


class Reporter:
    """Override the events that are of interest."""

    def start(self, data: Splits) -> None:
        """Every row has passed its checks."""

    def progress(self, activity: str, done: int = 0, total: int | None = None) -> None:
        pass

    def epoch(self, epoch: Epoch) -> None:
        pass

    def kept(self, number: int, pictures: Pictures) -> None:
        """Training has ended, and the model is back at its best epoch."""

    def finish(self, metrics: Mapping[str, Any]) -> None:
        pass

    def close(self) -> None:
        """The job has ended, well or not."""
