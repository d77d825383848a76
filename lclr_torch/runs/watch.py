"""What happens between a learner's epochs."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import deepcopy
from itertools import compress
from time import perf_counter

import numpy as np

from lclr_torch.data.rows import Pair, Row
from lclr_torch.errors import LCLRError
from lclr_torch.nn.model import LCLR
from lclr_torch.reporting.events import Alignment, Epoch, Reporter
from lclr_torch.runs.alignments import compare_alignments
from lclr_torch.runs.explanation import alignment_of
from lclr_torch.runs.inference import Predictor
from lclr_torch.tasks.pairs import PairTask
from lclr_torch.tasks.task import Task
from lclr_torch.tasks.weights import GLOBAL
from lclr_torch.training.learner import Standing

_PICTURED_PAIRS = 3


class Watch:
    """Observes a learner: scores each epoch on dev data, reports it, and keeps the best.

    Args:
        aligned: dev rows with a gold alignment, if there are any.
        metric: the dev metric by which an epoch is best.
    """

    def __init__(
        self,
        predictor: Predictor,
        dev: Sequence[Row],
        aligned: Sequence[Row],
        reporter: Reporter,
        *,
        metric: str,
    ) -> None:
        self._predictor, self._dev, self._aligned = predictor, dev, aligned
        self._reporter, self._metric = reporter, metric
        model = predictor.model
        self._alignments = _pictured(predictor.task, model, dev)
        self._solves, self._solver_seconds = dict.fromkeys(model.layer.solves, 0), 0.0
        self._seconds, self._resumed = 0.0, perf_counter()
        self._best_figure = -np.inf
        self.best_epoch, self.best_weights = 0, deepcopy(model.state_dict())
        self.objectives: list[float] = []

    def start(self, standing: Standing) -> None:
        self._report(standing)

    def step(self, done: int, total: int) -> None:
        """The clock stops at an epoch's last step: what follows is done only to report on it."""
        self._seconds += perf_counter() - self._resumed
        self._reporter.progress("training", done, total)
        self._resumed = perf_counter()

    def epoch(self, standing: Standing) -> None:
        self.objectives.append(standing.objective)
        figure = self._report(standing)
        if figure >= self._best_figure:  # a tie goes to the epoch that has trained longer
            self._best_figure, self.best_epoch = figure, len(self.objectives)
            self.best_weights = deepcopy(self._predictor.model.state_dict())

    def _report(self, standing: Standing) -> float:
        model = self._predictor.model
        layer, links = model.layer, compare_alignments(self._predictor, self._aligned)
        dev = self._predictor.evaluate(self._dev).metrics | links.metrics
        if self._metric not in dev:
            raise LCLRError(f"dev_metric is {self._metric!r}, but the task gives {list(dev)}")
        u = model.scorer.u.numpy(force=True)
        weights = {block: u[span] for block, span in model.scorer.slices.items()}
        epoch = Epoch(
            number=len(self.objectives),
            seconds=self._seconds,
            objective=standing.objective,
            loss=standing.loss,
            dev=dev,
            solves={route: n - self._solves[route] for route, n in layer.solves.items()},
            solver_seconds=layer.seconds - self._solver_seconds,
            weights=weights | {GLOBAL: u[model.scorer.global_slice.start :]},
            alignments=self._alignments,
        )
        self._solves, self._solver_seconds = dict(layer.solves), layer.seconds
        self._reporter.epoch(epoch)
        self._resumed = perf_counter()
        return dev[self._metric]


def _pictured(task: Task, model: LCLR, dev: Sequence[Row]) -> Callable[[], list[Alignment]]:
    """Draws a few dev pairs, and one mismatch of them."""
    if not isinstance(task, PairTask):
        return list
    pairs = [row.x for row in dev[:: max(len(dev) // _PICTURED_PAIRS, 1)][:_PICTURED_PAIRS]]
    mismatch = Pair(pairs[0].a, pairs[-1].b)
    with suppress(LCLRError):  # it is no row of the data, and may be past a limit
        task.check(mismatch)
        pairs += compress([mismatch], task.feasible([mismatch]))
    return lambda: [alignment_of(task, model, pair) for pair in pairs]
