"""What every kind of model answers for itself."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from lclr_torch.data.rows import Row, labelled
from lclr_torch.learning.examples import Batch
from lclr_torch.learning.labels.kind import LabelKind
from lclr_torch.learning.losses.regularised import l2_regulariser
from lclr_torch.learning.model import LCLR
from lclr_torch.learning.scorers.linear import LinearScorer
from lclr_torch.learning.task import Task
from lclr_torch.nn.layer import ILPLayer
from lclr_torch.nn.transfers import as_float64
from lclr_torch.support.serialisation import KeepsArguments

Terms = dict[str, float]  # what one part adds to f(x), by feature
TEMPERATURE_KEYS = "trainer.temperature", "trainer.final_temperature"
Column = tuple[int, ...]  # of the class that is explained; empty without classes


@dataclass(frozen=True, kw_only=True)
class Setup:
    """What a model may start from.

    Attributes:
        rows: the training rows, as they were given.
        fit_two_stage: gives the trained baseline. It needs a task with a heuristic, and is
            None if no row has a label.
    """

    task: Task
    rows: Sequence[Row]
    layer: ILPLayer
    rng: np.random.Generator
    device: torch.device
    precision: torch.dtype
    fit_two_stage: Callable[[], LCLR] | None

    @property
    def neutral_score(self) -> float:
        """Where the bias of an untrained model should put its scores."""
        labels = [row.label for row in labelled(self.rows)]
        return self.task.label_kind.neutral_score(labels) if labels else 0.0


class Start(NamedTuple):
    """A model as training begins.

    Attributes:
        draws: if the model is yet to be fitted in any way, the default of `trainer.starts`; else 0.
    """

    model: LCLR
    two_stage: LCLR | None = None
    draws: int = 0


class ParameterGroup(NamedTuple):
    parameters: list[nn.Parameter]
    lr_factor: float = 1.0
    lr: float | None = None  # in place of the optimiser's own


class ModelSpec(KeepsArguments, ABC):
    """A kind of model with its settings. It builds the module, and answers questions about it.

    A saved run builds the spec again from its arguments, so they must be JSON values.

    Attributes:
        title: what the closing table calls the model; by default the learner's title.
        label_kinds: the kinds of label that it can learn.
        is_linear: whether f is linear in `scorer.u` once h is fixed.
        has_structure: whether it chooses an h.
        is_regularised: whether the objective is regulariser + C·Σℓ. If not it is Σℓ, and is
            measured during the steps, since a pass of its own would add a third to the time.
        uses_device: whether it is large enough to gain by a GPU or by threads.
        unused_keys: config keys that have no effect on it.
        default_lr: the learning rate, unless the config has one.
        default_temperature: likewise, if the spaces have a distribution.
        warms_up: whether the default schedule is warm-up and linear decay, and not a cosine.
        max_grad_norm: where gradients are clipped.
    """

    title: ClassVar[str | None] = None
    label_kinds: ClassVar[tuple[type[LabelKind], ...]] = (LabelKind,)
    is_linear: ClassVar[bool] = False
    has_structure: ClassVar[bool] = True
    is_regularised: ClassVar[bool] = True
    uses_device: ClassVar[bool] = False
    unused_keys: ClassVar[tuple[str, ...]] = ()
    default_lr: ClassVar[float] = 0.1
    default_temperature: ClassVar[float] = 0.0
    warms_up: ClassVar[bool] = False
    max_grad_norm: ClassVar[float | None] = None

    @abstractmethod
    def build(self, task: Task, layer: ILPLayer) -> LCLR:
        """The untrained module, for a task that has seen its training data."""

    @abstractmethod
    def start(self, setup: Setup) -> Start:
        """The module as training begins."""

    @abstractmethod
    def terms(
        self, task: Task, model: LCLR, batch: Batch, chosen: Sequence[int], column: Column
    ) -> list[Terms]:
        """f(x) of a batch of one, taken apart: for each chosen part, and last for x as a whole."""

    @abstractmethod
    def histograms(self, model: LCLR) -> dict[str, np.ndarray]:
        """The weights that TensorBoard shows."""

    @abstractmethod
    def named_weights(self, model: LCLR) -> dict[str, Tensor]:
        """The columns of `Run.weights`, each with an entry for each feature."""

    def size(self, batch: Batch) -> float:
        """What divides the parts' scores in a batch of one."""
        return batch.size.item()

    def contributions(self, model: LCLR, batch: Batch, column: Column) -> np.ndarray:
        """What each part of a batch of one would add to f(x), in flat order, but for the anchor."""
        scores = model.part_scores(batch)
        flat = as_float64(scores.flat(anchor=False))
        if scores.classes:
            flat = flat.reshape(scores.classes, batch.spaces.n_parts)[column]
        return flat / self.size(batch)

    def task_for(self, task: Task) -> Task:
        """The task as this model needs it. Raises `UnsupportedError` if it cannot take the task."""
        return task

    def check_rows(self, task: Task, model: LCLR, rows: Sequence[Row]) -> None:
        """Raise `LCLRError` for a row that the task takes and this model does not."""

    def regulariser(self, model: LCLR) -> Tensor:
        """½‖u‖² over all trainable parameters."""
        return l2_regulariser(model)

    def parameter_groups(self, model: LCLR) -> list[ParameterGroup]:
        return [ParameterGroup(list(model.parameters()))]

    def linear_scorers(self, model: LCLR) -> tuple[LinearScorer, ...]:
        """For a task that can score faster without building features; empty if none may.

        f(x) is that of `LCLR` with the first scorer, at the h that the last one scores highest.
        """
        return ()

    def finish(self, model: LCLR) -> None:
        """Called once, when training has ended."""

    def save(self, model: LCLR, folder: Path) -> None:
        """Write what `restore` needs beside the module's `state_dict`."""

    def restore(self, task: Task, layer: ILPLayer, folder: Path) -> LCLR:
        """The module of a saved run, still without its weights."""
        return self.build(task, layer)
