"""The subgradient learner as a pretrained network needs it."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf

import torch
from torch import Tensor
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LambdaLR, LRScheduler

from lclr_torch.errors import LCLRError
from lclr_torch.losses import Loss
from lclr_torch.nn.model import LCLR
from lclr_torch.training.learner import Standing, finite
from lclr_torch.training.minibatches import Minibatches
from lclr_torch.training.subgradient import Subgradient

_LONGEST_GRADIENT = 1.0


@dataclass(frozen=True, kw_only=True)
class FineTuning(Subgradient):
    """Minimises the mean loss. ½‖u‖² would pull the pretrained weights to zero, so C is unused.

    Attributes:
        head_speed: the learning rate of all but the encoder, as a multiple of the optimiser's.
    """

    head_speed: float

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 < self.head_speed < inf:
            raise LCLRError(f"model.head_speed must be positive and finite, got {self.head_speed}")

    @property
    def usual_schedule(self) -> Callable[..., LRScheduler]:
        return warm_up

    def optimizer_for(self, model: LCLR) -> Optimizer:
        encoder = dict.fromkeys(model.scorer.reader.parameters())
        heads = [weights for weights in model.parameters() if weights not in encoder]
        optimizer = self.optimizer(heads)
        if optimizer.defaults.get("fused", False) is None and not optimizer.defaults["foreach"]:
            optimizer = self.optimizer(heads, fused=True)  # on a CPU, a tenth of the time
        optimizer.add_param_group({"params": [w for w in encoder if w.requires_grad]})
        optimizer.param_groups[0]["lr"] *= self.head_speed
        return optimizer

    def before_step(self, model: LCLR, seed: int) -> None:
        """Dropout is seeded for each step, so a resumed run drops what it would have dropped."""
        torch.manual_seed(seed)
        model.train()

    def backward(self, model: LCLR, mean_loss: Tensor, n_examples: int) -> Tensor:
        finite(mean_loss).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), _LONGEST_GRADIENT)
        model.eval()
        return mean_loss

    def standing(self, model: LCLR, data: Minibatches, loss: Loss, met: float) -> Standing:
        """A pass of fresh inference would add a third to the time."""
        return Standing(met * data.n_examples, met)


def warm_up(optimizer: Optimizer, *, total_steps: int, share: float = 0.1) -> LambdaLR:
    """The rate rises in a line over the first `share` of the steps, and then falls in one to 0."""
    if not 0 <= share < 1:
        raise ValueError(f"share must be from 0 to under 1, got {share}")
    peak = share * total_steps

    def factor(step: int) -> float:
        return min((step + 1) / (peak + 1), (total_steps - step) / (total_steps - peak))

    return LambdaLR(optimizer, factor)
