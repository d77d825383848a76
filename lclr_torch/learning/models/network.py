"""A network as the scorer: by default the task's own, from `Task.build_scorer`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from lclr_torch.errors import LCLRError, UnsupportedError
from lclr_torch.learning.examples import Batch, batch_of
from lclr_torch.learning.model import LCLR
from lclr_torch.learning.models.spec import Column, ModelSpec, ParameterGroup, Setup, Start, Terms
from lclr_torch.learning.models.weights import BIAS, FIXED
from lclr_torch.learning.task import Task, overrides
from lclr_torch.nn.layer import ILPLayer
from lclr_torch.nn.layout import Scores
from lclr_torch.nn.transfers import as_float64, map_tensors
from lclr_torch.reporting.run_files import ENCODER
from lclr_torch.resources.piece_encoder import piece_encoders, set_precision
from lclr_torch.resources.text_encoder import TextEncoder

_TRIAL_ROWS, _DRAWS = 3, 4


class NetworkLCLR(LCLR):
    """Moves each batch to its own device, and runs the scorer under autocast at `precision`."""

    precision = torch.float32

    def _call_scorer(self, batch: Batch) -> tuple[Scores, Tensor | float]:
        device = next(self.parameters()).device
        batch = batch if device.type == "cpu" else batch.to(device)
        if self.precision == torch.float32:
            return super()._call_scorer(batch)
        with torch.autocast(device.type, self.precision):
            return map_tensors(super()._call_scorer(batch), Tensor.float)


class NetworkSpec(ModelSpec):
    """A model whose scorer is any module. It trains on the mean loss, with no two-stage start.

    A subclass writes `build_scorer`.

    Attributes:
        default_lr: the learning rate, unless the config has one.
    """

    name = "network"
    is_regularised = False  # ½‖u‖² would pull pretrained weights to zero
    uses_device = True
    unused_keys: ClassVar[tuple[str, ...]] = "trainer.C", "trainer.two_stage_C"
    default_lr = 1e-3
    default_temperature: ClassVar[float] = 1.0

    def build_scorer(self, task: Task) -> nn.Module:
        """As `Task.build_scorer`, which it calls by default."""
        return task.build_scorer()

    def task_for(self, task: Task) -> Task:
        if type(self).build_scorer is NetworkSpec.build_scorer and not overrides(
            task, "build_scorer"
        ):
            raise UnsupportedError(
                f"model=network trains a task's own build_scorer(), and {type(task).__name__} "
                "has none"
            )
        return task

    def build(self, task: Task, layer: ILPLayer) -> LCLR:
        scorer = self.build_scorer(task)
        if not isinstance(scorer, nn.Module):
            raise LCLRError(f"build_scorer must return an nn.Module, got {scorer!r:.60}")
        if not any(weights.requires_grad for weights in scorer.parameters()):
            raise LCLRError(f"{type(scorer).__name__} has no parameter to train")
        return NetworkLCLR(scorer, layer).eval()

    @torch.no_grad()
    def start(self, setup: Setup) -> Start:
        """A trial batch shows a wrong shape before any training, and sizes any lazy module."""
        model: Any = self.build(setup.task, setup.layer).to(setup.device)
        model.precision, shape = setup.precision, setup.task.label_kind.shape
        # The batch axis must not pass for the class axis.
        rows = setup.rows[: _TRIAL_ROWS + 1 if shape == (_TRIAL_ROWS,) else _TRIAL_ROWS]
        got = tuple(model(batch_of(rows, setup.task.encode)).value.shape[1:])
        if got != shape:
            wanted = f"a class axis of size {shape[0]}" if shape else "no class axis"
            raise LCLRError(
                f"the labels need scores with {wanted} after the batch axis, and "
                f"{type(model.scorer).__name__} gives {f'one of size {got[0]}' if got else 'none'}"
            )
        set_precision(model, setup.precision)
        return Start(model, draws=1 if piece_encoders(model) else _DRAWS)

    def parameter_groups(self, model: LCLR) -> list[ParameterGroup]:
        """An encoder that is tuned keeps its own learning rate."""
        tuned = [
            ParameterGroup([w for w in encoder.parameters() if w.requires_grad], lr=encoder.lr)
            for encoder in _text_encoders(model)
            if encoder.tuned is not None
        ]
        taken = {weights for group in tuned for weights in group.parameters}
        others = ParameterGroup([weights for weights in model.parameters() if weights not in taken])
        return [group for group in (others, *tuned) if group.parameters]

    def save(self, model: LCLR, folder: Path) -> None:
        for encoder in _text_encoders(model):
            encoder.save(folder / ENCODER)

    def regulariser(self, model: LCLR) -> Tensor:
        """What is added to the losses. For a network it is zero."""
        return torch.zeros(())

    def terms(
        self, task: Task, model: LCLR, batch: Batch, chosen: Sequence[int], column: Column
    ) -> list[Terms]:
        adds, offsets = self.contributions(model, batch, column), model.part_scores(batch).offsets
        offset = torch.as_tensor(offsets).expand(1, *task.label_kind.shape)[0][column]
        if batch.fixed_scores is None:
            parts = [{"network": adds[k]} for k in chosen]
        else:
            fixed = as_float64(batch.fixed_scores) / self.size(batch)
            parts = [{"network": adds[k] - fixed[k], FIXED: fixed[k]} for k in chosen]
        return [*parts, {BIAS: offset.item()}]

    def histograms(self, model: LCLR) -> dict[str, np.ndarray]:
        """The matrices and filters that are trained, other than a pretrained encoder's."""
        pretrained = {w for encoder in piece_encoders(model) for w in encoder.parameters()}
        return {
            name: as_float64(weights)
            for name, weights in model.scorer.named_parameters()
            if weights.ndim > 1 and weights.requires_grad and weights not in pretrained
        }

    def named_weights(self, model: LCLR) -> dict[str, Tensor]:
        raise LCLRError("a network has no named features; `explain` shows what each part adds")


def _text_encoders(model: LCLR) -> list[TextEncoder]:
    return [module for module in model.modules() if isinstance(module, TextEncoder)]
