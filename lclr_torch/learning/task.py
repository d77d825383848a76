"""The one interface behind built-in and users' tasks."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np
from torch import nn

from lclr_torch.data.rows import Row, chunks, naming
from lclr_torch.errors import LCLRError
from lclr_torch.learning.examples import Batch, Example, collate
from lclr_torch.learning.labels.kind import LabelKind
from lclr_torch.learning.labels.yes_no import YES_NO
from lclr_torch.pairs.files.headers import HOW_TO_NAME
from lclr_torch.reporting.metrics import Metrics
from lclr_torch.spaces.space import Space
from lclr_torch.support.serialisation import KeepsArguments
from lclr_torch.support.trust import Allowed

if TYPE_CHECKING:
    from lclr_torch.learning.score import Score
    from lclr_torch.pairs.names.decomposition import Decomposition


@dataclass(frozen=True)
class Evaluation:
    metrics: Metrics
    verdicts: list[dict[str, Any]]  # for each row: `correct`, and whatever else explains that


@dataclass(frozen=True)
class Tags:
    """What a task can do, so that a job that asks for more is refused before any input is read."""

    can_sum: bool = True  # whether a model may add up over the structures


class Task(KeepsArguments, ABC):
    """A question about an input x of any type.

    A subclass writes `example` and either names its `features` or writes `build_scorer`. All
    else is optional.

    Attributes:
        features: for each scored block, the name of each feature column.
        global_features: the names of the features of x as a whole.
        tied: blocks that use the features and weights of another, such as {"b": "a"}.
        heuristic: hand-set weights, by block and feature name. Two-stage aligns with them, and
            LCLR starts from two-stage. With none, training starts from small seeded weights.
        label_kind: what the labels are; by default yes or no. In training it is complete by the
            time of `prepare`, so that `Classes()` then knows its classes.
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
    label_kind: LabelKind = YES_NO
    dev_metric: str = "accuracy"
    numbered_labels: bool = True
    mines: bool = False
    check_is_complete: bool = False
    allowed: Allowed = ()
    tags: Tags = Tags()
    _learns_from_text_alone: bool = False  # if so, the texts of gold alignments may be its data
    _revision: int = 1  # of how a built-in task reads its inputs; a run keeps the one it began with

    @abstractmethod
    def example(self, x: Any) -> Example:
        """The space of x, with its features or its `inputs`."""

    def build_scorer(self) -> nn.Module:
        """A network of the task's own, in place of features: a scorer as `LCLR` takes it."""
        raise NotImplementedError

    def agreeing(self, x: Any, label: Any) -> Mapping[str, Any] | Space:
        """For labels that are a fact about h: the structures of x's space that give this one.

        They are masks of the allowed parts by block, with any other block free, or a `Space` to
        intersect with. A task that writes this writes `answer` too.
        """
        raise NotImplementedError

    def answer(self, x: Any, h: dict[str, np.ndarray]) -> Any:
        """The label that a structure gives. h has a 0/1 array for each block."""
        raise NotImplementedError

    def _decompositions(
        self, xs: Sequence[Any], score: "Score"
    ) -> Sequence["Decomposition | None"]:
        """None for each input that the model scores as a whole."""
        return [None] * len(xs)

    def _first_text(self, x: Any) -> str:
        """Equal for the inputs that are ranked against each other, unless rows name a group."""
        return ""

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

    def check(self, x: Any) -> None:
        """Raise `LCLRError` if x cannot be encoded. It is called on every input before any work."""

    def check_all(self, rows: Sequence[Row]) -> None:
        """`check` each row, and name the first that fails."""
        for row in rows:
            with naming(row):
                self.check(row.x)

    def check_fit(self, rows: Sequence[Row]) -> None:
        """Raise `LCLRError` if `rows` as a whole are unlike the data that `prepare` saw."""

    def feasible(self, xs: Sequence[Any]) -> list[bool]:
        """Whether each input has a structure. One that has none is a no, and is not trained on."""
        return [True] * len(xs)

    def check_label_kind(self) -> None:
        """Raise `UnsupportedError` if the task's options do not suit its `label_kind`."""

    def check_labels(self, rows: Sequence[Row]) -> None:
        """Raise `LCLRError` unless `rows` can be trained or evaluated on."""
        for row in rows:
            if row.label is None:
                why = row.withheld or f"there is no column for labels; name it: {HOW_TO_NAME}"
                raise LCLRError(f"{row.origin}: the row is unlabelled: {why}")

    def prepare(self, rows: Sequence[Row], rng: np.random.Generator) -> Sequence[Row]:
        """See the training data before anything is encoded, and return the rows to train on."""
        return rows

    def mine(self, rows: Sequence[Row], score: "Score", rng: np.random.Generator) -> Sequence[Row]:
        """Before each epoch: the rows from `prepare`, with harder negatives in place of some."""
        return rows

    def metrics(self, rows: Sequence[Row], scores: np.ndarray) -> Metrics:
        """Named figures, from f(x) of each row. A row has `x`, `label` and `id`.

        With classes, `scores` has the shape (rows, classes). With answers, it holds the predicted
        ones.
        """
        return self.label_kind.metrics(scores, [row.label for row in rows])

    def evaluate(self, rows: Sequence[Row], score: "Score") -> Evaluation:
        """Judge a model, for which `score(xs)` gives f(x) of one batch of inputs."""
        judge = score.answers if self.label_kind.is_answer else score
        scores = np.concatenate([judge([row.x for row in some]) for some in chunks(rows)])
        verdicts = list(map(self.label_kind.verdict, scores, [row.label for row in rows]))
        return Evaluation(self.metrics(rows, scores), verdicts)

    def _finish(self, score: "Score") -> None:
        """Called once with the trained model, before `state` is saved."""

    def state(self) -> dict[str, Any]:
        """What `prepare` learnt, as JSON values. It is saved with the model."""
        return {}

    def restore(self, state: Mapping[str, Any]) -> None:
        """Take back what `state` returned."""


def overrides(task: Task, method: str) -> bool:
    """Whether the task's class has written this method."""
    written = getattr(type(task), method)
    return callable(written) and written is not getattr(Task, method)


def with_labels(task: Task, kind: LabelKind) -> Task:
    """The task for this kind of label. It is copied, since other runs may share the original."""
    if kind is not task.label_kind:
        task = copy(task)
        task.label_kind = kind
    return task


def revision_of(task: Task) -> dict[str, int]:
    """What a checkpoint or a saved run holds for `keep_revision`."""
    return {"task_revision": task._revision}


def keep_revision(task: Task, saved: Mapping[str, Any]) -> None:
    task._revision = saved.get("task_revision", 1)
    if task._revision > type(task)._revision:
        raise LCLRError("a later release saved this run's task; upgrade lclr-torch")
