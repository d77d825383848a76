"""How to train, apart from the model, the loss and the learner, and what can work together."""

from dataclasses import dataclass, field
from typing import Any

import torch

from lclr_torch.errors import LCLRError, UnsupportedError
from lclr_torch.learning.distributed import SINGLE_PROCESS, ProcessGroup
from lclr_torch.learning.learners.learner import Learner
from lclr_torch.learning.losses.loss import Loss
from lclr_torch.learning.models.spec import ModelSpec
from lclr_torch.learning.task import Task
from lclr_torch.support.discovery import stable_name


@dataclass(frozen=True, kw_only=True)
class Options:
    """Most are the config keys of the same names.

    Attributes:
        usual_batch_size: used if `batch_size` is None, and reduced until an epoch has 20 steps.
        device: used only by a model that gains by it.
        group: the ranks that train together.
    """

    two_stage_C: float = 1.0
    two_stage_ties: str = "rule"
    temperature: float | None = None
    final_temperature: float | None = None
    starts: int | None = None
    batch_size: int | None = None
    usual_batch_size: int = 32
    seed: int = 0
    device: torch.device = field(default_factory=lambda: torch.device("cpu"))
    precision: torch.dtype = torch.float32
    group: ProcessGroup = SINGLE_PROCESS

    def __post_init__(self) -> None:
        if (ties := self.two_stage_ties) not in ("rule", "solver"):
            raise LCLRError(f"trainer.two_stage_ties must be rule or solver, got {ties!r}")


def check_together(
    task: Task, model: ModelSpec, loss: Loss, learner: Learner, options: Options
) -> None:
    """Raise `UnsupportedError` for what cannot work together. No data is needed."""
    kind, trainer = task.label_kind, f"trainer={_name(learner)}"
    parts: list[tuple[str, Any, str]] = [
        ("model", model, ""),
        ("trainer", learner, "; use trainer=subgradient"),
        ("loss", loss, f"; use loss={kind.default_loss}"),
    ]
    for key, part, advice in parts:
        if not isinstance(kind, part.label_kinds):
            raise UnsupportedError(f"{key}={_name(part)} cannot take labels={_name(kind)}{advice}")
    if task.capabilities.needs_yes_no and not kind.is_yes_no:
        raise UnsupportedError(f"{task.capabilities.needs_yes_no} needs yes/no labels")
    if learner.needs_linear_model and not model.is_linear:
        raise UnsupportedError(
            f"{trainer} needs a score that is linear in the weights once a structure is fixed, "
            f"and that of model={_name(model)} is not; use trainer=subgradient, or model=linear"
        )
    learner.check_loss(loss)
    if task.capabilities.mines and not learner.allows_mining:
        raise UnsupportedError(f"{trainer} keeps its negatives, and so cannot mine them")
    if options.group.size > 1 and not learner.allows_ranks:
        raise UnsupportedError(f"{trainer} runs in one process; use solver.workers")
    if (options.temperature or options.final_temperature) and not task.capabilities.can_sum:
        raise UnsupportedError(
            f"trainer.temperature must be 0 here: the structures of {type(task).__name__} are too "
            "many to add up"
        )


def _name(part: Any) -> str:
    return stable_name(type(part))
