"""TensorBoard. Nothing that goes wrong here ends a run."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.summary_pb2 import Summary
from torch.utils.tensorboard import SummaryWriter

from lclr_torch.reporting import hparams
from lclr_torch.reporting.events import Epoch, Pictures, Reporter

log = logging.getLogger(__name__)


class Dashboard(Reporter):
    """Writes events into `folder`.

    Args:
        settings: the run's nested config.
        swept: its values of the keys that its sweep varies.
    """

    def __init__(self, folder: Path, settings: Mapping[str, Any], swept: hparams.Values) -> None:
        self._writer = SummaryWriter(str(folder), flush_secs=2)
        self._values, self._swept = dict(hparams.flattened(settings)) | dict(swept), list(swept)
        self._last_pictured: int | None = None
        with _forgiven("hyperparameters"):
            self._add(hparams.session_start(self._values))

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
            self._add_pictures(epoch.number, epoch.pictures)

    def kept(self, number: int, pictures: Pictures) -> None:
        """TensorBoard opens on the pictures that were written last, whatever their step."""
        if number != self._last_pictured:
            self._add_pictures(number, pictures)

    def finish(self, metrics: Mapping[str, Any]) -> None:
        results = _results(metrics)
        with _forgiven("the results"):
            for tag, value in results.items():
                self._writer.add_scalar(tag, value)
            if self._swept:  # or else TensorBoard finds what differs among the runs that it shows
                self._add(hparams.experiment(self._values, self._swept, list(results)))
            self._add(hparams.session_end())

    def close(self) -> None:
        with _forgiven("the last events"):
            self._writer.close()

    def _add_pictures(self, number: int, pictures: Pictures) -> None:
        self._last_pictured = number
        with _forgiven("pictures"):
            for tag, image in pictures().items():
                self._writer.add_image(tag, image, number, dataformats="HWC")

    def _add(self, summary: Summary) -> None:
        self._writer.file_writer.add_summary(summary)  # type: ignore[attr-defined]


def _is_pictured(epoch: int) -> bool:
    """Structures change most at first, and a picture can cost as much as an epoch."""
    return epoch in (0, 1, 4) or epoch % 16 == 0


def _results(metrics: Mapping[str, Any]) -> dict[str, float]:
    """Metric by metric, since HParams opens on the first few: the dev metric, then the test's."""
    splits = {split: metrics[split] or {} for split in ("dev", "test", "two_stage")}
    names = dict.fromkeys([metrics["dev_metric"], *splits["test"], *splits["dev"]])
    return {
        f"result/{split}_{name}": figures[name]
        for name in names
        for split, figures in splits.items()
        if name in figures
    }


@contextmanager
def _forgiven(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        log.warning("could not log %s to TensorBoard: %s", what, error)
