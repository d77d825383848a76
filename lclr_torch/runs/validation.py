"""The dev data, as the driver uses it after each epoch."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
import torch

from lclr_torch.data.rows import Pair, Row
from lclr_torch.errors import LCLRError
from lclr_torch.pairs.gold import ALIGNMENT_F1, compare_alignments
from lclr_torch.pairs.pictures.figures import draw, pixels
from lclr_torch.reporting.metrics import Metrics, merit
from lclr_torch.runs.attribution import alignment_of
from lclr_torch.runs.inference import Predictor

_PICTURED_PAIRS = 3
_YES_NO_METRICS = "accuracy", "f1", "mrr", "map"


@dataclass(frozen=True)
class DevSet:
    """Scores the model on held-out rows, and says which figure picks the epoch.

    Attributes:
        aligned: dev rows with a gold alignment.
        by_alignment: whether those, if there are any, pick the epoch.
    """

    predictor: Predictor
    rows: Sequence[Row]
    aligned: Sequence[Row]
    by_alignment: bool

    def metrics(self) -> Metrics:
        links = compare_alignments(self.predictor, self.aligned)
        return self.predictor.evaluate(self.rows).metrics | links.metrics

    def deciding_metric(self, metrics: Metrics) -> str:
        """A task's own metric for yes/no labels gives way where other labels lack it."""
        task = self.predictor.task
        name = ALIGNMENT_F1 if self.by_alignment and self.aligned else task.dev_metric
        if name not in metrics and name in _YES_NO_METRICS and not task.label_kind.is_yes_no:
            name = task.label_kind.dev_metric
        if name not in metrics:
            raise LCLRError(f"dev_metric is {name!r}, but the task gives {list(metrics)}")
        return name

    def merit(self, metrics: Metrics) -> float:
        name = self.deciding_metric(metrics)
        return merit(name, metrics[name])

    @torch.no_grad()
    def pictures(self) -> dict[str, np.ndarray]:
        batches = (self.predictor.task.encode([x]) for x in self._pictured)
        found = [
            alignment_of(self.predictor, x, batch, self.predictor.model(batch))
            for x, batch in zip(self._pictured, batches, strict=True)
        ]
        return {f"alignments/{k}": pixels(draw(each)) for k, each in enumerate(found, start=1)}

    @cached_property
    def _pictured(self) -> list[Pair]:
        """A few dev pairs, and one mismatch of them."""
        task, rows = self.predictor.task, self.rows
        if not self.predictor.has_alignment:
            return []
        pairs = [row.x for row in rows[:: max(len(rows) // _PICTURED_PAIRS, 1)][:_PICTURED_PAIRS]]
        mismatch = Pair(pairs[0].a, pairs[-1].b)
        with suppress(LCLRError):  # the made-up pair may exceed the task's length limit
            task.check(mismatch)
            pairs += compress([mismatch], task.feasible([mismatch]))
        return pairs
