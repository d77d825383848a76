"""Yes or no: the answer is yes if f(x) ≥ 0, or once a run is calibrated, f(x) ≥ its threshold."""

from collections.abc import Sequence
from copy import copy
from numbers import Number
from typing import Any, Self

import numpy as np
from scipy.special import expit

from lclr_torch.errors import LCLRError
from lclr_torch.learning.labels.kind import LabelCells, LabelKind, Record
from lclr_torch.learning.labels.yes_no_words import read_labels, warn_of_folding
from lclr_torch.reporting.metrics import Metrics, decision_metrics


class YesNo(LabelKind):
    """The default kind of label. A loss gets it as a bool tensor."""

    name = "yes_no"
    default_loss = "hinge"
    is_yes_no = True
    threshold = 0.0
    _variety = "both"

    def label_of(self, value: Any) -> bool:
        number = value.item() if getattr(value, "shape", None) in ((), (1,)) else value
        if not isinstance(number, Number) or number not in (0, 1, -1):
            raise LCLRError(
                f"expected (x, label) with a bool, 0/1 or ±1 label, got {value!r:.40}; "
                "for other labels there are labels=classes and labels=graded"
            )
        return number == 1

    def read(self, cells: LabelCells) -> list[Any]:
        labels = read_labels(
            cells.texts, positive=cells.positive, trust_numbers=cells.trust_numbers
        )
        warn_of_folding(cells.source, dict(zip(cells.texts, labels, strict=True)))
        return labels

    def targets(self, labels: Sequence[bool]) -> np.ndarray:
        return np.array(labels, bool)

    def prediction(self, score: np.ndarray) -> bool:
        return bool(score >= self.threshold)

    def metrics(self, scores: np.ndarray, labels: Sequence[bool]) -> Metrics:
        return decision_metrics(scores - self.threshold, self.targets(labels))

    def deciding_metric(self, wanted: str, metrics: Metrics) -> str:
        return wanted

    def record(self, score: np.ndarray, *, probabilities: bool) -> Record:
        record = super().record(score, probabilities=probabilities)
        return record | {"probability": float(expit(score))} if probabilities else record

    def describe(self, label: bool) -> str:
        return "yes" if label else "no"

    def with_threshold(self, threshold: float) -> Self:
        """A copy that says yes from this score."""
        moved = copy(self)
        moved.threshold = threshold
        return moved


YES_NO = YesNo()
