"""Rows whose structures are known, beside the labelled data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from lclr_torch.data.rows import Row
from lclr_torch.data.splits import Splits
from lclr_torch.learning.labels.kind import Record
from lclr_torch.reporting.metrics import Metrics
from lclr_torch.runs.inference import Predictor


class Agreement(NamedTuple):
    metrics: Metrics
    records: list[Record]  # each row's prediction, with its gold


@dataclass(frozen=True)
class Gold(Splits):
    """Gold to train on, to choose the epoch by and to test against. Any of them may be empty.

    This class has none. A subclass knows the form that its rows' gold has.

    Attributes:
        name: the key of the test rows' records in `Run.predictions`.
        dev_metric: the metric that picks the epoch, if the learner trains on gold.
    """

    train: Sequence[Row] = ()
    dev: Sequence[Row] = ()
    test: Sequence[Row] = ()

    name: ClassVar[str]
    dev_metric: ClassVar[str]

    def training_rows(self) -> Sequence[Row]:
        """With their `gold` as the task's `gold_parts` takes it."""
        return ()

    def compare(self, predictor: Predictor, rows: Sequence[Row]) -> Agreement:
        """How well the model's structures agree with those of some of these rows."""
        return Agreement({}, [])


NO_GOLD = Gold()
