"""TensorBoard. Nothing that goes wrong here ends a run."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from torch.utils.tensorboard import SummaryWriter

from lclr_torch.reporting.events import Epoch, Reporter
from lclr_torch.reporting.sweeps.jobs import NOT_SETTINGS

log = logging.getLogger(__name__)


class Dashboard(Reporter):
    """Writes events into `folder`. `settings` is the run's nested config."""

    def __init__(self, folder: Path, settings: Mapping[str, Any]) -> None:
        self._writer = SummaryWriter(str(folder), flush_secs=2)
        self._settings = dict(_flattened(settings))

    def epoch(self, epoch: Epoch) -> None:
        scalars = {
            "train/objective": epoch.objective,
            "train/loss": epoch.loss,
            **{f"dev/{name}": value for name, value in epoch.dev.items()},
            "solver/seconds": epoch.solver_seconds,
            **{f"solver/{route}": count for route, count in epoch.solves.items()},
        }
        for tag, value in scalars.items():
            with _forgiven(tag):
                self._writer.add_scalar(tag, value, epoch.number)
        for block, weights in epoch.weights.items():
            with _forgiven(f"the weights of {block}"):
                self._writer.add_histogram(
                    f"weights/{block}", weights, epoch.number, bins="sturges"
                )
        if _is_pictured(epoch.number):
            with _forgiven("pictures"):
                for tag, image in epoch.pictures().items():
                    self._writer.add_image(tag, image, epoch.number, dataformats="HWC")

    def finish(self, metrics: Mapping[str, Any]) -> None:
        results = {
            f"result/{split}_{name}": value
            for split in ("dev", "test", "two_stage")
            for name, value in (metrics[split] or {}).items()
        }
        with _forgiven("hyperparameters"):
            self._writer.add_hparams(self._settings, results, run_name=".")

    def close(self) -> None:
        with _forgiven("the last events"):
            self._writer.close()


def _is_pictured(epoch: int) -> bool:
    """Structures change most at first, and a picture can cost as much as an epoch."""
    return epoch <= 2 or epoch % 5 == 0


def _flattened(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Dotted keys, with values of the few types that TensorBoard takes."""
    for key, value in settings.items():
        if value is None or key in NOT_SETTINGS:
            continue
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            plain = value.item() if isinstance(value, np.generic) else value
            yield prefix + key, plain if isinstance(plain, int | float | str) else str(plain)


@contextmanager
def _forgiven(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        log.warning("could not log %s to TensorBoard: %s", what, error)
