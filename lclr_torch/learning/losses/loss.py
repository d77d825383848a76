"""What every loss answers for itself."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from lclr_torch.learning.examples import Batch
from lclr_torch.learning.labels.kind import LabelKind
from lclr_torch.learning.labels.yes_no import YesNo
from lclr_torch.learning.model import LCLR


class DualForm(NamedTuple):
    """A yes/no loss as a maximum, which is all that dual coordinate descent needs of it.

    With s = margin − y·f(x), the loss is the maximum over 0 ≤ a ≤ bound of a·s − quadratic·a²/4.
    With `entropy` it is instead that of a·s plus the entropy of a coin with the bias a.
    """

    margin: float = 1.0
    bound: float = 1.0
    quadratic: float = 0.0
    entropy: bool = False


class Loss(ABC):
    """A subclass writes `__call__`. Every learner that takes gradients can then use it.

    Attributes:
        label_kinds: the kinds of label that it suits.
        is_log_likelihood: whether the sigmoid or the softmax of the scores is a probability, which
            `predict` then gives.
        dual: None if the learners that solve a dual problem cannot use this loss.
    """

    label_kinds: ClassVar[tuple[type[LabelKind], ...]] = (YesNo,)
    is_log_likelihood: ClassVar[bool] = False
    dual: ClassVar[DualForm | None] = None
    within_groups: ClassVar[bool] = False  # whether it compares the rows of a group

    @abstractmethod
    def __call__(self, value: Tensor, label: Tensor) -> Tensor:
        """The (batch,) losses, from f(x) and `Batch.label`. With classes, f is (batch, classes)."""

    def classifier(self, **options: Any) -> Any:
        """The scikit-learn classifier that minimises this loss on yes/no labels, or None.

        Args:
            options: those that all of liblinear's classifiers take.
        """
        return None

    def _scoring(self, model: LCLR) -> nn.Module:
        """The module from a `Batch` to the `value` that `__call__` takes."""
        return _Value(model, self)

    def _compared(self, value: Tensor, label: Tensor, group: Tensor) -> Tensor:
        """If `within_groups`: what `__call__` takes, from f(x) and each row's group number."""
        raise NotImplementedError

    def _for_the_bias(self) -> "Loss":
        """The loss by which a bias is fitted once the other weights are."""
        return self


class _Value(nn.Module):
    def __init__(self, model: LCLR, loss: Loss) -> None:
        super().__init__()
        self.model, self._compared = model, loss._compared

    def forward(self, batch: Batch) -> Tensor:
        value = self.model(batch).value
        if batch.group is None:
            return value
        label = torch.as_tensor(batch.label, device=value.device)
        return self._compared(value, label, batch.group.to(value.device))
