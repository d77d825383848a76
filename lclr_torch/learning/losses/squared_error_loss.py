"""The squared error (f(x) − grade)²."""

from torch import Tensor

from lclr_torch.learning.labels.grades import Grades
from lclr_torch.learning.losses.loss import Loss


class SquaredError(Loss):
    name = "squared_error"
    label_kinds = (Grades,)

    def __call__(self, value: Tensor, label: Tensor) -> Tensor:
        return (value - label.to(value)).square()
