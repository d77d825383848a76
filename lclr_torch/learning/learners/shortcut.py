"""The shortcut that the paper warns against: fix every structure, fit an SVM, and repeat."""

from dataclasses import dataclass
from typing import ClassVar

from lclr_torch.learning.learners.learner import State
from lclr_torch.learning.learners.rounds import RoundLearner
from lclr_torch.learning.learners.working_set import WorkingSet


@dataclass(kw_only=True, eq=False)
class Shortcut(RoundLearner):
    """This does not minimise the objective, and may raise it. It stops if no structure changes.

    It is `Alternating` with one structure for each negative. That structure is pushed down, and the
    next inference finds the negative another.
    """

    name = "shortcut"
    title: ClassVar = "shortcut"

    def step(self, number: int) -> None:
        previous = self.working
        previous.solve(self.tolerance, self.problem.rng)
        self.working = WorkingSet(self.problem.model, self.slacks)
        self.working.alpha = previous.alpha  # a warm start, which changes only the time taken
        self.converged = self.working.holds_the_same_as(previous)

    def state_dict(self) -> State:
        return {"alpha": self.working.alpha}

    def load_state_dict(self, state: State) -> None:
        self.working.alpha = state["alpha"]
