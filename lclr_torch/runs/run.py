"""A trained model with its task."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lclr_torch.data.alignments import read_alignments
from lclr_torch.data.readers import (
    DEFAULTS,
    ReadOptions,
    is_frame,
    is_path,
    read_inputs,
    read_pairs,
    read_texts,
)
from lclr_torch.data.rows import Pair, Row
from lclr_torch.errors import LCLRError
from lclr_torch.metrics import Metrics
from lclr_torch.nn.model import LCLR, TwoStage
from lclr_torch.nn.summed import SumModel
from lclr_torch.runs.alignments import as_structures, compare_alignments
from lclr_torch.runs.inference import Predictor, Record, checked
from lclr_torch.tasks.pairs import PairTask
from lclr_torch.tasks.task import Task
from lclr_torch.tasks.weights import weight_names

if TYPE_CHECKING:
    import pandas as pd

    from lclr_torch.runs.explanation import Explanation


@dataclass(eq=False, repr=False)
class Run:
    """What `lclr.train` and `lclr.load` return.

    Attributes:
        model: the trained module, at its best epoch on the dev data.
        two_stage: the baseline that it started from; None if the task has no heuristic.
        metrics: the contents of metrics.json.
        folder: where the run is saved.
        reading: how its training files were read; other files are read likewise.
    """

    task: Task
    model: LCLR
    two_stage: TwoStage | None
    loss: str
    metrics: dict[str, Any]
    predictions: dict[str, list[Record]]  # for "dev", "test" and any test "alignments"
    folder: Path | None = None
    reading: ReadOptions = DEFAULTS

    def predict(self, pairs: Any) -> list[Record]:
        """A dict for each of `pairs`: a list of (a, b), a DataFrame or the path of a file."""
        rows = read_rows(self.task, pairs, self.reading)
        return list(predictor_of(self).predict(checked(self.task, rows)))

    def evaluate(self, pairs: Any) -> Metrics:
        """The task's metrics on labelled `pairs`, in any form that `predict` takes."""
        rows = read_rows(self.task, pairs, self.reading, labelled=True)
        return predictor_of(self).evaluate(checked(self.task, rows, labelled=True)).metrics

    def evaluate_alignments(
        self, path: str | Path, *, possible: bool = False, encoding: str | None = None
    ) -> Metrics:
        """Precision, recall and F1 of the model's links against the gold ones in a file.

        Args:
            possible: count the links that are only possible as gold too.
        """
        rows = read_alignments(path, possible=possible, encoding=encoding)
        return compare_alignments(predictor_of(self), as_structures(self.task, rows)).metrics

    def rank(
        self,
        queries: Sequence[str] | Path,
        candidates: Sequence[str] | Path,
        top: int = 5,
        *,
        threshold: float | None = None,
    ) -> list[Record]:
        """For each query, its `top` candidates, best first, that score at least `threshold`.

        Each side is a list of texts, one text, or the `Path` of a file.
        """
        sides = (read_texts([s] if isinstance(s, str) else s) for s in (queries, candidates))
        return list(predictor_of(self).rank(*sides, top=top, threshold=threshold))

    def explain(self, a: Any, b: str | None = None) -> "Explanation":
        """Why the pair (a, b) scores as it does. For a task over another type, pass x alone."""
        from lclr_torch.runs.explanation import explain

        x = a if b is None else Pair(a, b)
        if isinstance(self.task, PairTask):
            x = read_pairs([x])[0].x
        self.task.check(x)
        return explain(self.task, self.model, x)

    def weights(self) -> "pd.DataFrame":
        """Each feature's block, name and weight, the largest in size first."""
        import pandas as pd

        table = pd.DataFrame(weight_names(self.task), columns=["block", "feature"])
        table["weight"] = self.model.scorer.u.numpy(force=True)
        if isinstance(self.model, SumModel):
            table["against"] = self.model.against.u.numpy(force=True)
        if self.two_stage is not None:
            table["two_stage"] = self.two_stage.scorer.u.numpy(force=True)
        return table.sort_values("weight", key=abs, ascending=False, ignore_index=True)

    def errors(self, split: str = "dev") -> "pd.DataFrame":
        """The rows of "dev" or "test" that the model got wrong."""
        import pandas as pd

        if split not in ("dev", "test"):
            raise LCLRError(f"the split must be 'dev' or 'test', got {split!r}")
        table = pd.DataFrame(self.predictions[split])
        return table[~table.pop("correct")].reset_index(drop=True)

    def __repr__(self) -> str:
        figures = ", ".join(f"{name} {value:.1%}" for name, value in self.metrics["test"].items())
        return f"Run({type(self.task).__name__}, {self.loss} loss, test {figures})"


def predictor_of(run: Run) -> Predictor:
    return Predictor(run.task, run.model, probabilities=run.loss == "logistic")


def read_rows(
    task: Task, source: Any, options: ReadOptions = DEFAULTS, *, labelled: bool = False
) -> list[Row]:
    """Files and DataFrames hold pairs of texts. A list holds whatever the task takes."""
    if isinstance(task, PairTask) or is_path(source) or is_frame(source):
        return read_pairs(source, replace(options, trust_numbers=task.numbered_labels))
    return read_inputs(source, labelled=labelled)
