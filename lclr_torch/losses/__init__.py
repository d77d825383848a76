"""The losses of a score f(x) against a label. One file for each loss."""

from lclr_torch.losses.hinge_loss import hinge
from lclr_torch.losses.logistic_loss import logistic
from lclr_torch.losses.regularised import objective as objective
from lclr_torch.losses.squared_hinge_loss import squared_hinge

__all__ = ["hinge", "logistic", "squared_hinge"]
