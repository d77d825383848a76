"""A trained model of a task about two texts."""

import json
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
from lclr_torch.pairs.calibration import Calibration, calibrate, threshold_for
from lclr_torch.pairs.files.alignments import read_alignments
from lclr_torch.pairs.files.lists import text_or_source
from lclr_torch.pairs.files.reader import PairReader
from lclr_torch.pairs.gold import checked_links, compare_alignments
from lclr_torch.pairs.inference import PairPredictor
from lclr_torch.pairs.pair import Pair
from lclr_torch.pairs.pharaoh import pharaoh_lines
from lclr_torch.pairs.run_files import CALIBRATION, PAIR_PREDICTIONS
from lclr_torch.pairs.task import PairTask
from lclr_torch.reporting.metrics import Metrics
from lclr_torch.runs.run import Parts, Run
from lclr_torch.support.files import write_json

if TYPE_CHECKING:
    from lclr_torch.runs.explanation import Explanation
    from lclr_torch.runs.what_if import Explainer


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
        return list(self.stream_rankings(asked, listed, top, threshold))

    def stream_rankings(
        self, queries: Any, candidates: Any, top: int, threshold: float | None
    ) -> Iterator[Record]:
        """As `rank`, one query at a time. A string is always a path."""
        asked, listed = self.reader.texts(queries), list(self.reader.texts(candidates))
        if threshold is None:
            threshold = threshold_for(self.calibration, len(listed)) if self.calibration else -inf
        return self.predictor.rank(asked, listed, top, threshold)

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
        rows = list(self.reader.queries(self.task, pairs))
        listed = None if candidates is None else list(self.reader.texts(text_or_source(candidates)))
        found = calibrate(self.predictor, rows, listed, precision=precision, share=share)
        if self.folder is not None:
            write_json(self.folder / CALIBRATION, found, indent=2)
        self.calibration = found
        return found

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
