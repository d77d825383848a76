"""What every kind of label answers for itself."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from typing import Any, ClassVar

import numpy as np

from lclr_torch.data.rows import Row
from lclr_torch.errors import LCLRError
from lclr_torch.reporting.metrics import Metrics
from lclr_torch.support.serialisation import KeepsArguments

Record = dict[str, Any]
_YES_NO_METRICS = "accuracy", "f1", "mrr", "map"


class Withheld(str):
    """In place of a label: why the row has none."""


BLANK = Withheld("its label is empty")


class UnknownLabel(LCLRError):
    """The cell at `position` holds no label of this kind."""

    def __init__(self, position: int, message: str) -> None:
        super().__init__(message)
        self.position = position


@dataclass(frozen=True)
class LabelCells:
    """The label column of one file.

    Attributes:
        texts: its distinct cells.
        positive: the label that the user says means yes.
        trust_numbers: whether 1 means yes when `positive` does not say.
    """

    source: str
    texts: Sequence[str]
    positive: str | None = None
    trust_numbers: bool = True


class LabelKind(KeepsArguments, ABC):
    """How labels are read, what a score predicts, and how predictions are judged.

    A subclass writes `label_of`, `targets`, `prediction` and `metrics`. One example's score is an
    array with the shape `shape`: f(x) alone, or one f for each class.

    Attributes:
        default_loss: the name of a built-in loss, or the import path of a `Loss`.
        dev_metric: the metric that picks the epoch, unless the task names another.
        columns: header names of the label, in lower case, that go before the usual ones.
        is_yes_no: whether a row can be a negative, as sampling, mining and ranking metrics need.
        from_score: whether the label is predicted from f(x). If not it follows from h, and nothing
            is left to learn once h is fixed.
        task_methods: the methods of `Task` that a task with these labels must write.
        keeps_type: whether a label of a typed file stays as it is, and is not read as a cell.
        takes_any_text: whether any word could be a label, so that a header can pass for a row.
        role: that of the field which says what is right for a row.
        score_names: if an example has several scores, what each stands for.
    """

    default_loss: ClassVar[str]
    dev_metric: ClassVar[str] = "accuracy"
    columns: ClassVar[Sequence[str]] = ()
    is_yes_no: ClassVar[bool] = False
    from_score: ClassVar[bool] = True
    task_methods: ClassVar[Sequence[str]] = ()
    keeps_type: ClassVar[bool] = False
    role: ClassVar[str] = "label"
    takes_any_text: bool = False
    score_names: Sequence[Any] = ()
    _variety: ClassVar[str] = "others too"

    def __init__(self) -> None:
        """Refuses stray arguments, which `KeepsArguments` alone would take in silence."""

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.score_names),) if self.score_names else ()

    @abstractmethod
    def label_of(self, value: Any) -> Any:
        """The label that a Python value or a file's cell gives. Raises `LCLRError` if none."""

    @abstractmethod
    def targets(self, labels: Sequence[Any]) -> np.ndarray:
        """The labels as a loss takes them."""

    @abstractmethod
    def prediction(self, score: np.ndarray) -> Any:
        """The label that one example's score predicts."""

    @abstractmethod
    def metrics(self, scores: np.ndarray, labels: Sequence[Any]) -> Metrics:
        """Named figures, from the scores of many examples."""

    def read(self, cells: LabelCells) -> list[Any]:
        """Each cell's label, or a `Withheld`. Raises `UnknownLabel`."""
        labels = []
        for position, text in enumerate(cells.texts):
            try:
                # SNLI has a dash where its annotators disagreed.
                labels.append(BLANK if text in ("", "-") else self.label_of(text))
            except LCLRError as error:
                raise UnknownLabel(position, str(error)) from None
        return labels

    def fitted(self, labels: Sequence[Any]) -> "LabelKind":
        """The kind as the training labels complete it."""
        return self

    def check_training(self, labels: Sequence[Any]) -> None:
        """Raise `LCLRError` if nothing can be learnt from these labels."""
        if all(label == labels[0] for label in labels):
            only = self.describe(labels[0])
            raise LCLRError(f"every training label is {only}, and training needs {self._variety}")

    def with_agreeing(self, task: Any, rows: Sequence[Row], layer: Any) -> Sequence[Row]:
        """The rows, with whatever their labels say of h as their `agreeing`."""
        return rows

    def log_probabilities(self, task: Any, xs: Sequence[Any], best: Any, scores: Any) -> np.ndarray:
        """Of each input's prediction, if that follows from h; NaN where there is no distribution.

        Args:
            best: the `Solution` of their batch.
            scores: the flat scores of that batch.
        """
        raise NotImplementedError

    def outputs(self, task: Any, xs: Sequence[Any], best: Any) -> np.ndarray:
        """What `prediction` takes for each input, from the `Solution` of their batch."""
        return best.value.detach().cpu().double().numpy()

    def deciding_metric(self, wanted: str, metrics: Metrics) -> str:
        """The one that picks the epoch. A task's choice for yes/no labels gives way to ours."""
        return self.dev_metric if wanted not in metrics and wanted in _YES_NO_METRICS else wanted

    def neutral_score(self, labels: Sequence[Any]) -> float:
        """Where the bias of an untrained model should put its scores."""
        return 0.0

    def deciding(self, score: np.ndarray) -> tuple[int, ...]:
        """The index, in one example's score, of the f whose structure is shown."""
        return tuple(map(int, np.unravel_index(score.argmax(), score.shape)))

    def record(self, score: np.ndarray, *, probabilities: bool) -> Record:
        """What `predict` says of one score. With `probabilities`, the loss is a log-likelihood."""
        best = float(score.max())
        return {"score": best if best > -inf else None, "prediction": self.prediction(score)}

    def verdict(self, score: np.ndarray, label: Any) -> Record:
        """What a held-out row's record gains by its label."""
        return {"correct": self.are_equal(self.prediction(score), label)}

    def are_equal(self, first: Any, second: Any) -> bool:
        return bool(first == second)

    def mistakes(self, records: Sequence[Record]) -> list[Record]:
        """What `Run.errors` lists, of records with verdicts. A label counts before gold."""
        return [r for r in records if not r.get("correct", r.get("structure_correct", True))]

    def describe(self, label: Any) -> str:
        return str(label)
