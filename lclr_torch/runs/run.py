"""A trained model with its task."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lclr_torch.data.inputs import named_inputs, read_inputs
from lclr_torch.data.rows import Pair, Row
from lclr_torch.data.sources import is_frame, is_path, items_of, text_or_source
from lclr_torch.errors import LCLRError
from lclr_torch.learning.labels.kind import Record
from lclr_torch.learning.labels.yes_no import with_threshold
from lclr_torch.learning.model import LCLR
from lclr_torch.learning.models.spec import ModelSpec
from lclr_torch.learning.models.weights import weight_names
from lclr_torch.learning.task import Task, with_labels
from lclr_torch.pairs.calibration import CALIBRATION_FILE, Calibration, calibrate, threshold_for
from lclr_torch.pairs.files.alignments import read_alignments
from lclr_torch.pairs.files.parallel import stream_parallel
from lclr_torch.pairs.files.readers import (
    DEFAULTS,
    ReadOptions,
    read_pairs,
    read_texts,
    stream_pairs,
    stream_texts,
)
from lclr_torch.pairs.gold import checked_links, compare_alignments
from lclr_torch.pairs.pharaoh import pharaoh_lines
from lclr_torch.pairs.task import PairTask
from lclr_torch.reporting.metrics import Metrics, shown
from lclr_torch.runs.answers import with_agreeing
from lclr_torch.runs.inference import Predictor
from lclr_torch.support.files import write_json

if TYPE_CHECKING:
    import pandas as pd

    from lclr_torch.runs.explanation import Explanation
    from lclr_torch.runs.what_if import Parts


@dataclass(eq=False, repr=False)
class Run:
    """What `lclr.train` and `lclr.load` return.

    Attributes:
        task: the task, with what it learnt from the training data.
        model: the trained module, at its best epoch on the dev data.
        two_stage: the baseline that it started from; None if there was none.
        loss: the name of the loss, or its import path.
        metrics: the contents of metrics.json.
        predictions: the records of "dev", "test" and any test "alignments", if the folder has them.
        spec: the kind of model, with its settings.
        probabilities: whether the loss makes the scores log-probabilities.
        folder: where the run is saved.
        reading: how its training files were read; other files are read likewise.
        calibration: what `calibrate` last found.
    """

    task: Task
    model: LCLR
    two_stage: LCLR | None
    loss: str
    metrics: dict[str, Any]
    predictions: dict[str, list[Record]]
    spec: ModelSpec
    probabilities: bool
    folder: Path | None = None
    reading: ReadOptions = DEFAULTS
    calibration: Calibration | None = None

    def predict(self, pairs: Any) -> list[Record]:
        """A dict for each of `pairs`: a list of (a, b), a DataFrame or the path of a file."""
        return list(predictions(self, pairs, self.reading))

    def evaluate(self, pairs: Any) -> Metrics:
        """The task's metrics on labelled `pairs`, in any form that `predict` takes."""
        return evaluation(self, pairs, self.reading)

    def evaluate_alignments(
        self,
        path: str | Path,
        *,
        possible: bool = False,
        encoding: str | None = None,
        links: str | Path | None = None,
        first_index: int = 0,
    ) -> Metrics:
        """Precision, recall, F1 and AER of the model's links against the gold ones in a file.

        Args:
            possible: count the links that are only possible as gold too. AER does not change.
            links: a file of the links alone, with a line for each pair of `path`.
            first_index: whether the gold links count from 0 or from 1.
        """
        rows = read_alignments(
            path, possible=possible, encoding=encoding, links=links, first_index=first_index
        )
        return compare_alignments(predictor_of(self), checked_links(self.task, rows)).metrics

    def align(self, pairs: Any) -> list[str]:
        """For each of `pairs`, in any form that `predict` takes, a line of links such as "0-0 1-2".

        They count from 0 the words between spaces, or those of a list, whatever the task's tokens.
        """
        rows = stream_parallel(pairs, replace(self.reading, label_kind=self.task.label_kind))
        return list(pharaoh_lines(predictor_of(self), rows))

    def rank(
        self,
        queries: Sequence[str] | Path,
        candidates: Sequence[str] | Path,
        top: int = 5,
        *,
        threshold: float | None = None,
    ) -> list[Record]:
        """For each query, its `top` candidates, best first, that score at least `threshold`.

        Each side is a list of texts, one text, or the path of a file. A string is a path if it has
        a table's extension, such as `.csv` or `.txt`, or names a file. The threshold is by default
        that of `calibrate`, if it has been called.
        """
        asked, listed = map(text_or_source, (queries, candidates))
        return list(rankings(self, asked, listed, DEFAULTS, top=top, threshold=threshold))

    def calibrate(
        self,
        pairs: Any,
        precision: float,
        *,
        candidates: Sequence[str] | Path | None = None,
        share: float | None = None,
    ) -> Calibration:
        """Set and save the lowest threshold at which queries' best matches have this precision.

        From then on, `rank`, `predict`, `explain` and `evaluate` all decide by it.

        Args:
            pairs: each query with its right match, or with "" if it has none.
            candidates: the list; by default the second texts of `pairs`.
            share: of the real queries, how many have a match; by default as in `pairs`.
        """
        listed = text_or_source(candidates)
        return recalibrate(self, pairs, listed, self.reading, precision=precision, share=share)

    def explain(
        self, a: Any, b: str | None = None, *, force: "Parts" = (), forbid: "Parts" = ()
    ) -> "Explanation":
        """Why the pair (a, b) scores as it does. For a task over another type, pass x alone.

        Args:
            force: matches that the structure must have. A match is a token of a and one of b, or
                their positions. For other tasks a part is (block, *index).
            forbid: matches that it may not have, in the same form.
        """
        return self.k_best(a, b, k=1, force=force, forbid=forbid)[0]

    def k_best(
        self, a: Any, b: str | None = None, *, k: int, force: "Parts" = (), forbid: "Parts" = ()
    ) -> list["Explanation"]:
        """As `explain`, for each of the k best structures, or all that there are."""
        from lclr_torch.runs.what_if import explanations

        if not (isinstance(k, Integral) and k >= 1):
            raise LCLRError(f"the number of structures must be at least 1, got {k!r}")
        force, forbid = (
            list(items_of(parts or (), "force and forbid to be a list of tuples"))
            for parts in (force, forbid)
        )
        x = a if b is None else Pair(a, b)
        if isinstance(self.task, PairTask):
            x = read_pairs([x])[0].x
        predictor_of(self).check([Row(x, origin="the input")])
        found = islice(explanations(predictor_of(self), x, force=force, forbid=forbid), k)
        threshold = self.calibration and self.calibration["threshold"]
        return [replace(explanation, _threshold=threshold) for explanation in found]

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
            raise LCLRError(f"{self.folder} has no {split} rows; give rows of your own to predict")
        columns = dict.fromkeys(key for record in records for key in record if key != "correct")
        return pd.DataFrame(self.task.label_kind.mistakes(records), columns=list(columns))

    def __repr__(self) -> str:
        figures = ", ".join(f"{name} {shown(name, v)}" for name, v in self.metrics["test"].items())
        return f"Run({type(self.task).__name__}, {self.loss} loss, test {figures})"


