"""The one training loop: epochs, dev scoring, the best weights, checkpoints, signals, reports."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from dataclasses import dataclass, field
from math import inf
from time import perf_counter
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from lclr_torch.learning.learners.learner import Learner, State
from lclr_torch.learning.problem import EpochLoss, TrainingProblem
from lclr_torch.learning.temperature import fit_argmax_bias
from lclr_torch.reporting.events import Epoch, Reporter
from lclr_torch.reporting.metrics import Metrics
from lclr_torch.support.signals import STOPS, uninterrupted


class Validation(Protocol):
    def metrics(self) -> Metrics:
        """On the dev data, at the model's present weights."""

    def merit(self, metrics: Metrics) -> float:
        """Higher for a better epoch."""

    def tolerance(self, metrics: Metrics) -> float:
        """How far below the highest merit an epoch still ties with it."""

    def pictures(self) -> Mapping[str, np.ndarray]:
        """RGB images of a few dev rows, the same each time, by their tags in TensorBoard."""


class CheckpointWriter(Protocol):
    def is_due(self) -> bool:
        """Whether enough time has passed to write one within an epoch."""

    def write(self, state: State) -> None:
        """Keep the driver's state."""


@dataclass
class Position:
    """An epoch's steps follow from how it began, so a resumed run begins it again and skips on."""

    epoch: int
    rng: dict[str, Any]  # the generator's state when the epoch began
    weights: dict[str, Tensor] | None  # the model's then, if they mine negatives
    step: int = 0
    loss: float = 0.0  # the sum of what this rank's steps have returned


@dataclass
class Results:
    """What the epochs so far have given."""

    objectives: list[float] = field(default_factory=list)
    best_epoch: int = 0
    best_merit: float = -inf
    best_weights: dict[str, Tensor] | None = None
    seconds: float = 0.0  # in the steps and in mining


