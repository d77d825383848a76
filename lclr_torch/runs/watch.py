"""What happens between a learner's epochs."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import deepcopy
from itertools import compress
from time import perf_counter

import numpy as np

from lclr_torch.data.rows import Pair, Row
from lclr_torch.errors import LCLRError
from lclr_torch.nn.linear import LinearScorer
from lclr_torch.nn.model import LCLR
from lclr_torch.nn.neural import Classifier
from lclr_torch.reporting.events import Alignment, Epoch, Reporter
from lclr_torch.runs.alignments import compare_alignments
from lclr_torch.runs.attribution import alignment_of
from lclr_torch.runs.inference import Predictor
from lclr_torch.tasks.pairs import PairTask
from lclr_torch.tasks.task import Task
from lclr_torch.tasks.weights import GLOBAL
from lclr_torch.training.learner import Observer, Standing, State

_PICTURED_PAIRS = 3
_KEPT = "objectives", "best_epoch", "best_figure", "best_weights", "seconds"


class Watch(Observer):
    """Observes a learner: scores each epoch on dev data, reports it, and keeps the best.

    Args:
        aligned: dev rows with a gold alignment, if there are any.
        metric: the dev metric by which an epoch is best.
        is_due, save: a checkpoint, which gets the learner's state and this watch's.
    """

    def __init__(
        self,
        predictor: Predictor,
        dev: Sequence[Row],
        aligned: Sequence[Row],
        reporter: Reporter,
        metric: str,
        is_due: Callable[[], bool],
        save: Callable[[State], None],
    ) -> None:
        self._predictor, self._dev, self._aligned = predictor, dev, aligned
        self._reporter, self._metric, self._is_due, self._save = reporter, metric, is_due, save
        self._model = model = predictor.model
        self._alignments = _pictured(predictor.task, model, dev)
        self._solves, self._solver_seconds = dict.fromkeys(model.layer.solves, 0), 0.0
        self.seconds, self._started = 0.0, perf_counter()
        self.best_epoch, self.best_figure = 0, -np.inf
        self.best_weights = model.state_dict()
        self.objectives: list[float] = []

    def step(self, done: int, total: int) -> None:
        """The clock stops at an epoch's last step: what follows is done only to report on it."""
        self.seconds += perf_counter() - self._started
        self._reporter.progress("training", done, total)
        self._started = perf_counter()

    def epoch(self, number: int, standing: Standing) -> None:
        """Number 0 is the start, which is never the best."""
        figure = self._report(number, standing)
        if number > 0:
            self.objectives[number - 1 :] = [standing.objective]
            if figure >= self.best_figure:  # a tie goes to the epoch that has trained longer
                self.best_weights = deepcopy(self._model.state_dict())
                self.best_epoch, self.best_figure = number, figure

    def is_due(self) -> bool:
        return self._is_due()

    def save(self, state: State) -> None:
        own = {name: getattr(self, name) for name in _KEPT}
        self._save({"learner": state, "watch": own | {"solves": self._model.layer.solves}})
        self._started = perf_counter()

    def restore(self, state: State) -> None:
        for name in _KEPT:
            setattr(self, name, state[name])
        self._model.layer.solves, self._solves = state["solves"], dict(state["solves"])

    def _report(self, number: int, standing: Standing) -> float:
        layer, links = self._model.layer, compare_alignments(self._predictor, self._aligned)
        dev = self._predictor.evaluate(self._dev).metrics | links.metrics
        if self._metric not in dev:
            raise LCLRError(f"dev_metric is {self._metric!r}, but the task gives {list(dev)}")
        epoch = Epoch(
            number=number,
            seconds=self.seconds,
            objective=standing.objective,
            loss=standing.loss,
            dev=dev,
            solves={route: n - self._solves[route] for route, n in layer.solves.items()},
            solver_seconds=layer.seconds - self._solver_seconds,
            weights=_weights(self._model),
            alignments=self._alignments,
        )
        self._solves, self._solver_seconds = dict(layer.solves), layer.seconds
        self._reporter.epoch(epoch)
        self._started = perf_counter()
        return dev[self._metric]


def _weights(model: LCLR) -> dict[str, np.ndarray]:
    """By block; of a network, the matrices of its heads."""
    scorer = model.scorer
    if not isinstance(scorer, LinearScorer):
        heads = (item for item in scorer.named_parameters() if not item[0].startswith("reader."))
        return {name: own.numpy(force=True) for name, own in heads if own.ndim == 2}
    u = scorer.u.numpy(force=True)
    blocks = {block: u[span] for block, span in scorer.slices.items()}
    return blocks | {GLOBAL: u[scorer.global_slice.start :]}


def _pictured(task: Task, model: LCLR, dev: Sequence[Row]) -> Callable[[], list[Alignment]]:
    """Draws a few dev pairs, and one mismatch of them."""
    if not isinstance(task, PairTask) or isinstance(model, Classifier):
        return list
    pairs = [row.x for row in dev[:: max(len(dev) // _PICTURED_PAIRS, 1)][:_PICTURED_PAIRS]]
    mismatch = Pair(pairs[0].a, pairs[-1].b)
    with suppress(LCLRError):  # it is no row of the data, and may be past a limit
        task.check(mismatch)
        pairs += compress([mismatch], task.feasible([mismatch]))
    return lambda: [alignment_of(task, model, x, task.encode([x])) for x in pairs]
