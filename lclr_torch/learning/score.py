"""f(x) under one model, as a task sees it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import torch

from lclr_torch.data.rows import chunks
from lclr_torch.learning.model import LCLR
from lclr_torch.learning.scorers.linear import LinearScorer
from lclr_torch.learning.task import Task
from lclr_torch.nn.solution import Solution
from lclr_torch.nn.transfers import as_float64
from lclr_torch.spaces.batch import starts_of

_READINGS_PER_BATCH = 4096


@dataclass(frozen=True)
class Score:
    """Scores a batch of inputs. One that has several readings gets the score of the best.

    Attributes:
        linear_scorers: as `ModelSpec.linear_scorers` gives them.
    """

    task: Task
    model: LCLR
    linear_scorers: tuple[LinearScorer, ...] = ()

    def __call__(self, xs: Sequence[Any]) -> np.ndarray:
        readings = list(map(self.task.readings, xs))
        return np.maximum.reduceat(self._of_all(readings), starts_of(readings))

    @torch.no_grad()
    def answers(self, xs: Sequence[Any]) -> np.ndarray:
        """An array of objects: what each input's best structure gives."""
        readings = self.best_readings(xs)
        best = self.model(self.task.encode(readings))
        return np.fromiter(answers_of(self.task, readings, best), object, len(xs))

    def best_readings(self, xs: Sequence[Any]) -> list[Any]:
        """A tie goes to the earlier one. With classes, a reading counts by its best."""
        readings = list(map(self.task.readings, xs))
        scores = map(np.max, self._of_all([own for own in readings if len(own) > 1]))
        return [
            own[int(np.argmax([*islice(scores, len(own))])) if own[1:] else 0] for own in readings
        ]

    @torch.no_grad()
    def as_written(self, xs: Sequence[Any]) -> np.ndarray:
        """The model's own f, with no other reading and no decomposition."""
        batches = map(self.task.encode, chunks(xs, _READINGS_PER_BATCH))
        return np.concatenate([self.model(b).value.numpy(force=True) for b in batches] or [[]])

    def _of_all(self, readings: list[Sequence[Any]]) -> np.ndarray:
        xs = [x for own in readings for x in own]
        parted = self.task._decompositions(xs, self)
        whole = self.as_written([x for x, own in zip(xs, parted, strict=True) if own is None])
        if len(whole) == len(xs):
            return whole
        rest = iter(whole)
        return np.array([next(rest) if own is None else own.score for own in parted], np.float32)


def answers_of(task: Task, xs: Sequence[Any], best: Solution) -> list[Any]:
    spaces, chosen = best.choice.spaces, best.choice.chosen.numpy().astype(np.int64)
    found = zip(xs, spaces, spaces.split(chosen), strict=True)
    return [task.answer(x, space.split(h)) for x, space, h in found]


def predictions_of(task: Task, xs: Sequence[Any], best: Solution) -> list[Any]:
    if task.label_kind.is_answer:
        return answers_of(task, xs, best)
    return list(map(task.label_kind.prediction, as_float64(best.value)))
