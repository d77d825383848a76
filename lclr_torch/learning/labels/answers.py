"""An answer: a fact about h, such as the sum of two numbers whose digits nobody labelled."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from lclr_torch.learning.labels.kind import LabelKind
from lclr_torch.reporting.metrics import Metrics


class Answers(LabelKind):
    """The labels of a task that writes `agreeing` and `answer`. They may be of any type.

    Where other kinds get an example's score, this one gets the answer of its best structure.
    """

    name = "answers"
    default_loss = "marginal"
    columns = ("answer", "label")
    is_answer = True
    takes_any_text = True

    def label_of(self, value: Any) -> Any:
        return value

    def targets(self, labels: Sequence[Any]) -> np.ndarray:
        return np.fromiter(labels, object, len(labels))

    def prediction(self, score: Any) -> Any:
        return score

    def metrics(self, scores: np.ndarray, labels: Sequence[Any]) -> Metrics:
        return {"accuracy": float(np.mean(list(map(self.are_equal, scores, labels))))}

    def are_equal(self, first: Any, second: Any) -> bool:
        """Sequences of any type compare by their items. A table's cell equals what it spells."""
        first, second = _plain(first), _plain(second)
        if isinstance(first, str) != isinstance(second, str):
            return str(first) == str(second)
        return bool(first == second)

    def describe(self, label: Any) -> str:
        return f"answer {label}"


def _plain(value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    return list(map(_plain, value)) if isinstance(value, list | tuple) else value
