"""The subgradient learner: minibatch steps, with inference in every forward pass."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import chain, repeat
from typing import Any, ClassVar

import torch
from torch import Tensor
from torch.optim import Optimizer
from torch.optim.lr_scheduler import CosineAnnealingLR, LambdaLR, LRScheduler, ReduceLROnPlateau

from lclr_torch.errors import LCLRError
from lclr_torch.learning.learners.learner import Learner, State
from lclr_torch.learning.models.spec import ParameterGroup
from lclr_torch.learning.problem import TrainingProblem

_WEIGHTS_WORTH_FUSING = 10**6


@dataclass(kw_only=True, eq=False)
class Subgradient(Learner):
    """Minimises the objective with any `torch.optim` optimiser.

    A schedule that takes `total_steps` is stepped after each minibatch, any other once an epoch.
    With none given, the rate falls along a cosine from epoch to epoch, unless the model warms up.
    """

    optimizer: Callable[..., Optimizer]
    schedule: Callable[..., LRScheduler] | None = None

    name = "subgradient"
    allows_ranks: ClassVar = True

    def __post_init__(self) -> None:
        """Take one trial step, so that a bad setting fails before any work."""
        weight = torch.nn.Parameter(torch.zeros(1))
        weight.grad = torch.zeros(1)
        try:
            self._build([ParameterGroup([weight])], warms_up=False, total_steps=100)
            self._optimizer.step(lambda: 0.0)
        except (TypeError, ValueError, RuntimeError) as error:
            raise LCLRError(f"trainer.optimizer or trainer.schedule: {error}") from error

    def start(self, problem: TrainingProblem) -> None:
        super().start(problem)
        self._build(
            problem.spec.parameter_groups(problem.model),
            warms_up=problem.spec.warms_up,
            total_steps=self.epochs * problem.n_steps,
        )

    def step(self, number: int) -> Tensor:
        # The first gradient is found before the optimiser changes its state. Only a line search
        # asks for more.
        estimate = self.problem.backward(number)
        estimates = chain([estimate], map(self.problem.backward, repeat(number)))
        self._optimizer.step(partial(next, estimates))
        if self._schedules_steps:
            self._schedule.step()
        return estimate

    def end_epoch(self, objective: float) -> None:
        if isinstance(self._schedule, ReduceLROnPlateau):
            self._schedule.step(objective)
        elif not self._schedules_steps:
            self._schedule.step()

    def state_dict(self) -> State:
        return {"optimizer": self._optimizer.state_dict(), "schedule": self._schedule.state_dict()}

    def load_state_dict(self, state: State) -> None:
        self._optimizer.load_state_dict(state["optimizer"])
        self._schedule.load_state_dict(state["schedule"])

    def _build(self, groups: list[ParameterGroup], *, warms_up: bool, total_steps: int) -> None:
        self._optimizer = _optimizer_for(groups, self.optimizer)
        usual = warm_up if warms_up else partial(CosineAnnealingLR, T_max=self.epochs)
        schedule: Any = self.schedule or usual
        self._schedules_steps = "total_steps" in inspect.signature(schedule).parameters
        options = {"total_steps": total_steps} if self._schedules_steps else {}
        self._schedule = schedule(self._optimizer, **options)


def warm_up(optimizer: Optimizer, *, total_steps: int, share: float = 0.1) -> LambdaLR:
    """The rate rises linearly over the first `share` of the steps, and then falls linearly to 0."""
    if not 0 <= share < 1:
        raise ValueError(f"share must be from 0 to under 1, got {share}")
    peak = share * total_steps

    def factor(step: int) -> float:
        return min((step + 1) / (peak + 1), (total_steps - step) / (total_steps - peak))

    return LambdaLR(optimizer, factor)


def _optimizer_for(groups: list[ParameterGroup], make: Callable[..., Optimizer]) -> Optimizer:
    first, *others = groups
    optimizer = make(first.parameters)
    large = sum(w.numel() for group in groups for w in group.parameters) >= _WEIGHTS_WORTH_FUSING
    defaults = optimizer.defaults
    can_fuse = defaults.get("fused", False) is None and not defaults.get("foreach")
    if large and can_fuse:
        optimizer = make(first.parameters, fused=True)  # on a CPU, a tenth of the time
    for group in others:
        optimizer.add_param_group({"params": group.parameters})
    for group, options in zip(groups, optimizer.param_groups, strict=True):
        if group.lr is not None:
            options["lr"] = group.lr
        elif group.lr_factor != 1:
            options["lr"] *= group.lr_factor
    return optimizer
