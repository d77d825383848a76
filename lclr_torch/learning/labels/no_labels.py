"""No label: the structure is the whole output, as in tagging."""

from collections.abc import Sequence
from math import inf
from typing import Any

import numpy as np
from torch import Tensor

from lclr_torch.learning.labels.kind import LabelKind, Record
from lclr_torch.nn.by_example import sum_by_example
from lclr_torch.nn.solution import Solution
from lclr_torch.nn.transfers import as_float64
from lclr_torch.reporting.metrics import STRUCTURE_F1, Metrics
from lclr_torch.solvers.sums import log_partitions


class NoLabels(LabelKind):
    """As `labels=none`: the structure is the whole output, and is learnt from the rows' gold."""

    name = "none"
    default_loss = "gold"
    dev_metric = STRUCTURE_F1
    from_score = False
    keeps_type = True
    role = "gold"

    def label_of(self, value: Any) -> None:
        return None

    def targets(self, labels: Sequence[None]) -> np.ndarray:
        return np.zeros(len(labels))

    def prediction(self, score: np.ndarray) -> None:
        return None

    def metrics(self, scores: np.ndarray, labels: Sequence[None]) -> Metrics:
        return {}

    def log_probabilities(
        self, task: Any, xs: Sequence[Any], best: Solution, scores: Tensor
    ) -> np.ndarray:
        spaces = best.layout.spaces
        totals = sum_by_example(scores.where(best.parts, 0), spaces).numpy()
        return totals - log_partitions(spaces.split(as_float64(scores)), spaces)

    def record(self, score: np.ndarray, *, probabilities: bool) -> Record:
        return {"score": float(score) if score > -inf else None}

    def describe(self, label: None) -> str:
        return "structure"

    def __repr__(self) -> str:
        return "NoLabels()"
