"""The paper's learner: fix the positives' structures, solve the convex problem left, and repeat."""

import logging
from dataclasses import dataclass

from lclr_torch.learning.learners.learner import State
from lclr_torch.learning.learners.rounds import RoundLearner, check_share
from lclr_torch.learning.learners.working_set import WorkingSet

log = logging.getLogger(__name__)

_MOST_CUTS = 200
_AHEAD = 0.1  # the working set is solved to this share of the gap that inference last showed


@dataclass(kw_only=True, eq=False)
class Alternating(RoundLearner):
    """Algorithm 1 of Chang et al. (NAACL 2010), by cutting planes and dual coordinate descent.

    Fixing the positives gives a convex upper bound that touches the objective at the current u. So
    a round cannot raise the objective by more than the gap to which that bound is minimised.

    Attributes:
        min_drop: stop after a round that lowers the objective by less than this share.
    """

    min_drop: float

    name = "alternating"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_share("trainer.min_drop", self.min_drop)

    def step(self, number: int) -> None:
        before = self.working.measure().objective
        self.convex_step(self.working)
        self.working.fix_targets()
        after = self.working.measure().objective
        self.converged = before - after <= self.min_drop * before

    def convex_step(self, working: WorkingSet) -> None:
        """Minimise with the targets fixed, until fresh inference leaves the gap within bounds."""
        gap = 0.0 if working.alpha.any() else 1.0
        for _ in range(_MOST_CUTS):
            working.cut(max(_AHEAD * gap, self.tolerance / 2), self.problem.rng)
            if (gap := working.gap()) <= self.tolerance:
                return
        log.warning(
            "a convex step stopped at a gap of %.2g; lower trainer.C or raise trainer.tolerance",
            gap,
        )

    def state_dict(self) -> State:
        return {"working": self.working.state_dict()}

    def load_state_dict(self, state: State) -> None:
        self.working.load_state_dict(state["working"])