def predictor_of(run: Run) -> Predictor:
    """Every command decides through this, and so by the run's one threshold."""
    task = run.task
    if run.calibration:
        task = with_labels(task, with_threshold(task.label_kind, run.calibration["threshold"]))
    return Predictor(task, run.model, run.spec, run.probabilities)


def predictions(run: Run, source: Any, options: ReadOptions) -> Iterator[Record]:
    rows = rows_of(run.task, source, options)
    predictor_of(run).check(rows)
    return predictor_of(run).predict(rows)


def evaluation(run: Run, source: Any, options: ReadOptions) -> Metrics:
    rows = list(rows_of(run.task, source, options, labelled=True))
    run.task.check_labels(rows)
    predictor_of(run).check(rows)
    with_agreeing(run.task, rows, run.model.layer)
    return predictor_of(run).evaluate(rows).metrics


def rankings(
    run: Run,
    queries: Any,
    candidates: Any,
    options: ReadOptions,
    *,
    top: int,
    threshold: float | None,
) -> Iterator[Record]:
    asked, listed = stream_texts(queries, options), read_texts(candidates, options)
    if threshold is None and run.calibration:
        threshold = threshold_for(run.calibration, len(listed))
    return predictor_of(run).rank(asked, listed, top=top, threshold=threshold)


def recalibrate(
    run: Run,
    pairs: Any,
    candidates: Any,
    options: ReadOptions,
    *,
    precision: float,
    share: float | None,
) -> Calibration:
    rows = list(rows_of(run.task, pairs, replace(options, needs_b=False)))
    listed = None if candidates is None else read_texts(candidates, options)
    found = calibrate(predictor_of(run), rows, listed, precision=precision, share=share)
    if run.folder is not None:
        write_json(run.folder / CALIBRATION_FILE, found, indent=2)
    run.calibration = found
    return found


def rows_of(
    task: Task, source: Any, options: ReadOptions = DEFAULTS, *, labelled: bool = False
) -> Iterable[Row]:
    """Files and DataFrames hold pairs of texts, or for other tasks `x` and `label`.

    A list holds whatever the task takes.
    """
    options = replace(options, label_kind=task.label_kind)
    if not isinstance(task, PairTask):
        if not (is_path(source) or is_frame(source)):
            return read_inputs(source, task.label_kind if labelled else None)
        if rows := named_inputs(source, options):
            return rows
    return stream_pairs(source, replace(options, trust_numbers=task.numbered_labels))
