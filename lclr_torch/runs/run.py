"""A trained model with its task."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from lclr_torch.data.rows import Row, labelled
from lclr_torch.data.sources import items_of
from lclr_torch.errors import LCLRError
from lclr_torch.learning.labels.kind import Record
from lclr_torch.learning.model import LCLR
from lclr_torch.learning.models.spec import ModelSpec
from lclr_torch.learning.models.weights import weight_names
from lclr_torch.learning.task import Task
from lclr_torch.reporting.metrics import Metrics, shown
from lclr_torch.reporting.run_files import PREDICTIONS
from lclr_torch.runs.inference import Predictor
from lclr_torch.runs.reading import Reader
from lclr_torch.support.checks import whole_number
from lclr_torch.support.discovery import named_class

if TYPE_CHECKING:
    import pandas as pd

    from lclr_torch.runs.explanation import Explanation
    from lclr_torch.runs.what_if import Explainer

Parts = Sequence[Sequence[Any]]
_PICTURED_ROWS = 3
_IN_SOME_RECORDS = "gold", "optimal", "probability"


@dataclass(eq=False, repr=False, kw_only=True)
class Run:
    """What `lclr.train` and `lclr.load` return. For a task about two texts it is a `PairRun`.

    Attributes:
        task: the task, with what it learnt from the training data.
        model: the trained module, at its best epoch on the dev data.
        spec: the kind of model, with its settings.
        two_stage: the baseline that it started from; None if there was none.
        loss: the name of the loss, or its import path.
        probabilities: whether the loss makes the scores log-probabilities.
        metrics: the contents of metrics.json.
        predictions: the records of "dev", "test" and any test "alignments", if the folder has them.
        folder: where the run is saved; None if it came from a hub.
        reader: how its training files were read; other files are read likewise.
        prediction_files: where the folder keeps each kind of `predictions`.
    """

    task: Task
    model: LCLR
    spec: ModelSpec
    two_stage: LCLR | None = None
    loss: str = ""
    probabilities: bool = False
    metrics: dict[str, Any] = field(default_factory=dict)
    predictions: dict[str, list[Record]] = field(default_factory=dict)
    folder: Path | None = None
    reader: Reader = field(default_factory=Reader)

    prediction_files: ClassVar[Mapping[str, str]] = PREDICTIONS

    @property
    def predictor(self) -> Predictor:
        """Every command decides through this."""
        return Predictor(self.task, self.model, self.spec, self.probabilities)

    def predict(self, pairs: Any) -> list[Record]:
        """A dict for each of `pairs`: a list of inputs, a DataFrame or the path of a file."""
        return list(self.stream_predictions(pairs))

    def stream_predictions(self, source: Any) -> Iterator[Record]:
        """As `predict`, one at a time. Every row is checked first."""
        return self.predictor.predict(self._checked_rows(source))

    def stream_table(self, source: Any) -> Iterator[Record]:
        """As `stream_predictions`, with the source's other columns after each id."""
        rows = self._checked_rows(source)
        for row, record in zip(rows, self.predictor.predict(rows), strict=True):
            yield {"id": row.id} | row.spare_cells(taken=[*record, *_IN_SOME_RECORDS]) | record

    def evaluate(self, pairs: Any) -> Metrics:
        """The metrics on `pairs` with labels or gold, in any form that `predict` takes."""
        rows = list(self.reader.rows(self.task, pairs, labelled=True))
        self.task.check_labels(rows)
        self.predictor.check(rows)
        # This checks the labels.
        self.task.label_kind.with_agreeing(self.task, labelled(rows), self.model.layer)
        return self._metrics(rows)

    def explain(
        self, a: Any, b: str | None = None, *, force: Parts = (), forbid: Parts = ()
    ) -> "Explanation":
        """Why the pair (a, b) scores as it does.

        For a task over another type, pass x alone, or its row as a dict to see the gold too.

        Args:
            force: parts that the structure must have, each as (block, *index). For a pair it is a
                token of a and one of b, or their positions.
            forbid: parts that it may not have, in the same form.
        """
        return self.k_best(a, b, k=1, force=force, forbid=forbid)[0]

    def k_best(
        self, a: Any, b: str | None = None, *, k: int, force: Parts = (), forbid: Parts = ()
    ) -> list["Explanation"]:
        """As `explain`, for each of the k best structures, or all that there are."""
        k = whole_number("the number of structures", k, 1)
        force, forbid = _checked_parts(force), _checked_parts(forbid)
        row = self.reader.row_of(self.task, *((a,) if b is None else (a, b)))
        self.predictor.check([row])
        return list(islice(self._explainer().of_row(row, force, forbid), k))

    def weights(self) -> "pd.DataFrame":
        """Each feature's block, name and weight, the largest in size first.

        With classes there is a row for each feature and class.
        """
        import pandas as pd

        columns = self.spec.named_weights(self.model)
        if self.two_stage is not None:
            columns["two_stage"] = self.two_stage.scorer.u
        table = pd.DataFrame(weight_names(self.task), columns=["block", "feature"])
        if names := self.task.label_kind.score_names:
            table = table.merge(pd.DataFrame({"class": names}), how="cross")
        table = table.assign(**{name: u.numpy(force=True).ravel() for name, u in columns.items()})
        return table.sort_values("weight", key=abs, ascending=False, ignore_index=True)

    def errors(self, split: str = "dev") -> "pd.DataFrame":
        """The rows of "dev" or "test" that the model got wrong; for grades all, the worst first."""
        import pandas as pd

        if split not in ("dev", "test"):
            raise LCLRError(f"the split must be 'dev' or 'test', got {split!r}")
        if (records := self.predictions.get(split)) is None:
            raise LCLRError(f"this run has no {split} rows; give rows of your own to predict")
        columns = dict.fromkeys(key for record in records for key in record if key != "correct")
        return pd.DataFrame(self.task.label_kind.mistakes(records), columns=list(columns))

    def pictures(self, rows: Sequence[Row]) -> dict[str, np.ndarray]:
        """RGB images of a few of the rows, the same each time, by their tags in TensorBoard."""
        if not self.spec.has_structure:
            return {}
        some = [row for row in rows if row.gold is not None] or rows
        return self._pictured(some[:: max(len(some) // _PICTURED_ROWS, 1)][:_PICTURED_ROWS])

    def finish(self) -> None:
        """Called once, when training has ended and before the run is saved."""

    def save_settings(self, folder: Path) -> None:
        """Write what was set after training, such as a threshold."""

    def describe_settings(self) -> str:
        """The same, as a section of the model card."""
        return ""

    def __repr__(self) -> str:
        figures = ", ".join(f"{name} {shown(name, v)}" for name, v in self.metrics["test"].items())
        return f"Run({type(self.task).__name__}, {self.loss} loss, test {figures})"

    def _checked_rows(self, source: Any) -> Iterable[Row]:
        rows = self.reader.rows(self.task, source)
        self.predictor.check(rows)
        return rows

    def _metrics(self, rows: Sequence[Row]) -> Metrics:
        return self.predictor.evaluate(rows).metrics

    def _pictured(self, rows: Sequence[Row]) -> dict[str, np.ndarray]:
        explained = (next(self._explainer().of_row(row)) for row in rows)
        return {f"structures/{k}": each.pixels() for k, each in enumerate(explained, start=1)}

    def _explainer(self) -> "Explainer":
        from lclr_torch.runs.what_if import Explainer  # late, since it imports pandas

        return Explainer(self.predictor)


def run_class(task: Task) -> type[Run]:
    return named_class(task.capabilities.run, Run)


def predictor_for(task: Task, model: LCLR, spec: ModelSpec) -> Predictor:
    """For a model that is in no run."""
    return run_class(task)(task=task, model=model, spec=spec).predictor


def _checked_parts(parts: Parts | None) -> list[tuple]:
    listed = list(items_of(parts or (), "force and forbid to be a list of tuples"))
    for part in listed:
        if isinstance(part, str) or not isinstance(part, Sequence) or not part:
            raise LCLRError(f"force and forbid take a list of tuples, got an item {part!r}")
    return list(map(tuple, listed))
