"""The logistic loss, and for classes the cross-entropy of a softmax."""

from typing import Any

import torch
from torch import Tensor, nn

from lclr_torch.learning.labels.classes import Classes
from lclr_torch.learning.labels.yes_no import YesNo
from lclr_torch.learning.losses.loss import DualForm, Loss
from lclr_torch.learning.losses.margins import margin


def logistic(value: Tensor, label: Tensor) -> Tensor:
    """log(1 + exp(−y·f(x))) for each example, so that P(yes | x) = sigmoid(f(x)).

    For classes it is −log softmax(f(x))[label]. The arguments are those of `hinge`.
    """
    return nn.functional.softplus(-margin(value, label, rival=torch.logsumexp))


class Logistic(Loss):
    name = "logistic"
    label_kinds = YesNo, Classes
    is_log_likelihood = True
    dual = DualForm(margin=0.0, entropy=True)

    def __call__(self, value: Tensor, label: Tensor) -> Tensor:
        return logistic(value, label)

    def classifier(self, **options: Any) -> Any:
        from sklearn.linear_model import LogisticRegression

        return LogisticRegression(solver="liblinear", **options)
