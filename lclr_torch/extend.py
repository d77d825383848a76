"""The base classes for a structure, model, kind of label, loss or learner of your own."""

from lclr_torch.learning.labels.kind import LabelKind
from lclr_torch.learning.labels.yes_no import YesNo
from lclr_torch.learning.learners.learner import Learner
from lclr_torch.learning.losses.loss import Loss
from lclr_torch.learning.models.features import FeatureSpec
from lclr_torch.learning.models.network import NetworkSpec
from lclr_torch.learning.task import Capabilities
from lclr_torch.solvers.kernels.in_python import kernel_for
from lclr_torch.spaces.structure import Structure

__all__ = [
    "Capabilities",
    "FeatureSpec",
    "LabelKind",
    "Learner",
    "Loss",
    "NetworkSpec",
    "Structure",
    "YesNo",
    "kernel_for",
]
