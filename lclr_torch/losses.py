"""The losses of a score f(x) against a label, and those of a structure."""

from lclr_torch.learning.losses.hinge_loss import hinge, squared_hinge
from lclr_torch.learning.losses.logistic_loss import logistic
from lclr_torch.learning.losses.regularised import objective as objective
from lclr_torch.nn.losses import (
    conditional_log_loss,
    marginal_log_loss,
    spo_plus,
    structured_hinge,
)

__all__ = [
    "conditional_log_loss",
    "hinge",
    "logistic",
    "marginal_log_loss",
    "spo_plus",
    "squared_hinge",
    "structured_hinge",
]
