"""Training through the sum: the temperature of each epoch, and the bias that the argmax needs."""

import logging
from itertools import chain, islice
from math import ceil

import numpy as np
import torch
from scipy import optimize
from torch import Tensor

from lclr_torch.errors import UnsupportedError
from lclr_torch.learning.losses.loss import Loss
from lclr_torch.learning.problem import TrainingProblem
from lclr_torch.solvers.sums import Sums

log = logging.getLogger(__name__)

_EXAMPLES_FOR_THE_BIAS = 2048


def temperatures(
    problem: TrainingProblem, first: float | None, last: float | None, epochs: int
) -> list[float]:
    """From `first` to `last` in equal steps. None is the model's default, where that can be had."""
    is_asked_for = bool(first or last)
    first = problem.spec.default_temperature if first is None else first
    each = np.linspace(first, first if last is None else last, epochs).tolist()
    if not any(each) or not (reason := _why_no_sum(problem)):
        return each
    if is_asked_for:
        raise UnsupportedError(f"trainer.temperature must be 0 here: {reason}")
    log.info("training goes through the argmax, since %s", reason)
    return [0.0] * epochs


@torch.no_grad()
def fit_argmax_bias(problem: TrainingProblem) -> None:
    """The sum exceeds the maximum, and the offsets absorb that. This gives it back.

    It also sets the bias under a loss in which that cancels.
    """
    model, data = problem.model, problem.data
    if (bias := model.argmax_bias) is None:
        return
    bias.zero_()
    scored = []
    for number, batch in enumerate(islice(data, ceil(_EXAMPLES_FOR_THE_BIAS / data.size_of(0)))):
        assert isinstance(batch.label, Tensor)
        count = len(data.share(number))
        scored.append((model(batch).value[:count].cpu().double(), batch.label[:count]))
    values, labels = map(torch.cat, zip(*chain(*data.group.all_gather(scored)), strict=True))
    bias.copy_(best_bias(problem.loss, values, labels))


@torch.enable_grad()
def best_bias(loss: Loss, values: Tensor, labels: Tensor) -> Tensor:
    """What to add to the values, or to each class's, for the least mean loss."""
    bias_loss = loss.for_bias()
    assert bias_loss is not None

    def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
        bias = torch.tensor(flat, requires_grad=True)
        mean = bias_loss(values + bias.view(values.shape[1:]), labels).mean()
        return mean.item(), torch.autograd.grad(mean, bias)[0].numpy()

    start = np.zeros(values[0].numel())
    found = optimize.minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B")
    return torch.from_numpy(found.x).view(values.shape[1:])


def _why_no_sum(problem: TrainingProblem) -> str:
    """Empty if every training space has a distribution. All ranks get the same answer."""
    refusals = (
        Sums(spaces, batch.ids or range(len(batch))).refusal()
        for batch in problem.data
        for spaces in problem.loss.summed_spaces(batch)
    )
    first = next((refusal for refusal in refusals if refusal), "")
    return max(problem.data.group.all_gather(first))
