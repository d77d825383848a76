"""A grade: a number, which f(x) itself predicts."""

import re
from collections.abc import Sequence
from math import nan
from typing import Any
from unicodedata import normalize

import numpy as np

from lclr_torch.errors import LCLRError
from lclr_torch.learning.labels.kind import LabelCells, LabelKind, Record, Withheld
from lclr_torch.reporting.metrics import Metrics, grade_metrics

_LARGEST = 1e15  # its square must fit in float32
_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")
_MINUS_ONE = Withheld("a file whose every label is -1 is unlabelled, as in GLUE's exports")


class Grades(LabelKind):
    """Labels that are numbers, such as a relatedness from 1 to 5. A loss gets them as floats."""

    name = "graded"
    default_loss = "squared_error"
    dev_metric = "pearson"
    columns = ("grade", "score", "relatednessscore", "relatedness", "similarity", "rating")

    def label_of(self, value: Any) -> float:
        if isinstance(value, str):
            value = normalize("NFKC", value)
            if _THOUSANDS.fullmatch(value):
                raise LCLRError(f"is the comma in {value!r} a decimal point? Write it without one")
            value = value.replace("−", "-").replace(",", ".")
        try:
            grade = float(value)
        except (TypeError, ValueError, RuntimeError):
            grade = nan
        if not abs(grade) <= _LARGEST:
            raise LCLRError(f"a grade must be a number within ±{_LARGEST:g}, got {value!r:.40}")
        return grade

    def read(self, cells: LabelCells) -> list[Any]:
        labels = super().read(cells)
        return [_MINUS_ONE] if labels == [-1] else labels

    def targets(self, labels: Sequence[float]) -> np.ndarray:
        return np.array(labels, np.float32)

    def neutral_score(self, labels: Sequence[float]) -> float:
        return float(np.mean(labels))

    def prediction(self, score: np.ndarray) -> float:
        return float(score)

    def metrics(self, scores: np.ndarray, labels: Sequence[float]) -> Metrics:
        return grade_metrics(scores, np.array(labels))

    def verdict(self, score: np.ndarray, label: float) -> Record:
        return {"error": float(score) - label}

    def mistakes(self, records: Sequence[Record]) -> list[Record]:
        """All of them, the largest error first."""
        return sorted(records, key=lambda record: -abs(record.get("error", 0.0)))

    def describe(self, label: float) -> str:
        return f"grade {label:.3g}"

    def __repr__(self) -> str:
        return "Grades()"
