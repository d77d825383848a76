"""Short restarts: a few steps from each of several random starts, and the best goes on.

With the structure latent, a random network may first pick the wrong parts and then fit the labels
to them as well as it can. Its loss soon falls behind that of a start that picked the right ones.
"""

import logging
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import replace
from itertools import chain, islice, repeat
from math import inf

import numpy as np

from lclr_torch.learning.learners.learner import Learner
from lclr_torch.learning.model import LCLR
from lclr_torch.learning.problem import TrainingProblem
from lclr_torch.learning.temperature import centre

log = logging.getLogger(__name__)

_TRIAL_STEPS = 20
_MOST_SHARE = 0.2  # of the job's steps, in one trial


def restart(
    problem: TrainingProblem, others: Iterable[LCLR], learner: Learner, temperature: float
) -> None:
    """Give the problem's model the weights of the best trial: its own, or one of the others'."""
    steps = min(_TRIAL_STEPS, int(_MOST_SHARE * learner.epochs * problem.n_steps))
    if steps < 2:
        return
    losses = [_trial(problem, learner, steps, temperature)]
    best = deepcopy(problem.model.state_dict())  # a task may build every model of the same modules
    for model in others:
        centre(other := replace(problem, model=model), temperature)
        losses.append(_trial(other, learner, steps, temperature))
        if losses[-1] < min(losses[:-1]):
            best = deepcopy(model.state_dict())
    problem.model.load_state_dict(best)
    shown = ", ".join(f"{loss:.3g}" for loss in losses)
    log.info("after %d steps the starts have the losses %s, and the least goes on", steps, shown)


def _trial(problem: TrainingProblem, learner: Learner, steps: int, temperature: float) -> float:
    """The mean loss over the second half of the steps, which have the same rows in every trial."""
    (learner := deepcopy(learner)).start(replace(problem, rng=deepcopy(problem.rng)))
    model = problem.model.train()
    model.temperature = temperature
    numbers = chain.from_iterable(each.steps() for each in repeat(learner))
    losses = [learner.step(number) for number in islice(numbers, steps)][steps // 2 :]
    model.eval().trained_temperature = 0.0
    mean = np.mean([inf if loss is None else float(loss) for loss in losses])
    return problem.data.group.all_sum(float(mean)) / problem.data.group.size
