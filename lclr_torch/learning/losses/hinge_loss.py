"""The hinge loss, and for classes that of Crammer and Singer (JMLR 2001)."""

from typing import Any

import torch
from torch import Tensor

from lclr_torch.learning.labels.classes import Classes
from lclr_torch.learning.labels.yes_no import YesNo
from lclr_torch.learning.losses.loss import DualForm, Loss
from lclr_torch.learning.losses.margins import margin


def hinge(value: Tensor, label: Tensor) -> Tensor:
    """max(0, 1 − y·f(x)) for each example. For classes, y·f(x) is the right class's lead.

    Args:
        value: (batch,) score f(x) of each example's best structure, or (batch, classes).
        label: (batch,) bool, 0/1 or ±1; for classes, their numbers from 0.
    """
    return torch.relu(1 - margin(value, label))


class Hinge(Loss):
    name = "hinge"
    label_kinds = YesNo, Classes
    dual = DualForm()

    def __call__(self, value: Tensor, label: Tensor) -> Tensor:
        return hinge(value, label)

    def classifier(self, **options: Any) -> Any:
        from sklearn.svm import LinearSVC

        return LinearSVC(loss="hinge", dual=True, tol=0.01, **options)
