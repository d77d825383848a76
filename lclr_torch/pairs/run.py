"""A trained model of a task about two texts."""

import json
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, cast

import numpy as np

from lclr_torch.data.rows import Row
from lclr_torch.errors import LCLRError
from lclr_torch.learning.labels.kind import Record
from lclr_torch.learning.labels.yes_no import YesNo
from lclr_torch.learning.task import with_labels
from lclr_torch.pairs.calibration import Calibration, Goal, calibrate, threshold_for
from lclr_torch.pairs.files.alignments import read_alignments
from lclr_torch.pairs.files.lists import text_or_source
from lclr_torch.pairs.files.reader import PairReader
from lclr_torch.pairs.gold import checked_links, compare_alignments
from lclr_torch.pairs.inference import PairPredictor
from lclr_torch.pairs.pair import Pair
from lclr_torch.pairs.pharaoh import pharaoh_lines
from lclr_torch.pairs.run_files import CALIBRATION, PAIR_PREDICTIONS
from lclr_torch.pairs.screening import TOP, Screening, without_blanks
from lclr_torch.pairs.task import PairTask
from lclr_torch.reporting.metrics import Metrics
from lclr_torch.reporting.run_files import CARD
from lclr_torch.runs.run import Parts, Run
from lclr_torch.support.checks import whole_number
from lclr_torch.support.files import write_json

if TYPE_CHECKING:
    from lclr_torch.runs.explanation import Explanation
    from lclr_torch.runs.what_if import Explainer

log = logging.getLogger(__name__)

_THRESHOLD = """
## Threshold

The model says yes from a score of {threshold:.3f}. That gave a precision of {precision:.1%} and a
recall of {recall:.1%}, for {queries:,} queries against a list of {list_size:,}, if {share:.1%} of
queries have a match. `run.rank(queries, candidates)` gives the matches that reach it. For a much
longer list, set it again with `lclr calibrate`.
"""


