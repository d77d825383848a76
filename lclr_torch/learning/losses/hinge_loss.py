"""The hinge, and its square, which the paper uses. For classes see Crammer and Singer (2001)."""

from math import inf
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


def squared_hinge(value: Tensor, label: Tensor) -> Tensor:
    """max(0, 1 − y·f(x))² for each example. The arguments are those of `hinge`."""
    return hinge(value, label).square()


class Hinge(Loss):
    name = "hinge"
    label_kinds = YesNo, Classes
    dual = DualForm()

    def __call__(self, value: Tensor, label: Tensor) -> Tensor:
        return hinge(value, label)

    def classifier(self, **options: Any) -> Any:
        from sklearn.svm import LinearSVC

        return LinearSVC(loss="hinge", dual=True, tol=0.01, **options)


class SquaredHinge(Loss):
    name = "squared_hinge"
    label_kinds = YesNo, Classes
    dual = DualForm(bound=inf, quadratic=1.0)

    def __call__(self, value: Tensor, label: Tensor) -> Tensor:
        return squared_hinge(value, label)

    def classifier(self, **options: Any) -> Any:
        from sklearn.svm import LinearSVC

        return LinearSVC(loss="squared_hinge", dual=True, tol=1e-3, **options)
