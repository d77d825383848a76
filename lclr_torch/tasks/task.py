"""The one interface behind built-in and users' tasks."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from types import MappingProxyType
from typing import Any, Self, TypeVar

import numpy as np
import torch

from lclr_torch.data.headers import HOW_TO_NAME
from lclr_torch.data.rows import Row
from lclr_torch.errors import LCLRError
from lclr_torch.metrics import Metrics, decision_metrics
from lclr_torch.nn.examples import Batch, Example, collate
from lclr_torch.nn.model import LCLR
from lclr_torch.spaces.batch import offsets_of
from lclr_torch.tasks.imports import Allowed

Item = TypeVar("Item")
_ROWS_PER_BATCH = 256
_READINGS_PER_BATCH = 4096


@dataclass(frozen=True)
class Evaluation:
    metrics: Metrics
    verdicts: list[dict[str, Any]]  # for each row: `correct`, and whatever else explains that


@dataclass(frozen=True)
class Score:
    """f(x) under one model. An input that has several readings gets the score of the best."""

    task: "Task"
    model: LCLR

    def __call__(self, xs: Sequence[Any]) -> np.ndarray:
        readings = list(map(self.task.readings, xs))
        starts = offsets_of(np.array(list(map(len, readings))))
        return np.maximum.reduceat(self._of_all(readings), starts[:-1])

    def best_readings(self, xs: Sequence[Any]) -> list[Any]:
        """A tie goes to the earlier one."""
        readings = list(map(self.task.readings, xs))
        scores = iter(self._of_all([own for own in readings if len(own) > 1]))
        return [
            own[int(np.argmax([*islice(scores, len(own))])) if own[1:] else 0] for own in readings
        ]

    @torch.no_grad()
    def _of_all(self, readings: list[Sequence[Any]]) -> np.ndarray:
        batches = chunks((x for own in readings for x in own), _READINGS_PER_BATCH)
        scores = [self.model(self.task.encode(xs)).value.numpy(force=True) for xs in batches]
        return np.concatenate(scores or [[]])


class Task(ABC):
    """A yes/no question about an input x of any type.

    A subclass writes `example` and names its `features`. All else is optional.

    Attributes:
        features: for each scored block, the name of each feature column.
        global_features: the names of the features of x as a whole.
        tied: blocks that use the features and weights of another, such as {"b": "a"}.
        heuristic: hand-set weights, by block and feature name. Two-stage aligns with them, and
            LCLR starts from two-stage. With none, training starts from small seeded weights.
        dev_metric: the metric by which the best epoch is chosen.
        numbered_labels: whether a file's label 1 can be trusted to mean yes.
        mines: whether `mine` is to be called.
        check_is_complete: whether every input that passes `check` can be scored. If so, commands
            print each row as it comes; if not, only when the last is done.
        allowed: set before `restore`: the users' code that the caller of `load` has allowed.
    """

    features: Mapping[str, Sequence[str]]
    global_features: Sequence[str] = ()
    tied: Mapping[str, str] = MappingProxyType({})
    heuristic: Mapping[str, Mapping[str, float]] = MappingProxyType({})
    dev_metric: str = "accuracy"
    numbered_labels: bool = True
    mines: bool = False
    check_is_complete: bool = False
    allowed: Allowed = ()
    _arguments: tuple[tuple, dict[str, Any]]
    _revision: int = 1  # of how a built-in task reads its inputs; a run keeps the one it began with

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        """A saved run keeps the arguments, to build its task again."""
        task = super().__new__(cls)
        task._arguments = args, kwargs
        return task

    @abstractmethod
    def example(self, x: Any) -> Example:
        """The space and the features of x."""

    def data(self) -> Any:
        """The task's own data, for `data=task`, in any form that `lclr.train(data=...)` takes."""
        raise LCLRError(
            f"{type(self).__name__} has no data() of its own; write one, or choose data=files"
        )

    def readings(self, x: Any) -> Sequence[Any]:
        """The ways to take x, itself first. A prediction uses the best; training uses x."""
        return (x,)

    def encode(self, xs: Sequence[Any]) -> Batch:
        """Many inputs at once. Override this to build a batch faster than one by one."""
        return collate([self.example(x) for x in xs])

    def part_name(self, x: Any, block: str, index: tuple[int, ...]) -> str:
        """What explanations call one part of x."""
        return f"{block}{list(index)}"

    def check(self, x: Any) -> None:  # noqa: B027
        """Raise `LCLRError` if x cannot be encoded. It is called on every input before any work."""

    def check_all(self, rows: Sequence[Row]) -> None:
        """`check` each row, and name the first that fails."""
        for row in rows:
            with naming(row):
                self.check(row.x)

    def check_fit(self, rows: Sequence[Row]) -> None:  # noqa: B027
        """Raise `LCLRError` if `rows` as a whole are unlike the data that `prepare` saw."""

    def feasible(self, xs: Sequence[Any]) -> list[bool]:
        """Whether each input has a structure. One that has none is a no, and is not trained on."""
        return [True] * len(xs)

    def check_labels(self, rows: Sequence[Row]) -> None:
        """Raise `LCLRError` unless `rows` can be trained or evaluated on."""
        for row in rows:
            if row.label is None:
                why = row.withheld or f"there is no column for labels; name it: {HOW_TO_NAME}"
                raise LCLRError(f"{row.origin}: the row is unlabelled: {why}")

    def prepare(self, rows: Sequence[Row], rng: np.random.Generator) -> Sequence[Row]:
        """See the training data before anything is encoded, and return the rows to train on."""
        return rows

    def mine(self, rows: Sequence[Row], score: Score, rng: np.random.Generator) -> Sequence[Row]:
        """Before each epoch: the rows from `prepare`, with harder negatives in place of some."""
        return rows

    def metrics(self, rows: Sequence[Row], scores: np.ndarray) -> Metrics:
        """Named figures, from f(x) of each row. A row has `x`, `label` and `id`."""
        return decision_metrics(scores, np.array([row.label for row in rows]))

    def evaluate(self, rows: Sequence[Row], score: Score) -> Evaluation:
        """Judge a model, for which `score(xs)` gives f(x) of one batch of inputs."""
        scores = np.concatenate([score([row.x for row in some]) for some in chunks(rows)])
        said_yes = (scores >= 0).tolist()
        verdicts = [{"correct": yes == row.label} for yes, row in zip(said_yes, rows, strict=True)]
        return Evaluation(self.metrics(rows, scores), verdicts)

    def state(self) -> dict[str, Any]:
        """What `prepare` learnt, as JSON values. It is saved with the model."""
        return {}

    def restore(self, state: Mapping[str, Any]) -> None:  # noqa: B027
        """Take back what `state` returned."""


def revision_of(task: Task) -> dict[str, int]:
    """What a checkpoint or a saved run holds for `keep_revision`."""
    return {"task_revision": task._revision}


def keep_revision(task: Task, saved: Mapping[str, Any]) -> None:
    task._revision = saved.get("task_revision", 1)
    if task._revision > type(task)._revision:
        raise LCLRError("a later release saved this run's task; upgrade lclr-torch")


@contextmanager
def naming(row: Row) -> Iterator[None]:
    """Put the row's origin before any message about it."""
    try:
        yield
    except LCLRError as error:
        raise type(error)(f"{row.origin}: {error}") from error


def chunks(rows: Iterable[Item], size: int = _ROWS_PER_BATCH) -> Iterator[list[Item]]:
    """`rows` in order, few enough at a time to encode together."""
    left = iter(rows)
    while some := list(islice(left, size)):
        yield some