@dataclass(eq=False)
class Driver:
    """Runs any learner. Only rank 0 scores dev data, reports and saves.

    Attributes:
        temperatures: one for each epoch, or none.
        extra_state: saved in every checkpoint beside the driver's own.
    """

    learner: Learner
    problem: TrainingProblem
    validation: Validation
    reporter: Reporter
    checkpoints: CheckpointWriter
    temperatures: Sequence[float] = ()
    extra_state: State = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._model, self._group = self.problem.model, self.problem.data.group
        self._solves, self._solver_seconds = dict.fromkeys(self._model.layer.solves, 0), 0.0
        self._results = Results()
        self._mine = self.problem.mine if self.learner.mines_between_epochs else None
        self._can_save = False  # whether the state is one that a run can resume from
        loss = self.problem.loss
        lacks_bias = any(self.temperatures) or (loss.within_groups and not self.learner.sets_bias)
        if lacks_bias and self.problem.data and loss.for_bias() is not None:
            self._model.argmax_bias = torch.zeros(self.problem.data.label_kind.shape)

    def run(self, saved: State | None = None) -> Results:
        """Train, from a checkpoint if one is given. Rank 0's model ends at its best epoch."""
        self.learner.start(self.problem)
        if saved:
            self._load(saved)
        else:
            self._position = self._beginning_of(0)
            if self.problem.spec.is_regularised and (start := self.learner.measure()):
                self._report(0, start)
        try:
            while self._position.step or not self._is_finished():
                self._run_epoch()
        except STOPS:
            if self._can_save:
                self._save()
            raise
        if self._results.best_weights is not None:
            self._model.load_state_dict(self._results.best_weights)
        return self._results

    def _is_finished(self) -> bool:
        return self.learner.converged or self._position.epoch >= self.learner.epochs

    def _run_epoch(self) -> None:
        at, clock = self._position, perf_counter()
        steps = self._steps_of_epoch()
        for number in steps[at.step :]:
            self._step(number, len(steps))
            self._results.seconds += perf_counter() - clock
            done, total = at.epoch * len(steps) + at.step, self.learner.epochs * len(steps)
            self.reporter.progress("training", done, total)
            if at.step < len(steps) and self.checkpoints.is_due():
                self._save()
            clock = perf_counter()
        self._model.eval()
        fit_argmax_bias(self.problem)
        measured = self._measure(len(steps))
        self._report(at.epoch + 1, measured)
        with uninterrupted():
            self.learner.end_epoch(measured.objective)
            self._position = self._beginning_of(at.epoch + 1)
        self._save()

    def _steps_of_epoch(self) -> Sequence[int]:
        at, rng, self._can_save = self._position, self.problem.rng, False
        resumed_rng, rng.bit_generator.state = rng.bit_generator.state, at.rng
        if self._mine and at.weights:
            miner = deepcopy(self._model, {id(self._model.layer): self._model.layer})
            miner.load_state_dict(at.weights)
            self.problem.data.use(self._mine(miner, rng))
        steps = self.learner.steps()
        if at.step:
            rng.bit_generator.state = resumed_rng
        return steps

    def _step(self, number: int, n_steps: int) -> None:
        """An epoch's only step may be long, so a stop abandons it. Any other is atomic."""
        at, self._can_save = self._position, n_steps > 1
        # Dropout is seeded for each step, so a resumed run drops what it would have dropped.
        seed = hash((at.rng["state"]["state"], at.epoch * n_steps + at.step, self._group.rank))
        on_cpu = self.problem.parameters[0].is_cpu
        (torch.default_generator.manual_seed if on_cpu else torch.manual_seed)(seed)
        if not self._model.training:  # as at the start of an epoch, or if a step has left it so
            self._model.train()
        if any(self.temperatures):
            self._model.temperature = self.temperatures[at.epoch]
        with _atomic(self._model, self.problem.losses) if n_steps > 1 else ExitStack():
            estimate = self.learner.step(number)
            if any(self.temperatures):  # the run predicts by the maximum, with a bias fitted for it
                self._model.trained_temperature = 0.0
            at.loss += np.nan if estimate is None else float(estimate)
            at.step += 1
        self._can_save = True

    def _measure(self, n_steps: int) -> EpochLoss:
        mean = self._group.all_sum(self._position.loss) / self._group.size / n_steps
        if self.problem.spec.is_regularised or np.isnan(mean):
            return self.learner.measure() or self.problem.measure()
        return EpochLoss(mean * self.problem.n_examples, mean)

    def _report(self, number: int, measured: EpochLoss) -> None:
        """Number 0 is the start, which is never the best. After a resume a number may recur."""
        if not self._group.is_rank_zero:
            return
        layer, results, dev = self._model.layer, self._results, self.validation.metrics()
        merit = self.validation.merit(dev)
        epoch = Epoch(
            number=number,
            seconds=results.seconds,
            objective=measured.objective,
            loss=measured.loss,
            dev=dev,
            solves={route: n - self._solves[route] for route, n in layer.solves.items()},
            solver_seconds=layer.seconds - self._solver_seconds,
            weights=self.problem.spec.histograms(self._model),
            pictures=self.validation.pictures,
        )
        self._solves, self._solver_seconds = dict(layer.solves), layer.seconds
        self.reporter.epoch(epoch)
        if number > 0:
            results.objectives[number - 1 :] = [measured.objective]
            # A tie goes to the epoch that has trained longer.
            if merit >= results.best_merit - self.validation.tolerance(dev):
                results.best_weights = deepcopy(self._model.state_dict())
                results.best_epoch, results.best_merit = number, max(merit, results.best_merit)

    def _beginning_of(self, epoch: int) -> Position:
        weights = deepcopy(self._model.state_dict()) if self._mine else None
        return Position(epoch, dict(self.problem.rng.bit_generator.state), weights)

    def _save(self) -> None:
        if self._group.is_rank_zero:
            state = {
                "model": self._model.state_dict(),
                "learner": self.learner.state_dict(),
                "converged": self.learner.converged,
                "rng": self.problem.rng.bit_generator.state,
                "position": vars(self._position),
                "results": vars(self._results),
                "solves": self._model.layer.solves,
            }
            self.checkpoints.write(self.extra_state | state)

    def _load(self, saved: State) -> None:
        self._model.load_state_dict(saved["model"])
        self.learner.load_state_dict(saved["learner"])
        self.learner.converged = saved["converged"]
        self.problem.rng.bit_generator.state = saved["rng"]
        self._position, self._results = Position(**saved["position"]), Results(**saved["results"])
        if self._group.is_rank_zero:
            self._solves |= saved["solves"]
            self._model.layer.solves = dict(self._solves)


@contextmanager
def _atomic(model: nn.Module, losses: nn.Module) -> Iterator[None]:
    """A step that happens wholly or not at all.

    A request to stop gets through during the first forward pass, whose solves may be long, and the
    buffers that the pass has changed are put back. From then on it waits for the end of the step.
    """
    buffers = [(buffer, buffer.clone()) for buffer in model.buffers()]
    with ExitStack() as stack:

        def hold_signals(*_: Any) -> None:
            stack.enter_context(uninterrupted())
            hooks.close()
            buffers.clear()

        hooks = stack.enter_context(ExitStack())
        for module in (model, losses):  # a learner or a loss may call only one of them
            hooks.enter_context(module.register_forward_hook(hold_signals))
        try:
            yield
        except STOPS:
            for buffer, before in buffers:
                buffer.copy_(before)
            raise
