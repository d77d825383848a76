"""What every learner answers for itself."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from torch import Tensor

from lclr_torch.learning.labels.kind import LabelKind
from lclr_torch.learning.losses.loss import Loss
from lclr_torch.learning.models.spec import ModelSpec
from lclr_torch.learning.problem import EpochLoss, TrainingProblem

State = dict[str, Any]  # numbers, strings, arrays and tensors, in lists and dicts


@dataclass(kw_only=True, eq=False)
class Learner(ABC):
    """Improves a model in place, one step at a time. A subclass writes `step`.

    The driver runs the epochs, scores dev data, keeps the best weights, and saves and resumes. A
    subclass is a dataclass whose fields are its config keys.

    Attributes:
        C: the value of `trainer.C`.
        epochs: the value of `trainer.epochs`.
        gold_weight: the value of `trainer.gold_weight`. At 0 it does not train on gold.
        problem: the model, the data and the objective, from `start` on.
        converged: set it to end training after the present epoch.
        title: what the closing table calls the result.
        label_kinds: the kinds of label that it can take.
        needs_linear_model: whether f must be linear in the weights once h is fixed.
        allows_mining: whether the training rows may change between epochs.
        mines_between_epochs: False if it calls `problem.mine` itself.
        takes_temperature: whether it can train through the sum, as one that takes gradients can.
        allows_ranks: whether it can run under `torchrun`. One that takes its gradients from
            `problem.backward` can.
        sets_bias: whether it fits the bias itself under a loss in which that cancels.
        needs_gold: whether it cannot train without gold structures.
    """

    C: float = 1.0
    epochs: int = 1
    gold_weight: float = 1.0

    title: ClassVar[str] = "LCLR"
    label_kinds: ClassVar[tuple[type[LabelKind], ...]] = (LabelKind,)
    needs_linear_model: ClassVar[bool] = False
    allows_mining: ClassVar[bool] = True
    mines_between_epochs: ClassVar[bool] = True
    takes_temperature: ClassVar[bool] = True
    allows_ranks: ClassVar[bool] = False
    sets_bias: ClassVar[bool] = False
    needs_gold: ClassVar[bool] = False
    converged = False

    def start(self, problem: TrainingProblem) -> None:
        """Called once, before any step and before any `load_state_dict`."""
        self.problem = problem

    def steps(self) -> Sequence[int]:
        """What `step` is called with in the next epoch: by default each minibatch's number."""
        return self.problem.rng.permutation(self.problem.n_steps).tolist()

    @abstractmethod
    def step(self, number: int) -> Tensor | float | None:
        """Update the weights, and return what `problem.backward` did, if it was called.

        If an epoch has several steps, a run can be stopped and resumed between any two, and within
        one until the model has scored a batch. So a step must change nothing before that.
        """

    def end_epoch(self, objective: float) -> None:  # noqa: B027
        """Called after each epoch, to step a schedule for instance."""

    def state_dict(self) -> State:
        """What a resumed run needs beside the weights, `converged` and the random generator."""
        return {}

    def load_state_dict(self, state: State) -> None:  # noqa: B027
        """Take back what `state_dict` returned."""

    def measure(self) -> EpochLoss | None:
        """The objective at the present weights. Before the first epoch there may be none."""
        return self.problem.measure()

    def check_loss(self, loss: Loss) -> None:  # noqa: B027
        """Raise `UnsupportedError` if the loss lacks something that this learner needs."""

    def spec_for(self, chosen: ModelSpec) -> ModelSpec:
        """The kind of model that it trains when the config chooses this one."""
        return chosen
