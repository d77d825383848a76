"""What the learners share that alternate between inference and a convex problem."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import torch

from lclr_torch.errors import LCLRError, UnsupportedError
from lclr_torch.learning.labels.yes_no import YesNo
from lclr_torch.learning.learners.learner import Learner
from lclr_torch.learning.learners.terms import Terms, label_terms, working_set
from lclr_torch.learning.learners.working_set import WorkingSet
from lclr_torch.learning.losses.loss import Loss
from lclr_torch.learning.problem import EpochLoss, finite
from lclr_torch.support.discovery import stable_name


@dataclass(kw_only=True, eq=False)
class RoundLearner(Learner):
    """An epoch is one round, whose convex problem is solved by dual coordinate descent.

    Attributes:
        epochs: the most rounds.
        tolerance: the duality gap that ends a convex problem, as a share of its objective.
    """

    tolerance: float

    label_kinds: ClassVar = (YesNo,)
    needs_linear_model: ClassVar = True
    allows_mining: ClassVar = False
    takes_temperature: ClassVar = False

    def __post_init__(self) -> None:
        check_share("trainer.tolerance", self.tolerance)

    def check_loss(self, loss: Loss) -> None:
        if loss.dual is None:
            raise UnsupportedError(
                f"trainer={stable_name(type(self))} solves a dual problem, which the loss "
                f"{stable_name(type(loss))} does not give; use trainer=subgradient"
            )

    def steps(self) -> Sequence[int]:
        return [0]

    def measure(self) -> EpochLoss | None:
        return self.working.measure(self.problem.model.scorer.u)

    @cached_property
    def terms(self) -> list[Terms]:
        assert self.problem.loss.dual is not None
        return label_terms(self.problem.data, self.C, self.problem.loss.dual)

    @cached_property
    def working(self) -> WorkingSet:
        """At first, the structures that the starting weights choose."""
        return working_set(self.problem.model, self.terms)

    @torch.no_grad()
    def set_weights(self, u: np.ndarray) -> None:
        finite(self.problem.model.scorer.u.copy_(torch.from_numpy(u)).sum())


def check_share(key: str, value: float) -> None:
    if not 0 < value < 1:
        raise LCLRError(f"{key} must be between 0 and 1, got {value}")