@dataclass(eq=False, repr=False, kw_only=True)
class PairRun(Run):
    """A `Run` that also ranks lists, sets a threshold and aligns. Every built-in task gives one.

    Attributes:
        calibration: what `calibrate` last found.
    """

    task: PairTask
    reader: PairReader = field(default_factory=PairReader)
    calibration: Calibration | None = None

    prediction_files: ClassVar[Mapping[str, str]] = PAIR_PREDICTIONS
    predictor_class: ClassVar[type[PairPredictor]] = PairPredictor

    def __post_init__(self) -> None:
        if self.folder is not None and (path := self.folder / CALIBRATION).exists():
            self.calibration = json.loads(path.read_bytes())

    @property
    def predictor(self) -> PairPredictor:
        """Every command decides through this, and so by the run's one threshold."""
        task = self.task
        if self.calibration:
            kind = cast(YesNo, task.label_kind)
            task = with_labels(task, kind.with_threshold(self.calibration["threshold"]))
        return self.predictor_class(task, self.model, self.spec, self.probabilities)

    def rank(
        self,
        queries: Any,
        candidates: Any,
        top: int = TOP,
        *,
        threshold: float | None = None,
        query_column: str | None = None,
        candidate_column: str | None = None,
    ) -> list[Record]:
        """For each query, its `top` candidates, best first, that score at least `threshold`.

        Each side is a list of texts, one text, a DataFrame or the path of a file. A string is a
        path if it has a table's extension, such as `.csv` or `.txt`, or names a file.

        Args:
            threshold: by default that of `calibrate`, if it has been called.
            query_column: which column of a table holds the queries; by default `name` or `text`.
            candidate_column: the same for the candidates.
        """
        asked = self.reader.texts(text_or_source(queries), query_column)
        listed = self.reader.texts(text_or_source(candidates), candidate_column)
        return list(self.screening(asked, listed, top, threshold))

    def screening(
        self, queries: Iterable[Row], candidates: Iterable[Row], top: int, threshold: float | None
    ) -> Screening:
        """As `rank`, one query at a time, for the rows of `reader.texts`."""
        listed, found = list(candidates), self.calibration
        top = whole_number("top", top, 1)
        if threshold is None:
            threshold = threshold_for(found, len(listed), top) if found else -inf
        return Screening(self.predictor, queries, listed, top, threshold)

    def calibrate(
        self,
        pairs: Any,
        precision: float | None = None,
        *,
        recall: float | None = None,
        candidates: Any = None,
        candidate_column: str | None = None,
        share: float | None = None,
        top: int = TOP,
    ) -> Calibration:
        """Set and save the threshold that gives a precision or, in its place, a recall.

        From then on, `rank`, `predict`, `explain` and `evaluate` all decide by it.

        Args:
            pairs: each query with its right match, or with "" if it has none.
            precision: of the queries' best matches. The threshold is the lowest that gives it.
            recall: the share of the right matches that `rank` must report. The threshold is the
                highest that keeps it.
            candidates: the list, as for `rank`; by default the second texts of `pairs`.
            candidate_column: as for `rank`.
            share: of the real queries, how many have a match; by default as in `pairs`.
            top: with `recall`, the `top` that `rank` will be given.
        """
        rows, listed = list(self.reader.queries(self.task, pairs)), None
        if candidates is not None:
            texts = self.reader.texts(text_or_source(candidates), candidate_column)
            listed = list(without_blanks(texts, "candidates"))
        found = calibrate(self.predictor, rows, listed, Goal(precision, recall, share, top))
        self.calibration = found
        if self.folder is not None:
            self.save_settings(self.folder)
            if (card := self.folder / CARD).exists():
                log.warning("%s does not show this threshold; edit it, or export again", card)
        return found

    def save_settings(self, folder: Path) -> None:
        if self.calibration:
            write_json(folder / CALIBRATION, self.calibration, indent=2)

    def describe_settings(self) -> str:
        return _THRESHOLD.format_map(self.calibration) if self.calibration else ""

    def align(self, pairs: Any) -> list[str]:
        """For each of `pairs`, in any form that `predict` takes, a line of links such as "0-0 1-2".

        They count from 0 the words between spaces, or those of a list, whatever the task's tokens.
        """
        return list(self.stream_links(self.reader.parallel(self.task, pairs)))

    def stream_links(self, rows: Iterable[Row]) -> Iterator[str]:
        """As `align`, one at a time, for the rows of `reader.parallel`."""
        return pharaoh_lines(self.predictor.as_written, rows)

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
        return compare_alignments(self.predictor, checked_links(self.task, rows)).metrics

    def k_best(
        self, a: Any, b: str | None = None, *, k: int, force: Parts = (), forbid: Parts = ()
    ) -> list["Explanation"]:
        found = super().k_best(a, b, k=k, force=force, forbid=forbid)
        if not self.calibration:
            return found
        return [replace(each, threshold=self.calibration["threshold"]) for each in found]

    def _metrics(self, rows: Sequence[Row]) -> Metrics:
        """With a threshold, also the share of the true pairs that reach it."""
        metrics, true = super()._metrics(rows), [row.x for row in rows if row.label is not False]
        if not (self.calibration and true):
            return metrics
        passes = self.predictor(true) >= self.calibration["threshold"]
        return metrics | {"pair_recall": float(passes.mean())}

    def _pictured(self, rows: Sequence[Row]) -> dict[str, np.ndarray]:
        """The alignments of the pairs, and of one mismatch of them."""
        pairs = [row.x for row in rows]
        mismatch = Pair(pairs[0].a, pairs[-1].b)
        with suppress(LCLRError):  # the made-up pair may exceed the task's length limit
            self.task.check(mismatch)
            if all(self.task.feasible([mismatch])):
                pairs.append(mismatch)
        explain = self._explainer().explanations
        return {f"alignments/{k}": next(explain(x)).pixels() for k, x in enumerate(pairs, start=1)}

    def _explainer(self) -> "Explainer":
        from lclr_torch.pairs.explanation import PairExplainer  # late, since it imports Matplotlib

        return PairExplainer(self.predictor)
