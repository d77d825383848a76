"""The one interface behind built-in and users' tasks."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, TypeVar

import numpy as np

from lclr_torch.data.rows import Row
from lclr_torch.errors import LCLRError
from lclr_torch.metrics import Metrics, decision_metrics
from lclr_torch.nn.examples import Batch, Example, collate
from lclr_torch.tasks.imports import Allowed

Score = Callable[[Sequence[Any]], np.ndarray]
Item = TypeVar("Item")
_ROWS_PER_BATCH = 256


@dataclass(frozen=True)
class Evaluation:
    metrics: Metrics
    verdicts: list[dict[str, Any]]  # for each row: `correct`, and whatever else explains that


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
        allowed: set before `restore`: the users' code that the caller of `load` has allowed.
    """

    features: Mapping[str, Sequence[str]]
    global_features: Sequence[str] = ()
    tied: Mapping[str, str] = MappingProxyType({})
    heuristic: Mapping[str, Mapping[str, float]] = MappingProxyType({})
    dev_metric: str = "accuracy"
    numbered_labels: bool = True
    allowed: Allowed = ()

    @abstractmethod
    def example(self, x: Any) -> Example:
        """The space and the features of x."""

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

    def feasible(self, xs: Sequence[Any]) -> list[bool]:
        """Whether each input has a structure. One that has none is a no, and is not trained on."""
        return [True] * len(xs)

    def check_labels(self, rows: Sequence[Row]) -> None:
        """Raise `LCLRError` unless `rows` can be trained or evaluated on."""
        for row in rows:
            if row.label is None:
                why = row.withheld or "there is no column for labels"
                raise LCLRError(f"{row.origin}: the row is unlabelled: {why}")

    def prepare(self, rows: Sequence[Row], rng: np.random.Generator) -> Sequence[Row]:
        """See the training data before anything is encoded, and return the rows to train on."""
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


@contextmanager
def naming(row: Row) -> Iterator[None]:
    """Put the row's origin before any message about it."""
    try:
        yield
    except LCLRError as error:
        raise type(error)(f"{row.origin}: {error}") from error


def chunks(rows: Sequence[Item]) -> Iterator[Sequence[Item]]:
    """`rows` in order, few enough at a time to encode together."""
    return (rows[k : k + _ROWS_PER_BATCH] for k in range(0, len(rows), _ROWS_PER_BATCH))
