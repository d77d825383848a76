"""What the learners share that alternate between inference and a convex problem."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

from lclr_torch.errors import LCLRError, UnsupportedError
from lclr_torch.learning.labels.kind import LabelKind
from lclr_torch.learning.labels.yes_no import YesNo
from lclr_torch.learning.learners.learner import Learner
from lclr_torch.learning.learners.slacks import Negatives, Positives, Slacks
from lclr_torch.learning.learners.working_set import WorkingSet
from lclr_torch.learning.losses.loss import Loss
from lclr_torch.learning.problem import EpochLoss
from lclr_torch.support.discovery import stable_name


@dataclass(kw_only=True, eq=False)
class RoundLearner(Learner):
    """An epoch is one round, whose convex problem is solved by dual coordinate descent.

    Attributes:
        epochs: the most rounds.
        tolerance: the duality gap that ends a convex problem, as a share of its objective.
    """

    tolerance: float
    gold_weight: float = field(default=0.0, init=False)

    label_kinds: ClassVar[tuple[type[LabelKind], ...]] = (YesNo,)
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
        return self.working.measure()

    @cached_property
    def slacks(self) -> list[Slacks]:
        form, (positives, negatives) = self.problem.loss.dual, self.problem.data.by_label()
        assert form is not None
        return [Positives(positives, self.C, form), Negatives(negatives, self.C, form)]

    @cached_property
    def working(self) -> WorkingSet:
        """At first, the structures that the starting weights choose."""
        return WorkingSet(self.problem.model, self.slacks)


def check_share(key: str, value: float) -> None:
    if not 0 < value < 1:
        raise LCLRError(f"{key} must be between 0 and 1, got {value}")
