"""Training through the sum: the temperature of each epoch, and the biases that it needs."""

import logging
from itertools import chain, islice
from math import ceil

import numpy as np
import torch
from scipy import optimize
from torch import Tensor

from lclr_torch.errors import UnsupportedError
from lclr_torch.learning.losses.loss import Loss
from lclr_torch.learning.minibatches import Minibatches
from lclr_torch.learning.problem import TrainingProblem
from lclr_torch.solvers.sums import Sums

log = logging.getLogger(__name__)

_EXAMPLES_FOR_THE_BIAS, _EXAMPLES_TO_CENTRE_ON = 2048, 256


def temperatures(
    problem: TrainingProblem, first: float | None, last: float | None, epochs: int
) -> list[float]:
    """From `first` to `last` in equal steps. None is the model's default, where that can be had."""
    is_asked_for = bool(first or last)
    first = problem.spec.default_temperature if first is None else first
    each = np.linspace(first, first if last is None else last, epochs).tolist()
    if not any(each) or not (reason := why_no_sum(problem.data, problem.loss)):
        return each
    if is_asked_for:
        raise UnsupportedError(f"trainer.temperature must be 0 here: {reason}")
    log.info("training goes through the argmax, since %s", reason)
    return [0.0] * epochs


def centre(problem: TrainingProblem, temperature: float) -> None:
    """Give an untrained model the bias that brings its mean score down to the middle.

    The sum starts at T · log |H(x)|, far on the side of yes. A network would spend its first steps
    on lowering every score, and learn a wrong structure on the way. A start on the side of no stays
    there: it raises the positives' best structures, and log-probabilities are meant to begin so.
    """
    if temperature:
        model = problem.model.train()
        model.temperature = temperature
        values, _ = _scored(problem, _EXAMPLES_TO_CENTRE_ON)
        data = problem.data
        neutral = data.label_kind.neutral_score([row.label for row in data.rows])
        finite = values.where(values.isfinite(), torch.nan)  # a space may be empty
        model.eval().sum_bias = (neutral - finite.nanmean(dim=0)).clamp(max=0).float()


def fit_argmax_bias(problem: TrainingProblem) -> None:
    """The sum exceeds the maximum, and the offsets absorb that. This gives it back.

    It also sets the bias under a loss in which that cancels.
    """
    if (bias := problem.model.argmax_bias) is not None:
        bias.zero_()
        bias.copy_(best_bias(problem.loss, *_scored(problem, _EXAMPLES_FOR_THE_BIAS)))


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


def why_no_sum(data: Minibatches, loss: Loss) -> str:
    """Empty if every space that the loss sums over has a distribution. All ranks get one answer."""
    refusals = (
        Sums(spaces, batch.ids or range(len(batch))).refusal()
        for batch in data
        for spaces in loss.summed_spaces(batch)
    )
    first = next((refusal for refusal in refusals if refusal), "")
    return max(data.group.all_gather(first))


@torch.no_grad()
def _scored(problem: TrainingProblem, count: int) -> tuple[Tensor, Tensor]:
    """f(x) and the labels of about that many training examples, from all ranks."""
    data, scored = problem.data, []
    for number, batch in enumerate(islice(data, ceil(count / data.size_of(0)))):
        assert isinstance(batch.label, Tensor)
        share = slice(len(data.share(number)))
        scored.append((problem.model(batch).value[share].cpu().double(), batch.label[share]))
    values, labels = map(torch.cat, zip(*chain(*data.group.all_gather(scored)), strict=True))
    return values, labels
