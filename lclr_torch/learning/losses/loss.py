"""What every loss answers for itself."""

from typing import Any, ClassVar, NamedTuple

from torch import Tensor

from lclr_torch.errors import LCLRError
from lclr_torch.learning.examples import Batch
from lclr_torch.learning.labels.kind import LabelKind
from lclr_torch.learning.labels.yes_no import YesNo
from lclr_torch.learning.model import LCLR
from lclr_torch.nn.transfers import map_tensors
from lclr_torch.spaces.batch import SpaceBatch


class DualForm(NamedTuple):
    """A yes/no loss as a maximum, which is all that dual coordinate descent needs of it.

    With s = margin − y·f(x), the loss is the maximum over 0 ≤ a ≤ bound of a·s − quadratic·a²/4.
    With `entropy` it is instead that of a·s plus the entropy of a coin with the bias a.
    """

    margin: float = 1.0
    bound: float = 1.0
    quadratic: float = 0.0
    entropy: bool = False


class Loss:
    """A subclass writes `__call__`. Every learner that takes gradients can then use it.

    Attributes:
        label_kinds: the kinds of label that it suits.
        is_log_likelihood: whether the scores give a probability, as by their sigmoid or their
            softmax, which `predict` then gives.
        dual: None if the learners that solve a dual problem cannot use this loss.
        within_groups: whether it compares the rows of a group, which then share a batch. Its
            `__call__` then also takes the number of each row's group.
    """

    label_kinds: ClassVar[tuple[type[LabelKind], ...]] = (YesNo,)
    is_log_likelihood: ClassVar[bool] = False
    dual: ClassVar[DualForm | None] = None
    within_groups: ClassVar[bool] = False

    def __call__(self, value: Tensor, label: Tensor) -> Tensor:
        """The (batch,) losses, from f(x) and `Batch.label`. With classes, f is (batch, classes)."""
        raise LCLRError(f"{type(self).__name__} must write __call__(value, label)")

    def of_batch(self, model: LCLR, batch: Batch) -> Tensor:
        """The (batch,) losses that training minimises. Override it to use more than f(x)."""
        value = model(batch).value
        return self(value, map_tensors(batch.label, lambda label: label.to(value.device)))

    def summed_spaces(self, batch: Batch) -> list[SpaceBatch]:
        """Those that need a distribution, if the model has a temperature."""
        return [batch.spaces]

    def for_bias(self) -> "Loss | None":
        """The loss by which a bias is fitted once the other weights are; None if it has no use."""
        return self

    def classifier(self, **options: Any) -> Any:
        """The scikit-learn classifier that minimises this loss on yes/no labels, or None.

        Args:
            options: those that all of liblinear's classifiers take.
        """
        return None
