"""The squared hinge loss, which the paper uses."""

from math import inf
from typing import Any

from torch import Tensor

from lclr_torch.learning.labels.classes import Classes
from lclr_torch.learning.labels.yes_no import YesNo
from lclr_torch.learning.losses.hinge_loss import hinge
from lclr_torch.learning.losses.loss import DualForm, Loss


def squared_hinge(value: Tensor, label: Tensor) -> Tensor:
    """max(0, 1 − y·f(x))² for each example. The arguments are those of `hinge`."""
    return hinge(value, label).square()


class SquaredHinge(Loss):
    name = "squared_hinge"
    label_kinds = YesNo, Classes
    dual = DualForm(bound=inf, quadratic=1.0)

    def __call__(self, value: Tensor, label: Tensor) -> Tensor:
        return squared_hinge(value, label)

    def classifier(self, **options: Any) -> Any:
        from sklearn.svm import LinearSVC

        return LinearSVC(loss="squared_hinge", dual=True, tol=1e-3, **options)
