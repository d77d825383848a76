"""The one interface behind built-in and users' tasks."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from itertools import chain
from types import MappingProxyType
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from torch import nn

from lclr_torch.data.rows import Row, chunks, naming
from lclr_torch.errors import LCLRError
from lclr_torch.learning.examples import Batch, Example, collate
from lclr_torch.learning.labels.kind import LabelKind
from lclr_torch.learning.labels.yes_no import YES_NO
from lclr_torch.reporting.metrics import Metrics, Parts, structure_metrics, structure_statistics
from lclr_torch.spaces.space import Space
from lclr_torch.support.glossary import Glossary
from lclr_torch.support.serialisation import KeepsArguments

AnyTask = TypeVar("AnyTask", bound="Task")
_NO_LABELS = (
    "there is no column for labels; name it: data.columns=[A,B,LABEL] for train, "
    "--columns A B LABEL for the other commands"
)


class Outcomes(NamedTuple):
    """What a model makes of some rows.

    Attributes:
        rows: the same, with `h` if the task has metrics of its own.
        outputs: what the kind of label makes its predictions from: f(x), or the task's answers.
        structures: for each row that has gold, the model's parts and the gold's; else None.
    """

    rows: Sequence[Row]
    outputs: np.ndarray
    structures: Sequence[tuple[Parts, Parts] | None]


class Score(Protocol):
    """A model, as a task sees it."""

    def __call__(self, xs: Sequence[Any]) -> np.ndarray:
        """f(x) of each input."""

    def outcomes(self, rows: Sequence[Row]) -> Outcomes:
        """Of one batch of rows."""


@dataclass(frozen=True)
class Evaluation:
    metrics: Metrics
    verdicts: list[dict[str, Any]]  # for each row: `correct`, and whatever else explains that


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    """What a task can do. A job that asks for more is refused before any input is read.

    Attributes:
        run: the class of its runs: the name of a built-in one, or the import path of a `Run`.
        defaults: the built-in task whose data and settings it takes when it is given in Python.
        loss: the name of its default loss, if that is not its labels'.
        carries_gold: whether its examples may have `gold`. If not, gold must come beside the data.
        can_sum: whether a model may add up over its structures.
        mines: whether `Task.mine` is to be called.
        needs_yes_no: the option of the task, if any, that works only with yes/no labels.
        cost: how much work an input is, so that ranks can be given equal shares.
    """

    run: str = "Run"
    defaults: str | None = None
    loss: str | None = None
    carries_gold: bool = True
    can_sum: bool = True
    mines: bool = False
    needs_yes_no: str | None = None
    cost: Callable[[Any], float] = lambda x: 1


class Task(KeepsArguments, ABC):
    """A question about an input x of any type.

    A subclass writes `example` and either names its `features` or writes `build_scorer`. All
    else is optional.

    Attributes:
        features: for each scored block, the name of each feature column.
        global_features: the names of the features of x as a whole.
        glossary: what explanations call the features whose names are no plain words.
        tied: blocks that use the features and weights of another, such as {"b": "a"}.
        heuristic: hand-set weights, by block and feature name. Two-stage picks h by them, and
            LCLR starts from two-stage. With none, training starts from small seeded weights.
        label_kind: what the labels are; by default yes or no. In training it is complete by the
            time of `prepare`, so that `Classes()` then knows its classes.
        dev_metric: the metric by which the best epoch is chosen.
        check_is_complete: whether every input that passes `check` can be scored. If so, commands
            print each row as it comes; if not, only when the last is done.
    """

    features: Mapping[str, Sequence[str]]
    global_features: Sequence[str] = ()
    glossary: Glossary = MappingProxyType({})
    tied: Mapping[str, str] = MappingProxyType({})
    heuristic: Mapping[str, Mapping[str, float]] = MappingProxyType({})
    label_kind: LabelKind = YES_NO
    dev_metric: str = "accuracy"
    check_is_complete: bool = False

    @property
    def capabilities(self) -> Capabilities:
        """What else the task can do."""
        return Capabilities()

    @abstractmethod
    def example(self, x: Any) -> Example:
        """The space of x, with its features or its `inputs`."""

    def encode(self, xs: Sequence[Any]) -> Batch:
        """Many inputs at once. Override this to build a batch faster than one by one."""
        return collate([self.example(x) for x in xs])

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

    def gold_parts(self, x: Any, gold: Any) -> Mapping[str, Any] | None:
        """A row's gold in the form of a prediction's `parts`, such as {"start": [[3]]}.

        Write this if your rows hold another form. A block that it leaves out is unknown.
        """
        return gold

    def axis_names(self, x: Any, block: str) -> Sequence[Sequence[Any]] | None:
        """For each axis of a block, what its positions stand for, such as the words and the tags.

        Pictures and explanations use them. With None they show numbers.
        """
        return None

    def part_name(self, x: Any, block: str, index: tuple[int, ...]) -> str:
        """What explanations call one part of x."""
        names = self.axis_names(x, block)
        places = index if names is None else (axis[k] for axis, k in zip(names, index, strict=True))
        return f"{block}[{', '.join(map(str, places))}]"

    def data(self) -> Any:
        """The task's own data, for `data=task`, in any form that `lclr.train(data=...)` takes."""
        raise LCLRError(
            f"{type(self).__name__} has no data() of its own; write one, or choose data=files"
        )

    def check(self, x: Any) -> None:
        """Raise `LCLRError` if x cannot be encoded. It is called on every input before any work."""

    def check_rows(self, rows: Sequence[Row]) -> None:
        """`check` each row, and name the first that fails."""
        for row in rows:
            with naming(row):
                self.check(row.x)

    def check_labels(self, rows: Sequence[Row]) -> None:
        """Raise `LCLRError` unless `rows` can be trained or evaluated on."""
        if self.label_kind.role == "gold":  # which the examples may carry
            return
        for row in rows:
            if row.label is None and row.gold is None:
                why = row.withheld or _NO_LABELS
                raise LCLRError(f"{row.origin}: the row is unlabelled: {why}")

    def feasible(self, xs: Sequence[Any]) -> list[bool]:
        """Whether each input has a structure. One that has none is a no, and is not trained on."""
        return [True] * len(xs)

    def group_of(self, row: Row) -> Hashable | None:
        """Equal for the rows that `loss=ranking` compares with each other."""
        return row.group or None

    def prepare(self, rows: Sequence[Row], rng: np.random.Generator) -> Sequence[Row]:
        """See the training data before anything is encoded, and return the rows to train on."""
        return rows

    def mine(self, rows: Sequence[Row], score: Score, rng: np.random.Generator) -> Sequence[Row]:
        """Before each epoch: the rows from `prepare`, with harder negatives in place of some."""
        return rows

    def metrics(self, rows: Sequence[Row], scores: np.ndarray) -> Metrics:
        """Named figures, from f(x) of each row that has a label; under `labels=none`, of all rows.

        A row has `x`, `label`, `gold`, `id` and the model's structure `h`. With classes, `scores`
        has the shape (rows, classes). With answers, it holds the predicted ones.
        """
        return self.label_kind.metrics(scores, [row.label for row in rows])

    def smooth_accuracy(self, dev: Sequence[Row], score: Score) -> float | None:
        """A figure to pick the epoch by, if these rows are too few for `dev_metric` to do it."""
        return None

    def evaluate(self, rows: Sequence[Row], score: Score) -> Evaluation:
        """Judge a model, for which `score(xs)` gives f(x) of one batch of inputs."""
        kind, outcomes = self.label_kind, list(map(score.outcomes, chunks(rows)))
        rows = [row for some in outcomes for row in some.rows]
        outputs = np.concatenate([some.outputs for some in outcomes])
        structures = list(chain.from_iterable(some.structures for some in outcomes))
        verdicts: list[dict[str, Any]] = [
            {} if row.label is None else kind.verdict(output, row.label)
            for row, output in zip(rows, outputs, strict=True)
        ]
        statistics = []
        for verdict, both in zip(verdicts, structures, strict=True):
            if both is not None:
                statistics.append(structure_statistics(*both))
                is_exact = statistics[-1]["structure_exact"][0]
                verdict |= {"gold_parts": both[1], "structure_correct": is_exact}
        judged = [
            k for k, row in enumerate(rows) if kind.role == "gold" or not rests_on_gold(self, row)
        ]
        metrics = self.metrics([rows[k] for k in judged], outputs[judged]) if judged else {}
        return Evaluation({**metrics, **structure_metrics(statistics)}, verdicts)

    def state(self) -> dict[str, Any]:
        """What `prepare` learnt, as JSON values. It is saved with the model."""
        return {}

    def restore(self, state: Mapping[str, Any]) -> None:
        """Take back what `state` returned."""


def rests_on_gold(task: Task, row: Row) -> bool:
    """Whether gold is all that the row is trained or scored on."""
    return row.label is None and (row.gold is not None or task.label_kind.role == "gold")


def overrides(task: Task, method: str) -> bool:
    """Whether the task's class has written this method."""
    return getattr(type(task), method) is not getattr(Task, method)


def with_labels(task: AnyTask, kind: LabelKind) -> AnyTask:
    """The task for this kind of label. It is copied, since other runs may share the original."""
    if kind is not task.label_kind:
        task = copy(task)
        task.label_kind = kind
    return task
